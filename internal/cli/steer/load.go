package steer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/runner"
)

// notRecorded is why the changes of a job that ended without a driver are unknown.
const notRecorded = "is recorded only when the run continues"

// Load returns a run for display. Only a driver records that a job has ended, so
// if the run has none, Load asks the local runner how its running jobs stand. Such
// a job gets its status, but not yet its output or its changes.
func (r Runs) Load(ctx context.Context, runID string) (*cueline.State, error) {
	run, err := cueline.LoadState(ctx, runID, r.Options)
	if err != nil || run.Driven {
		return run, err
	}
	local, err := r.Process()
	if err != nil {
		return nil, err
	}
	for i := range run.Jobs {
		job := &run.Jobs[i]
		if job.Status != runner.Running {
			continue
		}
		switch outcome, err := local.Peek(job.ID); {
		case err == nil:
			// The outcome's own error is left out: this process may not know the run's secrets.
			job.Status, job.FinishedAt, job.ExitCode = outcome.Status, outcome.FinishedAt, outcome.ExitCode
			if code := outcome.ExitCode; code != nil && *code != 0 {
				job.Error = fmt.Sprint("exit status ", *code)
			}
		case errors.Is(err, runner.ErrLost):
			job.Status, job.FinishedAt, job.Error = runner.Failed, lastSignOfLife(local, *job), "its outcome was lost, since the process that supervised it died"
			if job.Spec.Mode == envelope.Work {
				job.Status = runner.Ambiguous
			}
		default:
			continue
		}
		if job.Spec.Mode == envelope.Work || job.Kind == controller.CheckJob {
			job.Changes.Unknown = "what it changed " + notRecorded
		}
		if run.Changes.Unknown == "job "+job.Spec.Key+" has not ended" {
			run.Changes.Unknown = "what job " + job.Spec.Key + " changed " + notRecorded
		}
	}
	return run, nil
}

func lastSignOfLife(local *runner.Process, job cueline.Job) time.Time {
	if output, err := local.Output(job.ID); err == nil {
		defer output.Close()
		if info, err := output.Stat(); err == nil && info.ModTime().After(job.StartedAt) {
			return info.ModTime()
		}
	}
	return job.StartedAt
}

// Process returns the runner that has the files of this machine's jobs.
func (r Runs) Process() (*runner.Process, error) {
	if own, ok := r.Options.Runner.(*runner.Process); ok {
		return own, nil
	}
	dir, err := home.Dir()
	if r.Options.Home != "" {
		dir, err = home.Expand(r.Options.Home)
	}
	if err != nil {
		return nil, &cueline.Error{Code: controller.CodeHomeUnknown, Message: err.Error(), Next: "set CUELINE_HOME", Err: err}
	}
	return runner.NewProcess(dir), nil
}

// Masker masks what a run's log would mask, as far as this process knows the
// secrets. Use it for text that does not come from the log.
func Masker(run *cueline.State) *secret.Masker {
	return secret.NewMasker(os.Environ(), run.Routing.PassedEnv()).With(secret.NewEnvFiles(run.Workdir).Values)
}

// Project returns the user's own folder that a run is about. That is its workdir,
// unless it works in a worktree.
func Project(run *cueline.State) string {
	w, inWorktree := git.WorktreeAround(run.Workdir, run.Labels["cli.branch"]) // as release 1.0 recorded it
	if run.Worktree != nil {
		w, inWorktree = git.Worktree(*run.Worktree), true
	}
	if !inWorktree {
		return run.Workdir
	}
	return filepath.Join(w.Checkout, strings.TrimPrefix(run.Workdir, w.Root))
}

// CanRedirect reports whether a job is a live agent that is at work or paused.
func CanRedirect(run *cueline.State, job cueline.Job) bool {
	if run.Routing == nil || run.Status.Final() || job.Kind != controller.WorkerJob || !job.Status.Active() && !job.Held {
		return false
	}
	candidate, _ := run.Routing.Candidate(job.Spec.Lane, job.Candidate)
	return candidate.ACP
}

// HeldJob returns a job that the user has paused, if there is one.
func HeldJob(run *cueline.State) (cueline.Job, bool) {
	if i := slices.IndexFunc(run.Jobs, func(job cueline.Job) bool { return job.Held }); i >= 0 {
		return run.Jobs[i], true
	}
	return cueline.Job{}, false
}

// UnacceptedGit names the git settings and hooks that a run has paused for, or
// returns "" if it has not.
func UnacceptedGit(run *cueline.State) string {
	i := slices.IndexFunc(run.Gates, func(gate controller.Gate) bool { return gate.Kind == controller.GateGit })
	if i < 0 || run.Pause == nil || run.Pause.Code != controller.CodeGitChanged {
		return ""
	}
	return run.Gates[i].Name
}
