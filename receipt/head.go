package receipt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cueline-go/cueline/eventlog"
)

// maxSaved is the most bytes that Head reads.
const maxSaved = 1 << 20

// headLine ends the Markdown form, and headPattern finds it again.
const headLine = "Log head of run `%s` at event %d: `%s`"

var (
	headPattern = regexp.MustCompile("(?m)^[ \t]*Log head of run\\s+`([^`\\s]+)`\\s+at\\s+event\\s+\\d+:\\s+`([^`\\s]*)`")
	objectStart = regexp.MustCompile(`(?m)^[ \t]*\{`)
	hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

type anchor struct{ runID, hash string }

// Head returns the run and the head hash that a saved receipt names.
//
// The text may be either form, in UTF-8 or, after a byte order mark, UTF-16,
// with any line ends. It may stand in a longer text of up to 1 MiB, such as a
// pull request's description, but not in a quotation there: that is where a
// receipt puts the controller's words. Two different receipts are an error.
func Head(text []byte) (runID, hash string, err error) {
	if len(text) > maxSaved {
		return "", "", fmt.Errorf("the text has %d bytes and the limit is %d; save the receipt alone", len(text), maxSaved)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	if err != nil {
		return "", "", fmt.Errorf("cannot decode the receipt; save it as UTF-8: %w", err)
	}
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))

	found := slices.Compact(append(markdownAnchors(text), jsonAnchors(text)...))
	switch {
	case len(found) == 0:
		return "", "", errors.New("the text holds no receipt; save all that `cueline receipt RUN` prints, down to its last line")
	case len(found) > 1:
		return "", "", errors.New("the text holds receipts with different heads; save the one to check by itself")
	case eventlog.CheckRunID(found[0].runID) != nil || !hashPattern.MatchString(found[0].hash):
		return "", "", errors.New("the receipt's run id or head hash is damaged; copy the receipt again")
	}
	return found[0].runID, found[0].hash, nil
}

func markdownAnchors(text []byte) (found []anchor) {
	for _, match := range headPattern.FindAllSubmatch(text, -1) {
		found = append(found, anchor{string(match[1]), string(match[2])})
	}
	return found
}

// jsonAnchors tries each object that begins a line, and goes on from where its
// decoding stopped, which keeps the time linear.
func jsonAnchors(text []byte) (found []anchor) {
	for done := 0; ; {
		start := objectStart.FindIndex(text[done:])
		if start == nil {
			return found
		}
		done += start[1] - 1
		var saved struct {
			Format string        `json:"format"`
			RunID  string        `json:"run_id"`
			Head   eventlog.Head `json:"head"`
		}
		decoder := json.NewDecoder(bytes.NewReader(text[done:]))
		err := decoder.Decode(&saved)
		read := decoder.InputOffset()
		if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
			read = lineOf(text[done:], broken.Offset)
		} else if read == 0 {
			return found // the text ends inside the object
		}
		if saved.Format == format {
			found = append(found, anchor{saved.RunID, saved.Head.Hash})
		}
		done += int(read)
	}
}

// lineOf returns where the line with a fault starts, since a receipt may begin
// there; if that is the first line, where it ends.
func lineOf(text []byte, fault int64) int64 {
	if i := bytes.LastIndexByte(text[:min(int(fault), len(text))], '\n'); i > 0 {
		return int64(i)
	}
	first, _, _ := bytes.Cut(text, []byte("\n"))
	return int64(len(first))
}
