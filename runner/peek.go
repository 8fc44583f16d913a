package runner

import (
	"errors"
	"io/fs"

	"github.com/cueline-go/cueline/internal/filelock"
)

// Peek says how a job stands, for display. Unlike Reattach it never waits, and
// ends no process. The error is [ErrDetached] while the job runs, [ErrNotStarted]
// if it has not started here, and [ErrLost] if its supervisor died.
func (p *Process) Peek(jobID string) (Outcome, error) {
	files, err := p.files(jobID)
	if err != nil {
		return Outcome{}, err
	}
	if out, err := files.load(); err == nil {
		return out, nil
	}
	c, err := files.openClaim(0)
	if errors.Is(err, fs.ErrNotExist) {
		return Outcome{}, ErrNotStarted
	} else if err != nil {
		return Outcome{}, err
	}
	defer filelock.Release(c.File)
	if unsupervised, err := filelock.Try(c.File, filelock.Shared); err != nil {
		return Outcome{}, err
	} else if !unsupervised {
		return Outcome{}, ErrDetached
	}
	if out, err := files.load(); err == nil { // it ended a moment ago
		return out, nil
	}
	switch state, err := c.read(); {
	case err != nil:
		return Outcome{}, err
	case state.Outcome != nil:
		return *state.Outcome, nil
	case state.Token == "":
		return Outcome{}, ErrNotStarted
	}
	return Outcome{}, ErrLost
}
