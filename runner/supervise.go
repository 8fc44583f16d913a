package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// termGrace is the time from TERM to KILL.
	termGrace = 500 * time.Millisecond
	// killPatience is how long to wait for a process that even KILL does not
	// end: one that became another user's, or is stuck in the kernel.
	killPatience = 10 * time.Second
)

// supervise runs a job whose claim is held, from its start until its last
// process is dead. It is the same in a goroutine of the host and in a keeper.
func supervise(ctx context.Context, pl plan, c *claim) Outcome {
	token := rand.Text()
	if err := c.add(claimState{Token: token, Origin: pl.Origin, TempDir: pl.TempDir}); err != nil {
		return notStarted(err)
	}
	if pl.needsPrivate() {
		defer removePrivate(pl.TempDir, token)
	}
	cmd, err := pl.command(token)
	if err != nil {
		return notStarted(err)
	}
	printed := newCapture(pl.Job.Format, c.files.spool())
	defer printed.close()
	pipes, err := connect(cmd, pl.Job.Stdin, printed.stdout, printed.stderr)
	if err != nil {
		return notStarted(err)
	}
	if err := start(cmd, pl, token); err != nil {
		pipes.close()
		return notStarted(err)
	}
	pipes.begin()
	tree, worker := newTree(cmd.Process, token, pl.inKeeper)
	_ = c.add(claimState{Worker: worker}) // the token finds it too

	out := watch(ctx, pl.Job.Timeout, c, tree)
	pipes.finish()
	printed.describe(&out)
	out.Confined = pl.Confined
	out.FinishedAt = now()
	return out
}

func start(cmd *exec.Cmd, pl plan, token string) error {
	// The system blames the program for a missing directory.
	if _, err := os.Stat(cmd.Dir); cmd.Dir != "" && err != nil {
		return fmt.Errorf("its directory: %w", err)
	}
	isolate(cmd, pl.Job.Hold)
	var err error
	if pl.Confined {
		err = startConfined(cmd, append(pl.Writable, privateDir(pl.TempDir, token)))
	} else {
		err = cmd.Start()
	}
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("%w; pass a long task on standard input", err)
	}
	return err
}

// watch waits for the worker to exit or be stopped, and ends its tree.
func watch(ctx context.Context, timeout time.Duration, c *claim, t *tree) Outcome {
	exited := make(chan Outcome, 1)
	go func() { exited <- exitOutcome(t.wait()) }()
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	poll := time.Tick(pollInterval)
	cancelled := Outcome{Status: Cancelled, Error: "cancelled"}

	var out Outcome
	for out.Status == "" {
		select {
		case out = <-exited:
		case <-expired:
			out = Outcome{Status: TimedOut, Error: fmt.Sprintf("timed out after %v", timeout)}
		case <-ctx.Done():
			out = cancelled
		case <-poll:
			if c.cancelRequested() {
				out = cancelled
			}
		}
	}
	// An exit before our TERM stands. One after it proves nothing: some agents
	// answer TERM with status 0.
	select {
	case out = <-exited:
	default:
	}
	if endTree(t) {
		<-t.reaped
	}
	t.release()
	return out
}

func exitOutcome(status syscall.WaitStatus, err error) Outcome {
	switch code := status.ExitStatus(); {
	case err != nil:
		return Outcome{Status: Failed, Error: "its exit status is unknown: " + err.Error()}
	case status.Signaled():
		return Outcome{Status: Failed, Error: "ended by signal: " + status.Signal().String()}
	case code != 0:
		return Outcome{Status: Failed, ExitCode: &code, Error: fmt.Sprintf("exit status %d", code)}
	default:
		return Outcome{Status: Succeeded, ExitCode: &code}
	}
}

func waitFor(worker *os.Process) (status syscall.WaitStatus, err error) {
	state, err := worker.Wait()
	if err == nil {
		status, _ = state.Sys().(syscall.WaitStatus)
	}
	return status, err
}

// endTree ends a job's processes, and says whether all are dead.
func endTree(t *tree) bool {
	if !t.alive() {
		return true
	}
	t.signal(syscall.SIGTERM)
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		time.Sleep(pause)
		waited := time.Since(began)
		if !t.alive() {
			return true
		}
		if waited > termGrace {
			t.signal(syscall.SIGKILL)
		}
		if waited > killPatience {
			return false
		}
	}
}
