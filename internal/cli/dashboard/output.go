package dashboard

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/home"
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

// A spool has the raw output of jobs, as [runner.Process] does.
type spool interface {
	Output(jobID string) (*os.File, error)
}

func spoolOf(opts cueline.Options) (spool, error) {
	if own, ok := opts.Runner.(spool); ok {
		return own, nil
	}
	dir, err := home.Dir()
	if opts.Home != "" {
		dir, err = home.Expand(opts.Home)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: set CUELINE_HOME", err)
	}
	return runner.NewProcess(dir), nil
}

// masker hides what the log would hide, as far as this process knows it.
func (s *Server) masker(state *cueline.State) func(string) string {
	return secret.NewMasker(os.Environ(), state.Routing.PassedEnv()).Then(s.config.Options.Mask)
}

// A tail is the end of a running job's output, fit to show.
type tail struct {
	Text string
	// Size is that of the whole output, and Cut says that Text has less.
	Size int64
	Cut  bool
}

func readTail(from spool, jobID string, limit int64, mask func(string) string) tail {
	raw, size, err := readEnd(from, jobID, limit+maskMargin)
	if errors.Is(err, fs.ErrNotExist) {
		return tail{}
	} else if err != nil {
		return tail{Text: "The output cannot be read: " + explain(err)}
	}
	// A secret may be printed in two writes, and its first half matches no rule:
	// the last word waits for what follows it.
	raw = raw[:strings.LastIndexAny(raw, " \t\r\n")+1]
	if size > limit+maskMargin {
		raw = raw[strings.IndexAny(raw, " \t\r\n")+1:]
	}
	// Masked on both sides, since an escape can either split a secret or be all
	// that sets it apart from a word.
	text := mask(display.Plain(mask(raw)))
	shown := text[max(0, len(text)-int(limit)):]
	return tail{Text: strings.ToValidUTF8(shown, ""), Size: size, Cut: len(shown) < len(text) || size > limit+maskMargin}
}

func readEnd(from spool, jobID string, limit int64) (end string, size int64, err error) {
	file, err := from.Output(jobID)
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
