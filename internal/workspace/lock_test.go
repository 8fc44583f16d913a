package workspace

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matryer/is"
)

// free reports whether another run could lock a folder within a simulated minute.
func free(t *testing.T, home, root string) (ok bool) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		lease, err := Open(Config{Root: root, Home: home, Key: "other"}).Lock(ctx)
		if ok = err == nil; ok {
			lease.Release()
		}
		is.New(t).True(ok || errors.Is(err, context.DeadlineExceeded))
	})
	return ok
}

// startWorker returns once the worker runs. It ends when its input is closed.
func (p *project) startWorker(cmd *exec.Cmd) (input *os.File) {
	r, input, err := os.Pipe()
	p.is.NoErr(err)
	defer r.Close()
	cmd.Stdin = r
	out, err := cmd.StdoutPipe()
	p.is.NoErr(err)
	p.is.NoErr(cmd.Start())
	p.t.Cleanup(func() { input.Close(); _ = cmd.Wait() })
	_, err = bufio.NewReader(out).ReadString('\n')
	p.is.NoErr(err)
	return input
}

func TestLockExcludesNestedFoldersButNotSiblings(t *testing.T) {
	p := started(t, nil)
	lease, err := Open(Config{Root: p.path("a"), Home: p.cfg.Home}).Lock(t.Context())
	p.is.NoErr(err)
	for dir, want := range map[string]bool{"a": false, "a/deep/er": false, ".": false, "b": true, "ab": true} {
		p.is.Equal(free(t, p.cfg.Home, p.path(dir)), want)
	}
	lease.Release()
	lease.Leave() // harmless
	p.is.True(free(t, p.cfg.Home, p.cfg.Root))
}

func TestLockAdmitsOneGoroutine(t *testing.T) {
	p := started(t, nil)
	var inside, overlaps atomic.Int32
	var group sync.WaitGroup
	for _, w := range []*Workspace{p.Workspace, p.Workspace, Open(p.cfg), Open(Config{Root: p.path("sub"), Home: p.cfg.Home})} {
		group.Go(func() {
			for range 20 {
				lease, err := w.Lock(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				overlaps.Add(inside.Add(1) - 1)
				_, _ = os.ReadDir(p.cfg.Root) // gives another holder time to overlap
				inside.Add(-1)
				lease.Release()
			}
		})
	}
	group.Wait()
	p.is.Equal(overlaps.Load(), int32(0))
}

func TestLockOutlivesAKilledHost(t *testing.T) {
	p := started(t, nil)
	host := p.child("host")
	input := p.startWorker(host)
	p.is.NoErr(host.Process.Kill())
	p.is.True(host.Wait() != nil)
	p.is.True(!free(t, p.cfg.Home, p.cfg.Root)) // the worker lives
	input.Close()
	lease, err := p.Lock(t.Context())
	p.is.NoErr(err)
	lease.Release()
}

func TestReleaseEndsAnInheritedLockAndLeaveDoesNot(t *testing.T) {
	for _, release := range []bool{true, false} {
		p := started(t, nil)
		lease, err := p.Lock(t.Context())
		p.is.NoErr(err)
		worker := p.child("worker")
		worker.ExtraFiles = lease.Files()
		p.startWorker(worker)
		if release {
			lease.Release()
		} else {
			lease.Leave()
		}
		p.is.Equal(free(t, p.cfg.Home, p.cfg.Root), release)
	}
}
