package routing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 1 << 20
	maxWarnings = 20
)

// A file is a Config with two keys that stand for bundled lanes. They are
// replaced by those lanes, so a run records all that it can use.
type file struct {
	Version int             `json:"version"`
	Lanes   map[string]Lane `json:"lanes"`
	// ExtendsBundled adds the lanes of [Default] that the file does not name.
	ExtendsBundled bool `json:"extends_bundled"`
	// RunLane is [Config.WithRunLane].
	RunLane bool `json:"run_lane"`
}

func (f file) config() *Config {
	config := &Config{Version: f.Version, Lanes: f.Lanes}
	if f.ExtendsBundled {
		config.Lanes = Default().Lanes
		for name, lane := range f.Lanes {
			if bundled := config.Lanes[name]; lane.Candidates == nil { // it only disables or describes one
				lane.Candidates, lane.Description = bundled.Candidates, cmp.Or(lane.Description, bundled.Description)
			}
			config.Lanes[name] = lane
		}
	}
	if f.RunLane {
		return config.WithRunLane()
	}
	return config
}

// Load reads the routing file at path. See [Parse].
func Load(path string) (*Config, error) {
	data, err := readLimited(path)
	if err != nil {
		return nil, &Error{Code: codeReadFailed, Message: fmt.Sprintf("cannot read the routing file: %v; check its path", err), err: err}
	}
	return Parse(path, data)
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

// Parse reads a routing file of up to 1 MiB: JSON in UTF-8, or in UTF-16 with a
// byte order mark. An unknown key is ignored unless it looks like a misspelling.
// The error is an [*Error] that gives name, the line and column, the key and
// the cause. See also [Config.Warnings].
//
// With "extends_bundled": true the file adds to the lanes of [Default], and with
// "run_lane": true it gets the lane of [Config.WithRunLane].
func Parse(name string, data []byte) (*Config, error) {
	if len(data) > maxFileSize {
		return nil, errorf(codeInvalid, "%s: a routing file may be 1 MiB at most; check that this is the right file", name)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, errorf(codeInvalid, "%s: %v; save the file as UTF-8", name, err)
	}
	locate := func(f *fault) string {
		line, column := position(text, f.offset)
		return fmt.Sprintf("%s:%d:%d: %s", name, line, column, f)
	}
	config, doubts, bad := decode(text)
	if bad != nil {
		return nil, errorf(codeInvalid, "%s", locate(bad))
	}
	for _, doubt := range doubts[:min(len(doubts), maxWarnings)] {
		config.warnings = append(config.warnings, locate(doubt))
	}
	return config, nil
}

// decode returns a file's routing and its likely mistakes, or what makes it invalid.
func decode(text []byte) (config *Config, doubts []*fault, bad *fault) {
	if bad := checkSyntax(text); bad != nil {
		return nil, nil, bad
	}
	offsets, doubts, bad := checkShape(text)
	if bad != nil {
		return nil, nil, bad
	}
	var f file
	if err := json.Unmarshal(text, &f); err != nil {
		return nil, nil, &fault{cause: err.Error()}
	}
	config = f.config()
	if bad := config.check(); bad != nil {
		bad.offset = offsets.nearest(bad.path)
		return nil, nil, bad
	}
	for _, doubt := range config.misspeltPlaceholders() {
		doubt.offset = offsets.nearest(doubt.path)
		doubts = append(doubts, doubt)
	}
	return config, doubts, nil
}

func checkSyntax(text []byte) *fault {
	// encoding/json would turn these bytes into U+FFFD without a word.
	for offset, r := range string(text) {
		if r == 0 || r == utf8.RuneError && !bytes.HasPrefix(text[offset:], []byte("\uFFFD")) {
			return &fault{offset: offset, cause: "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return &fault{cause: `the file is empty; it needs "version" and "lanes"`}
	}
	// The added space tells a fault in the last byte from a file that stops short.
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(append(bytes.Clone(text), ' '), new(json.RawMessage)))
	if !ok {
		return nil
	}
	offset := int(syntax.Offset) - 1
	if offset >= len(text) {
		return &fault{offset: len(text), cause: "the file ends too soon; close every quote, bracket and brace"}
	}
	return &fault{offset: offset, cause: explainSyntax(text[:offset], text[offset:], syntax)}
}

// explainSyntax names the mistakes that people make in JSON.
func explainSyntax(before, rest []byte, err error) string {
	next, _ := utf8.DecodeRune(rest)
	switch {
	case bytes.HasSuffix(before, []byte(`\`)), bytes.HasSuffix(before, []byte(`\u`)):
		return `a backslash in a string must be doubled, as in "C:\\tools"`
	case next == '/' || next == '#':
		return `JSON has no comments; remove this one or make it a "comment" key`
	case (next == '}' || next == ']') && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return fmt.Sprintf("JSON allows no comma before %q; remove it", next)
	case next == '`':
		return "this is Markdown around the JSON; remove the lines of backticks"
	case next == '\'' || next == '“' || next == '”':
		return "JSON takes only straight double quotes"
	case next >= utf8.RuneSelf:
		return fmt.Sprintf("not valid JSON: stray character %#U; remove it", next)
	}
	return "not valid JSON: " + err.Error()
}

func position(text []byte, offset int) (line, column int) {
	before := text[:offset]
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
}
