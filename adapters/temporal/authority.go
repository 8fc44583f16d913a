package temporal

import (
	"cmp"
	"errors"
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
type authority struct {
	opts WorkerOptions
	// remote is nil on a worker that shares the driver's disk.
	remote *remote
	// name stands for this host and home.
	name string
	// copies is the folder in which jobs get their copies. It is outside the home,
	// which a confined job cannot use.
	copies string
}

func newAuthority(opts WorkerOptions) (a authority, err error) {
	if err := opts.check(); err != nil {
		return a, err
	}
	if a.remote, err = parseRemote(opts.Remote); err != nil {
		return a, err
	}
	cwd, err := os.Getwd()
	if err != nil {
		return a, err
	}
	opts.Routing, opts.Home = opts.Routing.Anchored(cwd), realpath.Of(opts.Home)
	opts.Workspaces = slices.Clone(opts.Workspaces)
	for i, dir := range opts.Workspaces {
		if opts.Workspaces[i], err = existingFolder(dir); err != nil {
			return a, fmt.Errorf("an allowed workspace: %w", err)
		}
	}
	if opts.Dependencies != "" {
		if opts.Dependencies, err = existingFolder(opts.Dependencies); err != nil {
			return a, fmt.Errorf("the folder of dependencies: %w", err)
		}
		if realpath.Contains(opts.Home, opts.Dependencies) {
			return a, fmt.Errorf("the folder of dependencies %s is in cueline's home, which no job may read; move it", opts.Dependencies)
		}
	}
	if a.remote != nil {
		opts.Withhold = slices.Concat(opts.Withhold, opts.Routing.PassedEnv(), runner.StoreCredentials(), signInVariables())
	}
	host, _ := os.Hostname()
	id := digest(host, opts.Home)
	a.opts, a.name = opts, strings.ReplaceAll(host, " ", "-")+"/"+id
	a.copies = filepath.Join(realpath.Of(os.TempDir()), "cueline-copies-"+id)
	return a, nil
}

// existingFolder returns a folder's absolute path, with links resolved.
func existingFolder(dir string) (string, error) {
	_, err := os.ReadDir(dir)
	return realpath.Of(dir), err
}

// resolve builds the job again, under this machine's configuration. It is the
// last of the list, after any checks that must run again before it.
func (a authority) resolve(req request) ([]runner.Job, error) {
	if !isPlainID(req.ID) {
		return nil, fmt.Errorf("%q is not a job id", req.ID)
	}
	conversation, err := a.session(req)
	if err != nil {
		return nil, err
	}
	at, err := a.place(req, conversation.folder)
	if err != nil {
		return nil, err
	}
	at.JobID, at.Verbatim = req.ID, req.Verbatim
	at.Withhold = slices.Concat(a.opts.Withhold, req.Withhold)
	at.RequireConfinement = a.opts.RequireConfinement || req.RequireConfinement

	var jobs []runner.Job
	if req.Copy != nil && req.Copy.Check != nil {
		jobs, err = a.checks(at, append(slices.Clone(req.Copy.Rebuild), *req.Copy.Check))
	} else {
		jobs, err = a.routed(at, req)
	}
	for i := 0; err == nil && i < len(jobs); i++ {
		job := &jobs[i]
		if job.Session = conversation.id; job.Session != "" && !job.ACP {
			return nil, fmt.Errorf("%q cannot resume a conversation here", job.Candidate)
		}
		job.Withhold = slices.Concat(job.Withhold, a.remote.secretVariables()) // even if the candidate asks for them
		err = a.limit(job, req)
	}
	return jobs, err
}

// place says where a job runs, and in which mode.
func (a authority) place(req request, folder string) (at routing.Request, _ error) {
	switch {
	case req.Copy != nil && a.remote == nil:
		return at, errors.New("it has no git remote, and so takes no isolated job; set WorkerOptions.Remote")
	case req.Copy == nil && a.remote != nil:
		return at, errors.New("it shares no disk with the driver, and so takes only isolated jobs")
	case req.Copy != nil:
		for _, path := range append([]string{req.Copy.Dir}, req.Copy.Owns...) {
			if !filepath.IsLocal(path) {
				return at, fmt.Errorf("the path %q is outside the workspace", path)
			}
		}
		at.Spec = envelope.JobSpec{Mode: envelope.Work, Owns: req.Copy.Owns}
		at.Workspace = filepath.Join(a.copies, folder)
		at.Dir = filepath.Join(at.Workspace, req.Copy.Dir)
		// Package caches are kept by this path, which need not exist.
		at.CopyOf = cmp.Or(a.opts.Dependencies, filepath.Join(a.copies, "project-"+digest(req.Copy.Project)))
		return at, nil
	}
	var ok bool
	workspace := cmp.Or(req.SharedWorkspace, req.Workspace)
	if at.Workspace, ok = within(workspace, a.opts.Workspaces...); !ok {
		return at, fmt.Errorf("the workspace %q is missing or not allowed; mount it at that path and add it to WorkerOptions.Workspaces", workspace)
	}
	if at.Dir, ok = within(req.Dir, at.Workspace); !ok {
		return at, fmt.Errorf("the directory %q is missing or outside the workspace", req.Dir)
	}
	at.Spec.Mode = envelope.Advise
	return at, nil
}

func (a authority) routed(at routing.Request, req request) ([]runner.Job, error) {
	at.Spec.Key, at.Spec.Lane, at.Spec.Runner, at.Spec.Task = req.Key, req.Lane, req.Candidate, req.Task
	job, err := a.opts.Routing.Resolve(at)
	job.Timeout, job.Owns = limitTimeout(req.Timeout), at.Spec.Owns
	return []runner.Job{job}, err
}

func (a authority) checks(at routing.Request, checks []check) (jobs []runner.Job, _ error) {
	for _, c := range checks {
		i := slices.IndexFunc(a.opts.Checks, func(allowed []string) bool {
			return len(c.Argv) > 0 && programIn(at.Workspace, allowed[0]) == programIn(at.Workspace, c.Argv[0]) && slices.Equal(allowed[1:], c.Argv[1:])
		})
		if i < 0 {
			return nil, fmt.Errorf("the check %q is not allowed; add it to WorkerOptions.Checks", c.Argv)
		}
		argv := slices.Clone(a.opts.Checks[i])
		argv[0] = programIn(at.Workspace, argv[0])
		jobs = append(jobs, runner.Job{
			ID: at.JobID, Lane: checkLane, Candidate: checkLane, Task: c.Name, Writes: true, Argv: argv, Timeout: limitTimeout(c.Timeout),
			Workspace: at.Workspace, Dir: at.Workspace, CopyOf: at.CopyOf, Withhold: at.Withhold,
			Confine: &runner.WriteRules{Caches: runner.UserCaches, Required: at.RequireConfinement},
		})
	}
	return jobs, nil
}

// programIn makes a relative path, such as ./test.sh, absolute. A bare name stays.
func programIn(workspace, program string) string {
	if filepath.IsAbs(program) || filepath.Base(program) == program {
		return program
	}
	return filepath.Join(workspace, program)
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
