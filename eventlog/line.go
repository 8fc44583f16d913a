package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// Every line that this package writes has these keys in this order, so a reader
// can find the fields without scanning the payload.
const (
	sequenceKey  = `{"sequence":`
	timestampKey = `,"timestamp":"`
	typeKey      = `","type":`
	payloadKey   = `,"payload":`
	prevKey      = `,"prev":`

	timeLayout = "2006-01-02T15:04:05.000Z"
)

// encode sets e.Payload and e.stored, which share their bytes.
func (e *Event) encode(payload any) error {
	line := bytes.NewBuffer(make([]byte, 0, 512))
	enc := json.NewEncoder(line)
	enc.SetEscapeHTML(false)
	var err error
	field := func(key string, value any) {
		line.WriteString(key)
		err = errors.Join(err, enc.Encode(value))
		line.Truncate(line.Len() - 1) // the encoder's newline
	}
	field(sequenceKey, e.Sequence)
	field(timestampKey+e.Timestamp.Format(timeLayout)+typeKey, e.Type)
	start := line.Len() + len(payloadKey)
	field(payloadKey, payload)
	end := line.Len()
	field(prevKey, e.Prev)
	if err != nil {
		return err
	}
	line.WriteByte('}')
	e.stored = line.Bytes()
	e.Payload = e.stored[start:end:end]
	return nil
}

// splitLine reads a line in the layout above. It does not look into the payload.
func splitLine(line []byte) (Event, bool) {
	rest, opened := bytes.CutPrefix(line, []byte(sequenceKey))
	rest, closed := bytes.CutSuffix(rest, []byte("}"))
	if !opened || !closed {
		return Event{}, false
	}
	sequence, rest, _ := bytes.Cut(rest, []byte(timestampKey))
	timestamp, rest, _ := bytes.Cut(rest, []byte(typeKey))
	quotedType, rest, _ := bytes.Cut(rest, []byte(payloadKey))
	end := bytes.LastIndex(rest, []byte(prevKey))
	if end < 0 {
		return Event{}, false
	}
	eventType, plainType := unquote(quotedType)
	prev, plainPrev := unquote(rest[end+len(prevKey):])
	e := Event{Type: eventType, Payload: rest[:end:end], Prev: prev, stored: line}
	var err error
	e.Sequence, err = strconv.ParseInt(string(sequence), 10, 64)
	ok := err == nil && sequence[0] >= '1' && plainType && eventType != "" && plainPrev &&
		e.Timestamp.UnmarshalText(timestamp) == nil
	return e, ok
}

// unquote reads a JSON string of printable ASCII without escapes.
func unquote(quoted []byte) (string, bool) {
	text, opened := bytes.CutPrefix(quoted, []byte(`"`))
	text, closed := bytes.CutSuffix(text, []byte(`"`))
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return "", false
		}
	}
	return string(text), opened && closed
}

// decodeLine reads a line in any layout.
func decodeLine(line []byte) (Event, error) {
	var fields struct {
		Event
		Prev *string `json:"prev"`
	}
	if err := json.Unmarshal(line, &fields); err != nil {
		return Event{}, fmt.Errorf("not an event: %w", err)
	}
	e := fields.Event
	if e.Sequence < 1 || e.Type == "" {
		return Event{}, errors.New("not an event: it lacks a sequence or a type")
	}
	e.stored, e.unchained = line, fields.Prev == nil
	if !e.unchained {
		e.Prev = *fields.Prev
	}
	return e, nil
}
