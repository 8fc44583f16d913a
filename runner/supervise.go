package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
)

const (
	// termGrace is the time from TERM to KILL.
	termGrace = 500 * time.Millisecond
	// killPatience is how long to wait for a process that even KILL does not
	// end: one that became another user's, or is stuck in the kernel.
	killPatience = 10 * time.Second
)

// An exchange is what passes between a supervisor and its worker: a [capture] or
// a [liveTurn].
type exchange interface {
	// connect gives the worker its streams, before it starts.
	connect(*worker) (*pipes, error)
	// begin is called once it has started. The channel, if there is one, is closed
	// when the job is over even though the worker may still run.
	begin() <-chan struct{}
	// stop comes before the worker is sent any signal, and takes a bounded time.
	stop(exited <-chan struct{})
	// describe completes the outcome, once the streams have ended.
	describe(*Outcome)
	close()
}

func newExchange(job Job, w *worker, c *claim) exchange {
	if job.ACP {
		return newLiveTurn(job, w, c)
	}
	return newCapture(job, c.files.spool())
}

// supervise runs a job whose claim is held, from its start until its last
// process is dead. It is the same in a goroutine of the host and in a keeper.
func supervise(ctx context.Context, pl plan, c *claim) Outcome {
	token := rand.Text()
	if err := c.add(claimState{Token: token, Origin: pl.Origin, TempDir: pl.TempDir}); err != nil {
		return notStarted(err)
	}
	if pl.needsPrivate() {
		defer func() { _ = disk.RemoveAll(privateDir(pl.TempDir, token)) }()
	}
	w, err := pl.prepare(context.WithoutCancel(ctx), token)
	if err != nil {
		return notStarted(err)
	}
	talk := newExchange(pl.Job, w, c)
	defer talk.close()
	pipes, err := talk.connect(w)
	if err == nil {
		if err = w.start(); err != nil {
			pipes.close()
		}
	}
	if err != nil {
		return w.finish(notStarted(err))
	}
	pipes.begin()
	tree, id := newTree(w.cmd.Process, token, pl)
	_ = c.add(claimState{Worker: id}) // the token finds it too

	out := watch(ctx, pl.Job.Timeout, c, tree, talk, w.tick)
	pipes.finish()
	talk.describe(&out)
	out.Confined, out.Sandboxed = pl.Confined, pl.Sandbox != nil
	out.FinishedAt = now()
	return w.finish(out)
}

// watch waits for the worker to exit or be stopped, and ends its tree. It calls
// tick now and then meanwhile.
func watch(ctx context.Context, timeout time.Duration, c *claim, t *tree, talk exchange, tick func()) Outcome {
	exited := make(chan Outcome, 1)
	go func() { exited <- exitOutcome(t.wait()) }()
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	poll := time.Tick(pollInterval)
	cancelled := Outcome{Status: Cancelled, Error: "cancelled"}
	over := talk.begin()

	var out Outcome
	for out.Status == "" {
		select {
		case <-over:
			talk.stop(t.reaped)
			select {
			case <-t.reaped:
				out = <-exited
			default:
				out.Status = Failed // until the exchange describes it
			}
		case out = <-exited:
		case <-expired:
			out = Outcome{Status: TimedOut, Error: fmt.Sprintf("timed out after %v", timeout)}
		case <-ctx.Done():
			out = cancelled
		case <-poll:
			tick()
			if c.cancelRequested() {
				out = cancelled
			}
		}
	}
	// An exit before we ask for one stands. One after that proves nothing: some
	// agents answer TERM with status 0.
	select {
	case out = <-exited:
	default:
		if out.Status == Cancelled || out.Status == TimedOut {
			talk.stop(t.reaped)
		}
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
