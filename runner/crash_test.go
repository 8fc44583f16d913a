//go:build linux

package runner_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cueline-go/cueline/runner"
)

var kills = flag.Int("kills", 40, "how many hosts TestKillAtAnyMoment kills, each way")

// A host is another process that runs one job.
type host struct {
	b      bench
	cmd    *exec.Cmd
	stdout *bufio.Reader
}

func (b bench) host(orders hostOrders) host { return b.hostFrom(os.Args[0], orders, func() {}) }

// hostFrom calls loaded between the host's start and its job's.
func (b bench) hostFrom(program string, orders hostOrders, loaded func()) host {
	cmd := exec.Command(program, "host")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	b.NoErr(err)
	stdout, err := cmd.StdoutPipe()
	b.NoErr(err)
	b.NoErr(cmd.Start())
	h := host{b, cmd, bufio.NewReader(stdout)}
	b.t.Cleanup(h.kill)
	_, err = h.stdout.ReadString('\n')
	b.NoErr(err)
	loaded()
	orders.Home, orders.Keeper = b.home, b.keeper
	b.NoErr(json.NewEncoder(stdin).Encode(orders))
	return h
}

func (h host) kill() {
	_ = h.cmd.Process.Kill()
	_ = h.cmd.Wait()
}

func (h host) report() (report hostReport) {
	h.b.NoErr(json.NewDecoder(h.stdout).Decode(&report))
	return report
}

func (b bench) reattach(want runner.Status, job runner.Job) runner.Outcome {
	b.t.Helper()
	out, err := b.Reattach(b.t.Context(), job)
	if err != nil || out.Status != want {
		b.t.Fatalf("got %s (%s), error %v; want %s", out.Status, out.Error, err, want)
	}
	return out
}

func (b bench) lost(job runner.Job) {
	b.t.Helper()
	for _, call := range []func(context.Context, runner.Job) (runner.Outcome, error){b.Reattach, b.Run} {
		if out, err := call(b.t.Context(), job); !errors.Is(err, runner.ErrLost) {
			b.t.Fatalf("got %s, error %v; want it lost", out.Status, err)
		}
	}
}

func (b bench) jobFile(job runner.Job, ext string) string {
	return filepath.Join(b.home, "jobs", job.ID+ext)
}

func TestKillAtAnyMoment(t *testing.T) {
	bothWays(t, func(b bench) {
		script := `echo . >>"$1"; setsid sleep 300 & echo $! >"$1.child"; echo result; exit 3`
		h := b.host(hostOrders{Job: b.sh(script, "trial")})
		began := time.Now()
		h.report()
		span := time.Since(began)

		random := rand.New(rand.NewPCG(1, 2))
		seen := map[string]int{}
		for i := range *kills {
			name := fmt.Sprint("starts", i)
			job := b.sh(script, name)
			h := b.host(hostOrders{Job: job})
			// Any moment must do; the early ones are the most varied.
			time.Sleep(time.Duration(random.Float64() * random.Float64() * 1.5 * float64(span)))
			h.kill()

			out, err := b.Reattach(b.t.Context(), job)
			switch {
			case errors.Is(err, runner.ErrNotStarted):
				seen["never started"]++
				b.Equal(b.read(name), "")
				out = b.run(runner.Failed, job)
			case errors.Is(err, runner.ErrLost) && !b.keeper:
				seen["lost"]++
				b.lost(job)
			default:
				seen["outcome"]++
				b.NoErr(err)
			}
			if out.Status != "" {
				b.Equal(out.Output, "result\n")
				b.Equal(*out.ExitCode, 3)
			}
			b.True(strings.Count(b.read(name), ".") <= 1) // no job runs twice
			if b.read(name+".child") != "" {
				b.True(!alive(b.pid(name + ".child")))
			}
		}
		b.t.Log(seen)
	})
}

func TestHostDiesWhileItsKeeperLoads(t *testing.T) {
	for name, stdin := range map[string]string{"whole orders": "x", "cut orders": strings.Repeat("x", 2<<20)} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, true)
			t.Setenv("TEST_KEEPER_GATE", b.path("gate"))
			job := b.sh(`echo . >>starts; wc -c`)
			job.Stdin = stdin
			h := b.host(hostOrders{Job: job})
			b.pid("gate")
			h.kill()
			t.Setenv("TEST_KEEPER_GATE", "")

			ctx, detach := context.WithCancelCause(t.Context())
			detach(runner.ErrDetached)
			_, err := b.Reattach(ctx, job)
			b.True(errors.Is(err, runner.ErrDetached)) // the keeper already holds the claim

			b.NoErr(os.Remove(b.path("gate")))
			b.Equal(b.run(runner.Succeeded, job).Output, fmt.Sprintln(len(stdin)))
			b.Equal(b.read("starts"), ".\n")
		})
	}
}

