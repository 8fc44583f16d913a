package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/runner/internal/acp"
	"github.com/cueline-go/cueline/runner/internal/agent"
)

const (
	// cancelGrace is how long a live agent has to end a cancelled turn.
	cancelGrace = 15 * time.Second
	// exitGrace is how long it then has to save its conversation and exit.
	exitGrace = 3 * time.Second
)

// A liveTurn is the exchange with a worker that speaks the Agent Client Protocol.
type liveTurn struct {
	turn      acp.Turn
	agent     *agent.Launch
	spool     *spool
	pipes     *pipes
	fromAgent *io.PipeReader

	answer, stderr, stray excerpt

	cancel context.CancelFunc
	// done is closed once result and err are set.
	done   chan struct{}
	result acp.Result
	err    error
}

func newLiveTurn(job Job, w *worker, c *claim) *liveTurn {
	l := &liveTurn{agent: &w.agent, spool: newSpool(c.files.spool()), done: make(chan struct{})}
	l.turn = acp.Turn{
		Dir: realpath.Of(w.agent.Dir), Prompt: job.Stdin, Session: job.Session, Mode: job.ACPMode, Meta: w.agent.SessionMeta,
		Rules:  acp.Rules{Workspace: job.Workspace, Writes: job.Writes, Owns: job.Owns, Hidden: w.agent.Hidden, Grants: w.agent.Grants},
		Answer: &l.answer, Progress: l.spool, Stray: &l.stray,
		BeforeCancel: w.agent.BeforeCancel,
		OnPrompt: func(session string) {
			w.agent.TurnBegins(session)
			_ = c.add(claimState{Session: session}) // it is needed only if this process dies
		},
	}
	return l
}

func (l *liveTurn) connect(w *worker) (_ *pipes, err error) {
	var stdout *io.PipeWriter
	l.fromAgent, stdout = io.Pipe()
	l.pipes, err = connect(w.cmd, stdout, &l.stderr)
	return l.pipes, err
}

func (l *liveTurn) begin() <-chan struct{} {
	var ctx context.Context
	ctx, l.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(l.done)
		l.result, l.err = l.turn.Run(ctx, l.pipes.input, l.fromAgent)
	}()
	return l.done
}

// stop cancels the turn, if it still runs, and lets the agent exit by itself.
func (l *liveTurn) stop(exited <-chan struct{}) {
	select {
	case <-exited:
		return // what it sent last is still to be read
	default:
	}
	l.cancel()
	select {
	case <-l.done:
	case <-exited:
	case <-time.After(cancelGrace):
		return
	}
	l.pipes.input.Close()
	select {
	case <-exited:
	case <-time.After(exitGrace):
	}
}

// describe lets the turn decide the outcome, unless the job was stopped. An
// agent's exit status says nothing about its turn.
func (l *liveTurn) describe(out *Outcome) {
	<-l.done
	l.cancel()
	l.answer.describe(out)
	out.Session, out.Model, out.InputTokens, out.OutputTokens = l.result.Session, l.result.Model, l.result.InputTokens, l.result.OutputTokens
	var problems []string
	switch {
	case out.Status == Cancelled, out.Status == TimedOut && out.Session != "":
		return
	case out.Status == TimedOut:
		problems = []string{out.Error + ", before the agent was ready for its task", l.lastWords()}
	case l.err == nil:
		out.Status, out.Error, out.ExitCode = Succeeded, "", nil
		return
	case errors.Is(l.err, acp.ErrSignedOut):
		out.Status, out.ExitCode, problems = Failed, nil, []string{l.err.Error(), cmp.Or(l.agent.HowToSignIn, "start it in a terminal and sign in")}
	case errors.Is(l.err, acp.ErrNotReady) || errors.Is(l.err, acp.ErrHungUp) || errors.Is(l.err, acp.ErrNotACP):
		out.Status, problems = Failed, []string{l.err.Error(), out.Error, l.lastWords()}
	default:
		out.Status, out.ExitCode, problems = Failed, nil, []string{l.err.Error()}
	}
	problems = slices.DeleteFunc(problems, func(problem string) bool { return problem == "" })
	out.Error = strings.ToValidUTF8(strings.Join(problems, "; "), "\uFFFD")
}

func (l *liveTurn) lastWords() string {
	if text := strings.TrimSpace(l.stray.lastLines(stderrTail/4) + "\n" + l.stderr.lastLines(stderrTail)); text != "" {
		return "it printed: " + text
	}
	return ""
}

func (l *liveTurn) close() { l.spool.close() }
