package eventlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// An Event is one entry of a log. Make one with [Head.Next] or [Parse], and do
// not change it afterwards.
type Event struct {
	// Sequence runs from 1 without gaps.
	Sequence  int64           `json:"sequence"`
	Timestamp time.Time       `json:"timestamp"`
	Type      string          `json:"type"`
	Payload   json.RawMessage `json:"payload"`
	// Prev is the SHA-256, in hex, of the previous event's stored bytes. It is
	// empty in the first event, and in those that CueLine for Node wrote.
	Prev string `json:"prev"`

	stored []byte
	// unchained marks an event of CueLine for Node, which has no prev at all.
	unchained bool
}

// A Head names the end of a log. The zero Head is that of an empty one.
type Head struct {
	Sequence int64  `json:"sequence"`
	Hash     string `json:"hash"`
}

// Next returns the event that follows h, with payload encoded as JSON.
func (h Head) Next(at time.Time, eventType string, payload any) (Event, error) {
	at = at.UTC().Truncate(time.Millisecond)
	if eventType == "" || at.Year() < 0 || at.Year() > 9999 {
		return Event{}, fmt.Errorf("an event needs a type and a four-digit year, not %q at %v", eventType, at)
	}
	e := Event{Sequence: h.Sequence + 1, Timestamp: at, Type: eventType, Prev: h.Hash}
	if err := e.encode(payload); err != nil {
		return Event{}, fmt.Errorf("encode event %s: %w", eventType, err)
	}
	return e, nil
}

// Parse rebuilds an event from its stored bytes, which it keeps.
func Parse(stored []byte) (Event, error) {
	if bytes.IndexByte(stored, '\n') >= 0 {
		return Event{}, errors.New("not an event: it is more than one line")
	}
	if e, ok := splitLine(stored); ok && json.Valid(e.Payload) {
		return e, nil
	}
	return decodeLine(stored)
}

// Bytes returns the event as it is stored: one line of JSON, without a newline.
// The caller must not change it.
func (e Event) Bytes() []byte { return e.stored }

// Head returns the head of a log that ends with e.
func (e Event) Head() Head {
	sum := sha256.Sum256(e.stored)
	return Head{Sequence: e.Sequence, Hash: hex.EncodeToString(sum[:])}
}

// CheckRunID returns an error that wraps [ErrInvalidRunID] unless id matches
// [A-Za-z0-9][A-Za-z0-9._-]{0,127}.
func CheckRunID(id string) error {
	valid := id != "" && len(id) <= 128
	for i, c := range []byte(id) {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		valid = valid && (alphanumeric || i > 0 && (c == '.' || c == '_' || c == '-'))
	}
	if !valid {
		return fmt.Errorf("%w %.140q: use up to 128 letters, digits, dots, dashes and underscores, beginning with a letter or digit", ErrInvalidRunID, id)
	}
	return nil
}
