//go:build linux

package cueline_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/mockmodel"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

const (
	liveTask  = "Write the greeting."
	direction = "Use the v2 API."
	question  = "Which file should it go in?"
	reply     = "Put it in greeting.txt."
)

func liveJob(candidate string) envelope.JobSpec {
	return envelope.JobSpec{Key: "first", Lane: "live", Runner: candidate, Mode: envelope.Work, Task: liveTask}
}

// A liveRig runs a real agent through the bundled routing, against a mock model.
type liveRig struct {
	*rig
	model *mockmodel.Model
}

// withLiveAgent has the model make the calls, the last of which never ends. Once
// redirected it asks a question, and the controller answers that with a job like first.
func withLiveAgent(t *testing.T, agent mockmodel.LiveAgent, first envelope.JobSpec, calls ...mockmodel.Item) liveRig {
	if testing.Short() {
		t.Skip("starts the real agents")
	}
	answer := first
	answer.Key, answer.Runner, answer.Task, answer.Resume = "answer", "", reply, "first"
	byRound := func(ctx context.Context, turn cueline.Turn) (string, error) {
		if turn.Round == 1 { // or another process has played it
			return fake.Dispatch(first)(ctx, turn)
		}
		return fake.Finish("Done.", answer)(ctx, turn)
	}
	g := onDisk(t, byRound, byRound)
	g.opts.Routing = routing.Default()
	g.write("README", "a project\n")
	model := agent.Start(t, append(calls, agent.Answer(question), agent.Shell("echo hello >greeting.txt"), agent.Answer("Written."))...)
	mockmodel.SetEnviron(t, model.Env...)
	return liveRig{g, model}
}

func (g liveRig) modelWasAsked() bool { return len(g.model.Requests()) > 0 }

func waitUntil(ctx context.Context, done func() bool) {
	for !done() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// redirects interrupts the agent once it is busy, and checks that all three of its
// jobs were one conversation.
func (g liveRig) redirects(drive func() (*cueline.State, error), busy func() bool) *cueline.State {
	ctx, cancel := context.WithCancel(g.t.Context())
	signalled := make(chan error, 1)
	go func() {
		waitUntil(ctx, busy)
		_, err := g.signal(cueline.Interrupt{Job: "first", Direction: direction})
		signalled <- err
	}()
	state, err := drive()
	cancel()
	signalErr := <-signalled
	g.True(state != nil)
	var story []string
	for _, job := range state.Jobs {
		if job.Spec.Lane == "live" {
			story = append(story, fmt.Sprint(job.Status, " ", job.Session == state.Jobs[0].Session, " ", job.Output))
			if job.Status == runner.Failed {
				g.t.Errorf("job %s: %s", job.Spec.Key, job.Error)
			}
		}
	}
	g.NoErr(errors.Join(err, signalErr))
	g.Equal(story, []string{"cancelled true ", "succeeded true " + question, "succeeded true Written."})
	g.completes(state, err)
	g.Equal(g.read("greeting.txt"), "hello\n")
	g.holds(g.browser.Turns()[len(g.browser.Turns())-1].Prompt, question)
	requests := g.model.Requests()
	for _, said := range []string{liveTask, direction, question, reply} {
		if !strings.Contains(requests[len(requests)-1], said) {
			g.t.Errorf("the agent forgot %q", said)
		}
	}
	return state
}

// The interruption comes before the model has said anything, and the copy is
// deleted and made again between the jobs.
func TestARealAgentInACopyIsRedirectedAndAnswered(t *testing.T) {
	for _, agent := range mockmodel.LiveAgents() {
		t.Run(agent.Candidate, func(t *testing.T) {
			first := liveJob(agent.Candidate)
			first.Isolated = true
			g := withLiveAgent(t, agent, first, mockmodel.Silence)
			g.True(g.job(g.redirects(g.start, g.modelWasAsked), "answer").Merged)
		})
	}
}

func TestARealAgentWorksOnWhenItsHostIsKilled(t *testing.T) {
	if args := flag.Args(); len(args) == 3 { // this process is the host
		cueline.Keeper()
		_, err := cueline.Start(t.Context(), "Greet.", cueline.Options{Home: args[0], Workdir: args[1], RunID: "test", Browser: fake.NewBrowser(fake.Dispatch(liveJob(args[2])))})
		t.Fatal("the run ended before its host was killed: ", err)
	}
	for _, agent := range mockmodel.LiveAgents() {
		t.Run(agent.Candidate, func(t *testing.T) {
			release := filepath.Join(t.TempDir(), "release")
			g := withLiveAgent(t, agent, liveJob(agent.Candidate),
				agent.Shell("while [ ! -e "+release+" ] && [ -d "+filepath.Dir(release)+" ]; do sleep 0.05; done"), agent.Write("alone.txt"),
				agent.Shell("touch busy; sleep 300"))
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			host := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestARealAgentWorksOnWhenItsHostIsKilled$", g.opts.Home, g.opts.Workdir, agent.Candidate)
			host.Stdout = os.Stderr
			g.NoErr(host.Start())
			t.Cleanup(func() {
				_, _ = cueline.Signal(context.Background(), "test", cueline.Cancel{}, cueline.Options{Home: g.opts.Home})
			})
			waitUntil(ctx, g.modelWasAsked)
			g.NoErr(host.Process.Kill())
			_ = host.Wait()

			g.NoErr(os.WriteFile(release, nil, 0o600))
			waitUntil(ctx, func() bool { return g.read("busy") != "absent" })
			g.Equal(g.read("alone.txt"), "edited\n") // with nobody but the keeper to permit it
			// An earlier signal would stop the job itself, and hold the run's lock meanwhile.
			var continued atomic.Bool
			g.on("run continued", func(cueline.Event) { continued.Store(true) })
			state := g.redirects(g.resume, continued.Load)
			g.holds(g.job(state, "first").Changes.String(), "alone.txt")
		})
	}
}

func TestLiveAgentsThatAreNotInstalledAreNotInTheBriefing(t *testing.T) {
	g := onDisk(t, fake.Complete("Nothing to do."))
	g.opts.Routing = routing.Default()
	git, err := exec.LookPath("git")
	g.NoErr(err)
	bin := t.TempDir()
	g.NoErr(os.Symlink(git, filepath.Join(bin, "git")))
	mockmodel.SetEnviron(t, "HOME="+t.TempDir(), "PATH="+bin)
	g.completes(g.start())
	g.True(!strings.Contains(g.prompt(1), "resume") && !strings.Contains(g.prompt(1), "-live"))
}

func TestARunOfFormat1TakesTheBundledRoutingWithoutLiveAgents(t *testing.T) {
	g := onDisk(t, fake.Complete("Carried on.")).withHome("format1")
	mockmodel.SetEnviron(t, "HOME="+t.TempDir(), "PATH=/usr/bin:/bin")
	opts := cueline.Options{Home: g.opts.Home, Browser: g.browser, Routing: routing.Default()}
	state := g.completes(cueline.Continue(t.Context(), "crashed", opts))
	g.Equal(len(state.Routing.Lanes["live"].Candidates), 0)
	g.True(len(state.Routing.Lanes["claude"].Candidates) > 0 && len(opts.Routing.Lanes["live"].Candidates) > 0)
}
