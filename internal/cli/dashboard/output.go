package dashboard

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/runner"
)

// How much of a running job's output is shown: under its name, and once opened.
const (
	previewLines = 4
	previewBytes = 2 << 10
	detailBytes  = 64 << 10
	// maskMargin is read ahead of what is shown, so that a secret across the cut
	// is still whole when it is masked.
	maskMargin = 16 << 10
)

// liveOutput reads what jobs have printed and the log does not hold yet.
type liveOutput struct {
	jobs    *runner.Process
	ownMask func(string) string

	mu sync.Mutex
	// maskers is by run, since a new one searches the whole workspace for .env files.
	maskers map[string]*secret.Masker
}

func (l *liveOutput) masker(state *cueline.State) *secret.Masker {
	const maxKept = 32
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.maskers[state.RunID] == nil {
		if l.maskers == nil || len(l.maskers) == maxKept {
			l.maskers = map[string]*secret.Masker{}
		}
		l.maskers[state.RunID] = steer.Masker(state)
	}
	return l.maskers[state.RunID]
}

// A tail is the end of a job's output, masked and free of terminal escapes.
type tail struct {
	Text string
	// Size is that of the whole output, and Cut says that Text has less.
	Size int64
	Cut  bool
}

func (l *liveOutput) tail(state *cueline.State, job cueline.Job, limit int64) tail {
	raw, size, err := l.readEnd(job.ID, limit+maskMargin)
	if errors.Is(err, fs.ErrNotExist) || err == nil && size == 0 {
		return tail{}
	} else if err != nil {
		return tail{Text: "The output cannot be read. " + explain(err)}
	}
	masker := l.masker(state)
	// Masked on both sides of Plain, since an escape can either split a secret or be
	// all that sets it apart from a word.
	text := masker.Mask(raw)
	if size > limit+maskMargin {
		text = text[min(maskMargin, len(text)):]
	}
	// A character may have been cut in two at either end.
	text = strings.Trim(display.Plain(text), "\uFFFD")
	if job.Status.Active() {
		text = masker.MaskUnfinished(text)
	}
	text = masker.Then(l.ownMask)(text)
	shown := text[max(0, len(text)-int(limit)):]
	return tail{Text: strings.ToValidUTF8(shown, ""), Size: size, Cut: len(shown) < len(text) || size > limit+maskMargin}
}

func (l *liveOutput) readEnd(jobID string, limit int64) (end string, size int64, err error) {
	file, err := l.jobs.Output(jobID)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	length := min(limit, info.Size())
	data, err := io.ReadAll(io.NewSectionReader(file, info.Size()-length, length))
	return string(data), info.Size(), err
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n "), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
