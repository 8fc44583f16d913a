package core

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/cueline-go/cueline/runner"
)

const (
	// maxEvidence is how many bytes of a job's output the log keeps.
	maxEvidence = 256 << 10
	// maxMessage is how many bytes of an error it keeps.
	maxMessage = 4 << 10
	// cutMargin is dropped beside a cut that was made before masking, and with it
	// any part of a secret that the cut left unrecognisable.
	cutMargin = runner.KeptBytes - maxEvidence/2
)

// evidence returns what the log keeps of an output, with the size and hash of
// the whole. Secrets are masked first, since a cut could hide one from the mask.
func evidence(o runner.Outcome, mask Mask) (text string, size int64, hash string) {
	size, hash = cmp.Or(o.Size, int64(len(o.Output)+len(o.Tail))), o.SHA256
	if hash == "" && o.Tail == "" && size > 0 {
		hash = Digest(o.Output)
	}
	head := mask(o.Output)
	tail := head
	if o.Tail != "" {
		tail = mask(o.Tail)
		head, tail = firstBytes(head, len(head)-min(cutMargin, len(head)/2)), lastBytes(tail, len(tail)-min(cutMargin, len(tail)/2))
	} else if len(head) <= maxEvidence {
		return head, size, hash
	}
	gap := fmt.Sprintf("\n[... cueline cut the middle of this output, which has %d bytes in all ...]\n", size)
	half := (maxEvidence - len(gap)) / 2
	return firstBytes(head, half) + gap + lastBytes(tail, half), size, hash
}

// A Mask returns a text as valid UTF-8, with its secrets hidden.
type Mask func(string) string

// brief makes a message from outside fit for the log.
func (mask Mask) brief(text string) string {
	if text = mask(text); len(text) > maxMessage {
		return firstBytes(text, maxMessage/2) + " [...] " + lastBytes(text, maxMessage/2)
	}
	return text
}

// ValidText replaces the bytes that are not UTF-8, which the log cannot hold.
func ValidText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// firstBytes and lastBytes keep at most n bytes, of whole characters.
func firstBytes(text string, n int) string {
	for n = min(n, len(text)); n > 0 && n < len(text) && !utf8.RuneStart(text[n]); {
		n--
	}
	return text[:n]
}

func lastBytes(text string, n int) string {
	from := max(0, len(text)-n)
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:]
}

// MaxFailures is how many bytes of failures are kept from an output that is too
// long to keep whole.
const MaxFailures = maxEvidence / 4

// withFailures puts those into the gap in what is kept of such an output.
func withFailures(kept, failures string) string {
	gap := "\n[... cueline cut the middle of this output; the failures in the whole of it are these ...]\n" + lastBytes(failures, MaxFailures) + "\n[... and this is its end ...]\n"
	half := min(maxEvidence-len(gap), len(kept)-200) / 2
	return firstBytes(kept, max(half, 0)) + gap + lastBytes(kept, max(half, 0))
}
