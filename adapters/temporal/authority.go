package temporal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// An authority decides what a request may do on this machine. Whoever can reach
// the task queue can write a request, so none of it is trusted.
type authority struct{ opts WorkerOptions }

func newAuthority(opts WorkerOptions) (authority, error) {
	if err := opts.Routing.Validate(); err != nil {
		return authority{}, err
	}
	cwd, err := os.Getwd()
	if err != nil {
		return authority{}, err
	}
	opts.Routing = opts.Routing.Anchored(cwd)
	opts.Workspaces = slices.Clone(opts.Workspaces)
	for i, dir := range opts.Workspaces {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(cwd, dir)
		}
		if opts.Workspaces[i], err = filepath.EvalSymlinks(dir); err != nil {
			return authority{}, fmt.Errorf("an allowed workspace: %w", err)
		}
	}
	return authority{opts}, nil
}

// resolve builds the job again, under this machine's routing.
func (a authority) resolve(req request) (runner.Job, error) {
	if !isPlainID(req.ID) {
		return runner.Job{}, fmt.Errorf("%q is not a job id", req.ID)
	}
	workspace, ok := within(req.Workspace, a.opts.Workspaces...)
	if !ok {
		return runner.Job{}, fmt.Errorf("the workspace %q is missing or not allowed; mount it at that path and add it to WorkerOptions.Workspaces", req.Workspace)
	}
	dir, ok := within(req.Dir, workspace)
	if !ok {
		return runner.Job{}, fmt.Errorf("the directory %q is missing or outside the workspace", req.Dir)
	}
	job, err := a.opts.Routing.Resolve(routing.Request{
		Spec:  envelope.JobSpec{Key: req.Key, Lane: req.Lane, Runner: req.Candidate, Mode: envelope.Advise, Task: req.Task},
		JobID: req.ID, Workspace: workspace, Dir: dir, Verbatim: req.Verbatim,
		Withhold:           slices.Concat(a.opts.Withhold, req.Withhold),
		RequireConfinement: a.opts.RequireConfinement || req.RequireConfinement,
	})
	job.Timeout = req.timeout()
	return job, err
}

// within resolves an absolute path, and says whether it lies in one of the dirs.
func within(path string, dirs ...string) (string, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, err == nil && filepath.IsAbs(path) && slices.ContainsFunc(dirs, func(dir string) bool { return realpath.Contains(dir, resolved) })
}

// isPlainID says whether id is safe as a file name and as an argument.
func isPlainID(id string) bool {
	for i, r := range id {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !strings.ContainsRune("._-", r)) {
			return false
		}
	}
	return id != ""
}
