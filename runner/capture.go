package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"strings"
	"sync"
)

const (
	spoolLimit = 64 << 20
	// stderrTail is how much of an agent's standard error explains a failure.
	stderrTail = 2 << 10
)

// A capture gives a worker its input, and takes in what it prints, in bounded memory.
type capture struct {
	stdin string
	// stderr is nil if it goes with stdout.
	stdout, stderr io.Writer

	spool *spool
	// text is all of the output or, of an agent, its standard error.
	text  excerpt
	agent *transcript
}

func newCapture(job Job, spoolPath string) *capture {
	c := &capture{stdin: job.Stdin, spool: newSpool(spoolPath), agent: newTranscript(job.Format)}
	c.stdout = io.MultiWriter(c.spool, &c.text)
	if c.agent != nil {
		c.stdout, c.stderr = io.MultiWriter(c.spool, c.agent), c.stdout
	}
	return c
}

func (c *capture) connect(w *worker) (*pipes, error) {
	p, err := connect(w.cmd, c.stdout, c.stderr)
	if err == nil {
		p.feed(c.stdin)
	}
	return p, err
}

func (*capture) begin() <-chan struct{} { return nil }
func (*capture) stop(<-chan struct{})   {}
func (c *capture) close()               { c.spool.close() }

// describe adds the output to an outcome, and fails an agent that gave no answer.
func (c *capture) describe(out *Outcome) {
	if c.agent == nil {
		c.text.describe(out)
		return
	}
	a := c.agent
	a.endLine()
	a.answer.describe(out)
	out.Model, out.InputTokens, out.OutputTokens = a.model, a.inputTokens, a.outputTokens
	if out.Status == Succeeded {
		switch {
		case a.failed:
			out.Error = "the agent reported a failure"
		case strings.TrimSpace(out.Output+out.Tail) == "":
			out.Error = "the agent exited without a final answer"
		default:
			return
		}
		out.Status = Failed
	}
	if out.Status == Cancelled {
		return
	}
	if a.problem != "" {
		out.Error += ": " + a.problem
	} else if tail := c.text.lastLines(stderrTail); tail != "" {
		out.Error += ": " + tail
	}
	out.Error = strings.ToValidUTF8(out.Error, "\uFFFD")
}

// A spool keeps the start of the raw output on disk. It is for people to read,
// and the outcome does not depend on it, so a full disk only cuts it short.
type spool struct {
	mu   sync.Mutex
	file *os.File
	room int
}

func newSpool(path string) *spool {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return &spool{}
	}
	return &spool{file: file, room: spoolLimit}
}

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.room > 0 {
		n, err := s.file.Write(p[:min(len(p), s.room)])
		s.room -= n
		if err != nil {
			s.room = 0
		}
	}
	return len(p), nil
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// An excerpt keeps both ends of a stream, with its size and hash.
type excerpt struct {
	head []byte
	// tail follows head. It is cut back to KeptBytes when it has doubled.
	tail []byte
	size int64
	hash hash.Hash
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.add(p)
	return len(p), nil
}

func (e *excerpt) Reset() { *e = excerpt{} }

func (e *excerpt) add(p []byte) {
	if e.hash == nil {
		e.hash = sha256.New()
	}
	e.hash.Write(p)
	e.size += int64(len(p))
	n := min(len(p), KeptBytes-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, lastBytes(p[n:], KeptBytes)...)
	if len(e.tail) > 2*KeptBytes {
		e.tail = append(e.tail[:0], lastBytes(e.tail, KeptBytes)...)
	}
}

func (e *excerpt) describe(out *Outcome) {
	if e.size == 0 {
		return
	}
	out.Size, out.SHA256 = e.size, hex.EncodeToString(e.hash.Sum(nil))
	if e.size <= 2*KeptBytes {
		out.Output = string(e.head) + string(e.tail)
		return
	}
	out.Output, out.Tail = string(e.head), string(lastBytes(e.tail, KeptBytes))
}

// lastLines returns up to limit bytes from the end. It drops a line that was
// cut, in which half a secret could escape masking.
func (e *excerpt) lastLines(limit int) string {
	text := string(e.head) + string(e.tail)
	if len(text) > limit {
		_, text, _ = strings.Cut(text[len(text)-limit:], "\n")
	}
	return strings.TrimSpace(text)
}

func lastBytes(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
