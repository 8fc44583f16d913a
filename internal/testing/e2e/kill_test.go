//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/internal/testing/testenv/pgtest"
	"github.com/cueline-go/cueline/runner"
)

var (
	kills = flag.Int("kills", 12, "how many runs to kill at a random moment")
	seed  = flag.Uint64("seed", 1, "the seed of those moments")
)

// counted is a job that notes each start of it, with its process id.
func counted(key string, mode envelope.Mode) envelope.JobSpec {
	task := fmt.Sprintf("echo $$ >> ../ran.%[1]s; sleep 0.03; echo result of %[1]s", key)
	if mode == envelope.Work {
		task += " | tee " + key
	}
	return job(key, mode, task)
}

// afterFirstPrompt leaves out the checks that ran for the first prompt.
func afterFirstPrompt(state *cueline.State) []cueline.Job {
	return slices.DeleteFunc(state.Jobs, func(job cueline.Job) bool { return job.Round == 0 })
}

func TestKillAtRandomMoments(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git") // or the loop below would skip for ever
	const progressLines = 31  // a whole run prints a few more
	run := append(script{
		fake.Dispatch(counted("a", envelope.Advise), counted("b", envelope.Advise), counted("c", envelope.Work)),
		fake.Dispatch(background(counted("d", envelope.Advise)), counted("e", envelope.Work)),
		fake.Wait(),
		fake.Complete("Done."),
	}.serve(t), "--check", "test -f e")

	random := rand.New(rand.NewPCG(*seed, 0))
	for killed := 0; killed < *kills && !t.Failed(); {
		lines, delay := 1+random.IntN(progressLines), time.Duration(random.IntN(30_000))*time.Microsecond
		t.Run(fmt.Sprintf("%s after line %d", delay, lines), func(t *testing.T) {
			u := newUser(t)
			d := u.start(run...)
			for range lines {
				d.progress.Scan()
			}
			time.Sleep(delay) // it picks the moment, and any moment must do
			d.end(os.Kill)

			u.Equal(u.cueline("continue", "test"), "Done.\n")
			if strings.Contains(u.cueline("log", "test"), "run continued") { // else it had ended first
				killed++
			}
			state := u.verified()
			jobs := afterFirstPrompt(state)
			u.Equal(len(jobs), 6)
			for _, job := range jobs[:5] {
				u.Equal(job.Status, runner.Succeeded)
				u.Equal(job.Output, "result of "+job.Spec.Key+"\n")
				pid, err := strconv.Atoi(strings.TrimSpace(u.read("ran." + job.Spec.Key)))
				u.NoErr(err)                                 // it ran once
				u.Equal(syscall.Kill(pid, 0), syscall.ESRCH) // and is gone
			}
			u.Equal(state.Changes.Total, 2)
		})
	}
}

func TestKillInTheMiddleOfAGate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	started, finish := u.latch("started"), u.latch("finish")
	run := script{fake.Dispatch(counted("fix", envelope.Work)), fake.Complete("Done.")}.serve(t)
	d := u.start(append(run, "--check", "sh -c 'test -f fix && cat ../started ../finish fix'")...)
	started()
	u.Equal(d.end(os.Kill), -1)
	finish() // with nobody watching
	u.True(strings.HasPrefix(u.cueline("status", "test"), "test running, but its driver has died\n"))

	u.Equal(u.cueline("continue", "test"), "Done.\n")
	jobs := afterFirstPrompt(u.verified())
	u.Equal(len(jobs), 2) // the check ran once
	u.Equal(jobs[1].Output, "released\nreleased\nresult of fix\n")
}

func TestAnotherProcessReattachesThroughPostgres(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	store := "--store=" + pgtest.Start(t)
	started, finish := u.latch("started"), u.latch("finish")
	run := script{fake.Dispatch(job("long", envelope.Work, "cat ../started ../finish | tee result")), fake.Complete("Done.")}.serve(t)
	first := u.start(append(run, store)...)
	started()
	u.Equal(first.end(os.Kill), -1)

	second := u.start("continue", "test", store)
	second.await("run continued")
	finish()
	second.await("test complete")
	u.NoErr(second.Wait())
	u.Equal(u.cueline("output", "test", "long", store), "released\nreleased\n")
	u.True(strings.HasPrefix(u.cueline("verify", "test", store), "test verified"))
	u.Equal(u.cueline("runs"), "No runs.\n") // none in the home
}