func TestKeeperEndsBeforeItsJobStarts(t *testing.T) {
	b := newBench(t, true)
	t.Setenv("TEST_KEEPER_GATE", b.path("killed"))
	wait := b.begin(t.Context(), b.sh(`echo . >starts`))
	b.NoErr(syscall.Kill(b.pid("killed"), syscall.SIGKILL))
	out, err := wait()
	b.NoErr(err)
	b.True(strings.Contains(out.Error, "its keeper ended first"))

	t.Setenv("TEST_KEEPER_GATE", b.path("cancelled"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := b.sh(`echo . >starts`)
	job.Stdin = strings.Repeat("x", 2<<20) // more than the keeper's pipe holds
	wait = b.begin(ctx, job)
	b.pid("cancelled")
	cancel()
	out, err = wait()
	b.NoErr(err)
	b.Equal(out.Status, runner.Cancelled)
	b.True(!exists(b.path("starts")))
}

func TestJobEndsWhileNobodyWatches(t *testing.T) {
	b := newBench(t, true)
	job := b.sh(`echo before; echo $PPID >keeper;` + untilReleased + `echo after; exit 3`)
	h := b.host(hostOrders{Job: job})
	keeper := b.pid("keeper")
	h.kill()
	b.release()
	b.await("the keeper's end", func() bool { return !alive(keeper) })
	asked := time.Now()
	out := b.reattach(runner.Failed, job)
	b.Equal(out.Output, "before\nafter\n")
	b.Equal(*out.ExitCode, 3)
	b.True(out.FinishedAt.Before(asked))
}

func TestTimeoutHoldsWithoutTheHost(t *testing.T) {
	b := newBench(t, true)
	job := b.job("sleep", "300")
	job.Timeout = 500 * time.Millisecond
	h := b.host(hostOrders{Job: job})
	b.await("the start", func() bool { return exists(b.jobFile(job, ".out")) })
	h.kill()
	b.reattach(runner.TimedOut, job)
}

func TestLostJobIsClearedUp(t *testing.T) {
	const script = `echo "$1" >file; setsid ` + stubborn + `echo $PPID >supervisor; echo $$ >worker; exec env -i sleep 300`
	bothWays(t, func(b bench) {
		job := b.sh(script, "")
		job.Files = []runner.File{{Arg: 4, Name: "f"}}
		h := b.host(hostOrders{Job: job, Lock: b.path("lock")})
		worker := b.pid("worker")
		b.await("the worker's record", func() bool {
			claim, _ := os.ReadFile(b.jobFile(job, ".claim"))
			return strings.Contains(string(claim), "pid")
		})
		h.kill()
		if b.keeper {
			b.NoErr(syscall.Kill(b.pid("supervisor"), syscall.SIGKILL))
			b.await("the keeper's end", func() bool { return !alive(b.pid("supervisor")) })
		}
		b.True(b.locked()) // the worker still writes
		b.lost(job)
		b.True(!alive(worker) && !alive(b.pid("child")))
		b.True(!b.locked())
		b.True(!exists(strings.TrimSpace(b.read("file"))))
	})
}

func (b bench) locked() bool {
	file, err := lockFile(b.path("lock"))
	if err == nil {
		file.Close()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

func TestKeeperHoldsTheWriterLock(t *testing.T) {
	b := newBench(t, true)
	job := b.sh(`exec 3>&-; echo $$ >worker;` + untilReleased)
	h := b.host(hostOrders{Job: job, Lock: b.path("lock")})
	b.pid("worker")
	h.kill()
	b.True(b.locked())
	b.release()
	b.reattach(runner.Succeeded, job)
	b.True(!b.locked())
}

func TestCallerKeepsItsLock(t *testing.T) {
	bothWays(t, func(b bench) {
		lock, err := lockFile(b.path("lock"))
		b.NoErr(err)
		job := b.job("true")
		job.Hold = []*os.File{lock}
		b.run(runner.Succeeded, job)
		b.True(b.locked())
		b.NoErr(lock.Close())
	})
}

func TestKeeperIsKilledUnderALiveHost(t *testing.T) {
	b := newBench(t, true)
	wait := b.begin(t.Context(), b.sh(`setsid `+stubborn+`echo $PPID >keeper; wait`))
	b.NoErr(syscall.Kill(b.pid("keeper"), syscall.SIGKILL))
	_, err := wait()
	b.True(errors.Is(err, runner.ErrLost))
	b.True(!alive(b.pid("child")))
}

func TestCancelReachesAnotherLiveHost(t *testing.T) {
	bothWays(t, func(b bench) {
		job := b.sh(`echo $$ >worker; exec sleep 300`)
		h := b.host(hostOrders{Job: job})
		worker := b.pid("worker")
		ctx, cancel := context.WithCancel(b.t.Context())
		cancel()
		out, err := b.Reattach(ctx, job)
		b.NoErr(err)
		b.Equal(out.Status, runner.Cancelled)
		b.True(!alive(worker))
		b.Equal(h.report().Outcome.Status, runner.Cancelled)
	})
}

func TestCtrlCReachesOnlyTheHost(t *testing.T) {
	bothWays(t, func(b bench) {
		h := b.host(hostOrders{Job: b.sh(`echo $$ >worker;` + untilReleased)})
		b.pid("worker")
		b.NoErr(syscall.Kill(-h.cmd.Process.Pid, syscall.SIGINT))
		b.release()
		b.Equal(h.report().Outcome.Status, runner.Succeeded)
	})
}

func TestKeeperStartsFromAReplacedBinary(t *testing.T) {
	b := newBench(t, true)
	b.NoErr(exec.Command("cp", os.Args[0], b.path("app")).Run())
	h := b.hostFrom(b.path("app"), hostOrders{Job: b.sh(`head -c 14 /proc/$PPID/cmdline`)}, func() {
		b.NoErr(os.Remove(b.path("app")))
		b.write("app", "#!/bin/false\n")
	})
	b.Equal(h.report().Outcome.Output, "cueline-keeper")
}

func TestFullDisk(t *testing.T) {
	bothWays(t, func(b bench) {
		job := b.job("cat")
		job.Stdin = strings.Repeat("x", 100_000)
		out := b.host(hostOrders{Job: job, FileLimit: 1000}).report().Outcome
		b.True(out.Status == runner.Succeeded && out.Output == job.Stdin)
		b.Equal(len(b.spooled(job)), 1000)
		later := b.reattach(runner.Succeeded, job) // although its outcome file is torn
		b.Equal(*later.ExitCode, 0)
		b.Equal(later.Output, "[cueline could not save this job's output: file too large]")

		job = b.sh(`seq 1000`)
		b.host(hostOrders{Job: job, FileLimit: 100 + uint64(len(os.TempDir())) + 50}).report()
		_, err := b.Reattach(b.t.Context(), job) // not even the claim had room
		b.True(errors.Is(err, runner.ErrLost) && strings.Contains(err.Error(), "the disk may be full"))

		job = b.sh(`: >started`)
		out = b.host(hostOrders{Job: job, FileLimit: 10}).report().Outcome
		b.True(strings.Contains(out.Error, "could not start"))
		b.True(!exists(b.path("started"))) // with no room for its claim
		b.run(runner.Succeeded, job)
		b.Equal(b.reattach(runner.Succeeded, job).Error, "")
	})
}

func TestAReusedPIDIsNotKilled(t *testing.T) {
	b := newBench(t, false)
	job, stranger := b.job("true"), b.stranger()
	b.run(runner.Succeeded, job)
	b.NoErr(os.Remove(b.jobFile(job, ".json")))
	claim, err := os.ReadFile(b.jobFile(job, ".claim"))
	b.NoErr(err)
	claim = fmt.Appendf(claim, "\n"+`{"worker":{"pid":%d,"started":1}}`, stranger)
	b.NoErr(os.WriteFile(b.jobFile(job, ".claim"), claim, 0o600))
	b.lost(job)
	b.True(alive(stranger))
}

func TestClaimEmptiedByAReboot(t *testing.T) {
	b := newBench(t, false)
	job := b.job("true")
	b.run(runner.Succeeded, job)
	job.Origin = "process:an-earlier-boot"
	b.NoErr(os.Truncate(b.jobFile(job, ".claim"), 0))
	b.reattach(runner.Succeeded, job) // an outcome is good in any boot
	b.NoErr(os.Truncate(b.jobFile(job, ".json"), 0))
	b.lost(job)
}

func TestAnotherHomeIsAnotherOrigin(t *testing.T) {
	b := newBench(t, false)
	b.Equal(b.Origin(), runner.NewProcess(b.home).Origin())
	b.True(b.Origin() != runner.NewProcess(b.dir).Origin())
}

func TestAFileOfCueLineForNodeIsNoOutcome(t *testing.T) {
	b := newBench(t, false)
	job := b.job("true")
	job.Origin = ""
	const theirs = `{"jobId":"x","execution":"foreground","status":"succeeded","startedAt":"2026-01-01T00:00:00.000Z"}`
	b.NoErr(os.MkdirAll(filepath.Join(b.home, "jobs"), 0o700))
	b.NoErr(os.WriteFile(b.jobFile(job, ".json"), []byte(theirs), 0o600))
	_, err := b.Reattach(t.Context(), job)
	b.True(errors.Is(err, runner.ErrLost))
}
