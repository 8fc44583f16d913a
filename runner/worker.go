package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cueline-go/cueline/internal/sandbox"
	"github.com/cueline-go/cueline/runner/internal/agent"
)

// A worker is a job's program with its limits. Once prepared, it must be
// finished, whether or not it started.
type worker struct {
	cmd *exec.Cmd
	// limits is nil for a job that has none.
	limits *sandbox.Limits
	agent  agent.Launch
}

// prepare builds the worker's command and fills its private folder.
func (pl plan) prepare(ctx context.Context, token string) (*worker, error) {
	job := pl.Job
	// The system would blame the program for a missing directory.
	if _, err := os.Stat(job.Dir); job.Dir != "" && err != nil {
		return nil, fmt.Errorf("its directory: %w", err)
	}
	policy := pl.policy(token)
	args, err := pl.writeFiles(policy.Private)
	if err != nil {
		return nil, err
	}
	w := &worker{agent: agent.Launch{Policy: policy, Args: args, Confined: pl.Confined, Session: job.Session}}
	if name, known := knownAgent(job); known {
		if err := w.agent.Prepare(name); err != nil {
			return nil, err
		}
		policy, args = w.agent.Policy, w.agent.Args
	}
	if pl.Script != "" {
		args = slices.Concat([]string{pl.Program, pl.Script}, args[1:])
	}
	w.cmd = &exec.Cmd{Path: pl.Program, Args: args, Dir: job.Dir, Env: policy.Env}
	isolate(w.cmd, job.Hold)
	if pl.Sandbox != nil {
		w.limits, err = pl.Sandbox.Prepare(ctx, policy)
	} else if pl.Confined {
		caches, _ := cachesOf(job.Confine.Caches)
		w.limits, err = sandbox.Confine(policy, caches)
	}
	return w, err
}

func (pl plan) policy(token string) sandbox.Policy {
	job, box := pl.Job, cmp.Or(pl.Job.Sandbox, &Sandbox{})
	env, set := environ(job), sandbox.Environ(job.Env)
	env.Set(DepthEnv, "1")
	env.Set(tokenEnv, token)
	if dir, err := filepath.Abs(job.Dir); job.Dir != "" && err == nil && set.Get("PWD") == "" && !slices.Contains(job.Withhold, "PWD") {
		env.Set("PWD", dir)
	}
	return sandbox.Policy{
		Program: pl.Program, Env: env,
		Workspace: job.Workspace, Dir: cmp.Or(job.Dir, job.Workspace), Writes: job.Writes, Original: job.CopyOf,
		Private: privateDir(pl.TempDir, token), Hidden: hiddenPaths(pl.Home), Writable: pl.Writable,
		Readable: pl.Readable, Network: box.Network, Borrowed: box.Borrowed,
		KeepEnv: slices.Concat(box.Env, set.Names(), []string{DepthEnv, tokenEnv}),
	}
}

// writeFiles creates the private folder, if the job needs one, and returns the
// arguments with the paths of the job's files.
func (pl plan) writeFiles(private string) ([]string, error) {
	args := slices.Clone(pl.Job.Argv)
	if !pl.needsPrivate() {
		return args, nil
	}
	if err := os.Mkdir(private, 0o700); err != nil {
		return nil, err
	}
	for _, file := range pl.Job.Files {
		dir, err := os.MkdirTemp(private, "") // two files may share a name
		if err != nil {
			return nil, err
		}
		args[file.Arg] = filepath.Join(dir, file.Name)
		if err := os.WriteFile(args[file.Arg], []byte(file.Content), 0o600); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (w *worker) start() (err error) {
	if w.limits != nil {
		err = w.limits.Start(w.cmd)
	} else {
		err = w.cmd.Start()
	}
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("%w; pass a long task on standard input", err)
	}
	return err
}

func (w *worker) tick() { w.agent.Save() }

// finish cleans up after the worker, and adds to its outcome what its limits
// denied it.
func (w *worker) finish(out Outcome) Outcome {
	w.agent.Finish()
	if w.limits == nil {
		return out
	}
	var problems []string
	if out.Error != "" {
		problems = append(problems, out.Error)
	}
	if started := out.Confined || out.Sandboxed; started && (out.Status == Failed || out.Status == TimedOut) {
		// An agent's error holds the end of what it printed.
		if denied := w.limits.Explain(out.Output + "\n" + out.Tail + "\n" + out.Error); denied != "" {
			problems = append(problems, denied)
		}
	}
	if undone := w.limits.Finish(); len(undone) > 0 {
		problems = append(problems, fmt.Sprintf("the job changed where git finds its config or hooks, and cueline undid that: %q", undone))
		if out.Status == Succeeded {
			out.Status = Failed
		}
	}
	out.Error = strings.Join(problems, "; ")
	return out
}
