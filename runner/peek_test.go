//go:build linux

package runner_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/cueline-go/cueline/runner"
)

func TestPeekDisturbsNothing(t *testing.T) {
	bothWays(t, func(b bench) {
		peeks := func(job runner.Job, want error) bool {
			_, err := b.Peek(job.ID)
			return errors.Is(err, want)
		}
		job := b.sh(`echo $PPID >supervisor; echo $$ >worker; exec sleep 300`)
		b.True(peeks(job, runner.ErrNotStarted))

		h := b.host(hostOrders{Job: job})
		worker := b.pid("worker")
		b.True(peeks(job, runner.ErrDetached))
		if h.kill(); b.keeper {
			b.True(peeks(job, runner.ErrDetached))
			b.NoErr(syscall.Kill(b.pid("supervisor"), syscall.SIGKILL))
		}
		b.await("the supervisor's end", func() bool { return peeks(job, runner.ErrLost) })
		b.True(alive(worker))
		b.lost(job)

		ended := b.sh("exit 3")
		b.run(runner.Failed, ended)
		out, err := b.Peek(ended.ID)
		b.NoErr(err)
		b.Equal(*out.ExitCode, 3)
	})
}
