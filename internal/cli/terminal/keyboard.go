package terminal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// pasteQuiet is how long a paste must have stopped to count as whole. All that
// comes before then is part of it, so no pasted text can answer a later question.
const pasteQuiet = 300 * time.Millisecond

var errInterrupted = errors.New("interrupt signal received")

// A Keyboard is standard input, for a reader that a context can stop. Once it
// has been asked something, it drops what is typed while nobody asks.
type Keyboard struct {
	File       *os.File
	IsTerminal bool

	mu      sync.Mutex
	reading bool
	typed   []byte
	err     error
	arrived chan struct{}
}

// NewKeyboard reads nothing until it is asked to.
func NewKeyboard(file *os.File) *Keyboard {
	return &Keyboard{File: file, IsTerminal: term.IsTerminal(int(file.Fd())), arrived: make(chan struct{}, 1)}
}

// Listen forgets what was typed so far. Call it before showing a question.
func (k *Keyboard) Listen() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.typed, k.err = nil, nil
	if !k.reading {
		k.reading = true
		go k.pump()
	}
}

// pump runs until the input ends, since a read from a terminal cannot be stopped.
func (k *Keyboard) pump() {
	chunk := make([]byte, 4096)
	for err := error(nil); err == nil; {
		var n int
		n, err = k.File.Read(chunk)
		k.mu.Lock()
		if len(k.typed) <= maxInput {
			k.typed = append(k.typed, chunk[:n]...)
		}
		k.err, k.reading = err, err == nil
		k.mu.Unlock()
		select {
		case k.arrived <- struct{}{}:
		default:
		}
	}
}

func (k *Keyboard) sofar() ([]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.typed, k.err
}

// Line returns the first line typed since Listen.
func (k *Keyboard) Line(ctx context.Context) (string, error) {
	for {
		typed, err := k.sofar()
		if line, _, whole := bytes.Cut(typed, []byte("\n")); whole {
			return strings.TrimSpace(string(line)), nil
		} else if err != nil {
			return "", err
		}
		select {
		case <-k.arrived:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// Lines is Line for an answer that may be pasted: it also returns the lines that
// arrive together with the first.
func (k *Keyboard) Lines(ctx context.Context) (string, error) {
	if _, err := k.Line(ctx); err != nil {
		return "", err
	}
	for {
		select {
		case <-k.arrived:
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pasteQuiet):
			typed, _ := k.sofar()
			return strings.TrimSpace(string(typed)), nil
		}
	}
}

// An Input is a text that was pasted, or else a key that was pressed.
type Input struct {
	Text string
	Key  byte
}

// Paste calls ask, and waits for a paste or for one of the keys. A terminal that
// does not mark pastes has sent the whole text once that holds end, or at Ctrl-D.
// Paste takes the terminal out of line mode, which would cut a line at 4,096 bytes.
func (k *Keyboard) Paste(ctx context.Context, keys, end string, ask func()) (Input, error) {
	const ctrlC, ctrlD = 3, 4
	// More bytes than this are the start of a paste, not slips of a finger before a key.
	const fewBytes = 16
	was, err := term.MakeRaw(int(k.File.Fd()))
	if err != nil {
		return Input{}, err
	}
	defer term.Restore(int(k.File.Fd()), was) //nolint:errcheck // the terminal may be gone
	k.Listen()
	ask()
	for quiet := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return Input{}, ctx.Err()
		case <-k.arrived:
			quiet = time.After(pasteQuiet)
			continue
		case <-quiet:
		}
		typed, err := k.sofar()
		text := strings.NewReplacer(ansi.BracketedPasteStart, "", ansi.BracketedPasteEnd, "", string(rune(ctrlD)), "").Replace(string(typed))
		marked := bytes.Contains(typed, []byte(ansi.BracketedPasteStart))
		ended := bytes.Contains(typed, []byte(ansi.BracketedPasteEnd)) || !marked && strings.Contains(text, end)
		switch finished := bytes.IndexByte(typed, ctrlD) >= 0; {
		case bytes.IndexByte(typed, ctrlC) >= 0:
			return Input{}, errInterrupted
		case err != nil || finished && strings.TrimSpace(text) == "":
			return Input{}, io.EOF
		case ended || finished || len(typed) > maxInput:
			return Input{Text: lineFeeds(text)}, nil
		case !marked && len(typed) > 0 && len(typed) <= fewBytes && strings.IndexByte(keys, typed[len(typed)-1]) >= 0:
			return Input{Key: typed[len(typed)-1]}, nil
		}
	}
}
