package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// A view is what was read of a log file, verified.
type view struct {
	data []byte
	// events are the log's last events, or all of them.
	events []Event
	mark
	// torn is what a crash left after the last event.
	torn []byte
	// unterminated says that the last event lacks its newline.
	unterminated bool
}

// A mark remembers how a verified log ended.
type mark struct {
	file fs.FileInfo
	head Head
	// last is the offset of the last event's line.
	last int64
}

// past returns the events whose sequence is greater than after.
func (v view) past(after int64) []Event {
	first := slices.IndexFunc(v.events, func(e Event) bool { return e.Sequence > after })
	if first < 0 {
		return nil
	}
	return v.events[first:]
}

func unchanged(was, is fs.FileInfo) bool {
	return was != nil && os.SameFile(was, is) && was.Size() == is.Size() && was.ModTime().Equal(is.ModTime())
}

// readLog returns a view that holds at least the events past after. If the log
// still goes through the mark it reads only the end; any doubt sends it back to
// line 1.
func readLog(f *os.File, seen mark, after int64) (view, error) {
	file, err := f.Stat()
	if err != nil {
		return view{}, err
	}
	grown := seen.file != nil && os.SameFile(seen.file, file) && file.Size() > seen.file.Size()
	if after > 0 && (grown || unchanged(seen.file, file)) {
		const usualLine = 2 << 10
		earlier := max(seen.head.Sequence-after-1, 0)
		// One byte further back is the newline that shows where a line begins.
		for back := 1 + earlier*usualLine; back < seen.last; back *= 4 {
			v, err := readFrom(f, file, seen.last-back)
			if err != nil || !v.holds(seen.head, back) {
				break
			}
			if v.events[0].Sequence-1 <= after {
				return v, nil
			}
		}
	}
	return readFrom(f, file, 0)
}

// holds says whether the event that head names is still at this offset of v.data.
// An edit before it would have moved it.
func (v view) holds(head Head, offset int64) bool {
	rest := v.past(head.Sequence - 1)
	return len(rest) > 0 && rest[0].Head() == head && bytes.HasPrefix(v.data[offset:], rest[0].stored)
}

// readFrom reads the lines that begin after offset, or all of them if it is 0.
func readFrom(f *os.File, file fs.FileInfo, offset int64) (view, error) {
	data := make([]byte, file.Size()-offset)
	if _, err := f.ReadAt(data, offset); err != nil {
		return view{}, err
	}
	lines := bytes.TrimPrefix(data, []byte("\uFEFF"))
	if offset > 0 {
		_, lines, _ = bytes.Cut(data, []byte("\n"))
	}
	v, err := scan(lines, offset == 0)
	if err != nil {
		return view{}, fmt.Errorf("%w: %s, %w", ErrDamaged, f.Name(), err)
	}
	v.file, v.data = file, data
	v.last += file.Size() - int64(len(lines))
	return v, nil
}

// scan parses lines and verifies their chain. Unless they are the whole log, it
// takes the first event's place in the chain on trust.
func scan(lines []byte, whole bool) (view, error) {
	v := view{events: make([]Event, 0, min(bytes.Count(lines, []byte("\n")), len(lines)/64))}
	var c chain
	var number, lastNumber, end int
	for raw := range bytes.Lines(lines) {
		number++
		end += len(raw)
		line := bytes.TrimSpace(raw)
		if len(line) == 0 {
			continue
		}
		e, err := parseLine(slices.Clip(line), len(bytes.TrimSpace(lines[end:])) == 0)
		terminated := raw[len(raw)-1] == '\n'
		// A crash cuts the last line short; a power cut can also leave zeros in it.
		if err != nil && end == len(lines) && (!terminated || bytes.IndexByte(line, 0) >= 0) {
			v.torn = raw
			break
		}
		if err == nil {
			if !whole && len(v.events) == 0 {
				c.head = Head{Sequence: e.Sequence - 1, Hash: e.Prev}
			}
			err = c.add(e)
		}
		if errors.Is(err, errBrokenLink) && lastNumber > 0 {
			return view{}, fmt.Errorf("line %d: it is not what line %d recorded, so one of the two was changed", lastNumber, number)
		}
		if err != nil {
			return view{}, fmt.Errorf("line %d: %w", number, err)
		}
		v.events = append(v.events, e)
		v.head, v.last, v.unterminated, lastNumber = c.head, int64(end-len(raw)), !terminated, number
	}
	// The event before a torn line has no hash to vouch for it either.
	if n := len(v.events); v.torn != nil && n > 0 && !json.Valid(v.events[n-1].stored) {
		return view{}, fmt.Errorf("line %d: not an event: it is not JSON", lastNumber)
	}
	return v, nil
}

// parseLine checks the payload's syntax only in the last line. In any other the
// next line's hash vouches for it, at a fraction of the cost.
func parseLine(line []byte, last bool) (Event, error) {
	if !last {
		if e, ok := splitLine(line); ok {
			return e, nil
		}
	}
	return Parse(line)
}
