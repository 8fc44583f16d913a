package routing

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
)

// offsets says where in the file each value is.
type offsets map[keyPath]int

// nearest returns the offset of path or, if the file lacks it, of its parent.
func (o offsets) nearest(path keyPath) int {
	for {
		if offset, ok := o[path]; ok || path == "" {
			return offset
		}
		path = path[:max(0, strings.LastIndexAny(string(path), ".["))]
	}
}

// checkShape walks valid JSON beside the type file, for what encoding/json
// lets pass or cannot place: duplicate and misspelt keys, nulls, wrong types.
// It also blanks the fraction of a number like 1.0, which no int would take.
func checkShape(text []byte) (where offsets, doubts []*fault, bad *fault) {
	w := walker{text: text, tokens: json.NewDecoder(bytes.NewReader(text)), offsets: offsets{}, fields: map[reflect.Type]fields{}}
	w.tokens.UseNumber()
	bad = w.value("", reflect.TypeFor[file]())
	return w.offsets, w.doubts, bad
}

type walker struct {
	text    []byte
	tokens  *json.Decoder
	offsets offsets
	fields  map[reflect.Type]fields
	doubts  []*fault
}

// next returns the next token and its offset. The syntax is known to be sound.
func (w *walker) next() (json.Token, int) {
	offset := len(w.text) - len(bytes.TrimLeft(w.text[w.tokens.InputOffset():], " \t\r\n,:"))
	token, _ := w.tokens.Token()
	if number, ok := token.(json.Number); ok {
		if whole, fraction, ok := strings.Cut(string(number), "."); ok && strings.Trim(fraction, "0") == "" {
			copy(w.text[offset+len(whole):], strings.Repeat(" ", 1+len(fraction)))
			token = json.Number(whole)
		}
	}
	return token, offset
}

func (w *walker) value(path keyPath, t reflect.Type) *fault {
	token, offset := w.next()
	w.offsets[path] = offset
	if want, got := describeType(t), describeToken(token); want != got {
		return &fault{path: path, offset: offset, cause: "expected " + want + ", found " + got}
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return w.object(path, t)
	case reflect.Slice:
		for i := 0; w.tokens.More(); i++ {
			if bad := w.value(path.index(i), t.Elem()); bad != nil {
				return bad
			}
		}
		w.next()
	}
	return nil
}

func (w *walker) object(path keyPath, t reflect.Type) *fault {
	known, ok := w.fields[t]
	if !ok {
		known = fieldsOf(t)
		w.fields[t] = known
	}
	seen := map[string]bool{}
	for w.tokens.More() {
		token, offset := w.next()
		key, _ := token.(string)
		valueType, meant := known.lookup(key)
		if t.Kind() == reflect.Map {
			valueType = t.Elem()
		}
		switch {
		case meant != "":
			return &fault{path: path, offset: offset, cause: "unknown key " + quote(key) + "; did you mean " + meant + "?"}
		case valueType == nil && limitsCandidate(key):
			return &fault{path: path, offset: offset, cause: quote(key) + " has no effect here; move it into a candidate"}
		case valueType == nil:
			if advice := adviceOnKey(key); advice != "" {
				w.doubts = append(w.doubts, &fault{path: path, offset: offset, cause: "the key " + quote(key) + " is ignored; " + advice})
			}
			_ = w.tokens.Decode(new(json.RawMessage)) // skips the value
			continue
		case seen[key]:
			return &fault{path: path, offset: offset, cause: "the key " + quote(key) + " appears twice; keep one"}
		}
		seen[key] = true
		if bad := w.value(path.key(key), valueType); bad != nil {
			return bad
		}
	}
	w.next()
	return nil
}

// limitsCandidate knows the keys that it would be unsafe to ignore on a lane.
func limitsCandidate(key string) bool {
	return key == "confine" || key == "use_sandbox" || key == "modes" || key == "mode_args" || key == "max_concurrent"
}

type field struct {
	key       string
	valueType reflect.Type
}

type fields []field

func fieldsOf(t reflect.Type) fields {
	if t.Kind() != reflect.Struct {
		return nil
	}
	var known fields
	for f := range t.Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Name == "Disabled" {
			key = "enabled"
		}
		known = append(known, field{key, f.Type})
	}
	return known
}

// lookup returns the type of a known key, or what an unknown one was meant to
// be, or neither for a key that is to be ignored.
func (known fields) lookup(key string) (valueType reflect.Type, meant string) {
	for _, f := range known {
		if f.key == key {
			return f.valueType, ""
		}
	}
	if strings.IndexAny(key, "_$/#") == 0 {
		return nil, "" // the usual ways to make a key a comment
	}
	for _, f := range known {
		switch {
		case f.key == "use_sandbox" && bare(key) == "sandbox":
			return nil, `"use_sandbox" for cueline's sandbox, or "sandboxed" for the program's own`
		case strings.EqualFold(key, f.key), misspells(key, f.key):
			return nil, quote(f.key)
		case f.key == "enabled" && misspells(key, "disabled"):
			return nil, `"enabled", with the opposite value`
		}
	}
	return nil, ""
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "a list"
	}
	return "an object"
}

func describeToken(token json.Token) string {
	switch token := token.(type) {
	case string:
		return "a string"
	case bool:
		return "true or false"
	case json.Number:
		if _, err := strconv.Atoi(token.String()); err != nil {
			return "the number " + quote(token)
		}
		return "a whole number"
	case json.Delim:
		if token == '[' {
			return "a list"
		}
		return "an object"
	}
	return "null"
}
