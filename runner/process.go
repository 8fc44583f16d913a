package runner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/internal/sandbox"
	"github.com/cueline-go/cueline/runner/internal/agent"
)

// DepthEnv names the environment variable that every worker gets, so that a
// worker cannot start a run of its own by accident.
const DepthEnv = "CUELINE_DEPTH"

// otherOrigin is why a job without a claim may have run all the same. Claims are
// not synced, so a reboot can empty or drop one.
const otherOrigin = "it was started on another host or before a reboot"

// Process runs jobs as local programs. A job is its worker and all that the
// worker starts: when the worker exits, times out or is cancelled, what is left
// gets TERM and, half a second later, KILL. On Linux that includes processes
// which left the worker's session.
//
// A job is supervised by a goroutine or, in a program that calls [Keeper], by a
// process that outlives the program.
type Process struct {
	home   string
	origin func() string
	prober sandbox.Prober
	agents agent.Checker
}

// NewProcess returns a runner that keeps its files in the folder "jobs" of
// home, which it creates with the first job.
func NewProcess(home string) *Process {
	if abs, err := filepath.Abs(home); err == nil {
		home = abs
	}
	return &Process{home: home, origin: sync.OnceValue(func() string {
		host, _ := os.Hostname() // the boot's id tells hosts apart as well
		sum := sha256.Sum256([]byte(host + "\x00" + bootID() + "\x00" + home))
		return "process:" + hex.EncodeToString(sum[:12])
	})}
}

// Origin implements [Reattacher]. It stands for this host, boot and home.
func (p *Process) Origin() string { return p.origin() }

// Detachable implements [Reattacher]. It is true once [Keeper] was called.
func (p *Process) Detachable(Job) bool { return useKeeper.Load() }

// Available implements [Runner]. It looks for the program on the PATH of
// [Job.Toolchain] or else of this process, never in the job's directory, and
// checks the job's limits. It may ask a known agent for its version.
func (p *Process) Available(ctx context.Context, job Job) error {
	_, err := p.plan(ctx, job)
	return err
}

// CanSandbox implements [Sandboxer]. The first call tests the sandbox against
// files and a listener of its own, which takes some milliseconds.
func (p *Process) CanSandbox(ctx context.Context) error {
	_, err := p.prober.Tool(ctx, ".")
	return err
}

// Run implements [Runner].
func (p *Process) Run(ctx context.Context, job Job) (Outcome, error) {
	files, err := p.files(job.ID)
	if err != nil {
		return notStarted(err), nil
	}
	c, err := files.createClaim()
	if err != nil {
		if _, statErr := os.Stat(files.claim()); statErr == nil {
			return Outcome{}, err // somebody may have started it
		}
		return notStarted(err), nil
	}
	defer c.Close()
	if out, err := p.await(ctx, job, c); !errors.Is(err, ErrNotStarted) {
		return out, err
	}
	if job.Origin != "" && job.Origin != p.Origin() {
		return Outcome{}, fmt.Errorf("%w: %s", ErrLost, otherOrigin)
	}

	plan, err := p.plan(context.WithoutCancel(ctx), job) // a job that is left running must start
	switch {
	case err != nil:
		return c.record(notStarted(err)), nil
	case ctx.Err() != nil && !p.detaching(ctx, job):
		return c.record(cancelledEarly()), nil
	case useKeeper.Load():
		return p.runInKeeper(ctx, plan, c)
	}
	return c.record(supervise(ctx, plan, c)), nil
}

// Reattach implements [Reattacher]. If a keeper or another live program still
// supervises the job, it waits for their outcome and passes a cancellation on.
func (p *Process) Reattach(ctx context.Context, job Job) (Outcome, error) {
	files, err := p.files(job.ID)
	if err != nil {
		return Outcome{}, err
	}
	var out Outcome
	c, err := files.openClaim(0)
	switch {
	case err == nil:
		defer c.Close()
		out, err = p.await(ctx, job, c)
	case errors.Is(err, fs.ErrNotExist):
		if out, err = files.load(); err != nil {
			err = ErrNotStarted
		}
	}
	if errors.Is(err, ErrNotStarted) && job.Origin != p.Origin() {
		return Outcome{}, fmt.Errorf("%w: %s", ErrLost, otherOrigin)
	}
	return out, err
}

// await waits until nobody else supervises the job, and says how it stands.
// With ErrNotStarted the caller holds the claim.
func (p *Process) await(ctx context.Context, job Job, c *claim) (Outcome, error) {
	done := ctx.Done()
	for pause := time.Millisecond; ; pause = min(2*pause, pollInterval) {
		held, err := filelock.Try(c.File, filelock.Exclusive)
		if err != nil {
			return Outcome{}, err
		}
		if held {
			return p.settle(c)
		}
		if out, err := c.files.load(); err == nil {
			return out, nil
		}
		if p.detaching(ctx, job) {
			return Outcome{}, ErrDetached
		}
		if ctx.Err() != nil {
			done = nil
			c.requestCancel()
		}
		select {
		case <-done:
		case <-time.After(pause):
		}
	}
}

// settle says what became of a job whose claim the caller holds.
func (p *Process) settle(c *claim) (Outcome, error) {
	if out, err := c.files.load(); err == nil {
		return out, nil
	}
	state, err := c.read()
	if err != nil {
		return Outcome{}, err
	}
	if state.Outcome != nil {
		return *state.Outcome, nil
	}
	if state.Token == "" {
		if state.Cancel { // meant for a supervisor that never began
			if err := os.Truncate(c.Name(), 0); err != nil {
				return Outcome{}, err
			}
		}
		return Outcome{}, ErrNotStarted
	}
	if state.Origin != p.Origin() {
		state.Worker = identity{} // a pid of another boot names a stranger
	}
	endTree(abandonedTree(state.Token, state.Worker))
	_ = disk.RemoveAll(privateDir(state.TempDir, state.Token)) // it is in the temporary folder
	known := Outcome{Session: state.Session}
	if _, err := os.Stat(c.files.outcome()); err == nil {
		return known, fmt.Errorf("%w: it ended, but its outcome was not saved whole; the disk may be full", ErrLost)
	}
	return known, fmt.Errorf("%w: the process that supervised it died", ErrLost)
}

func (p *Process) detaching(ctx context.Context, job Job) bool {
	return p.Detachable(job) && errors.Is(context.Cause(ctx), ErrDetached)
}

// Output opens the first 64 MiB of all that a job has printed, raw and
// unmasked. Of a live agent it holds the messages, plan and tool calls. The file grows while the job runs. For a job that has not started
// here the error is [fs.ErrNotExist].
func (p *Process) Output(jobID string) (*os.File, error) {
	files, err := p.files(jobID)
	if err != nil {
		return nil, err
	}
	return os.Open(files.spool())
}

// Remove deletes a job's files, if it has any, after ending whatever a lost job
// left behind. It refuses a job that is still running. The runner then knows
// nothing of the job, so remove only jobs whose outcome is on record.
func (p *Process) Remove(jobID string) error {
	files, err := p.files(jobID)
	if err != nil {
		return err
	}
	if c, err := files.openClaim(0); err == nil {
		held, _ := filelock.Try(c.File, filelock.Exclusive)
		if held {
			_, _ = p.settle(c) // for its clearing up
		}
		c.Close()
		if _, err := files.load(); err != nil && !held {
			return fmt.Errorf("job %s is still running; cancel it first", jobID)
		}
	}
	for _, path := range []string{files.spool(), files.outcome(), files.claim()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func notStarted(err error) Outcome {
	return Outcome{Status: Failed, Error: "the job could not start: " + err.Error(), FinishedAt: now()}
}

func cancelledEarly() Outcome {
	return Outcome{Status: Cancelled, Error: "cancelled before it started", FinishedAt: now()}
}

func now() time.Time { return time.Now().UTC() }
