package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/view"
)

// A watcher is told what a driver does.
type watcher struct {
	onEvent func(cueline.Event)
	warn    func(text string)
	// ask is nil if nobody is there to relay a turn.
	ask asker
	// awaitApproval waits for an approval instead of pausing.
	awaitApproval bool
}

// An outcome is how a command that drives a run has ended. Any field may be nil.
type outcome struct {
	state *cueline.State
	// commit is set if --commit has made one.
	commit *cueline.Committed
	err    error
}

// drive runs a spec in this process. A new run is checked before anything is made for it.
func (a *app) drive(ctx context.Context, o runSpec, seen watcher) (end outcome) {
	// A reader that goes away must not take the driver with it. Unlike
	// signal.Ignore, this is not passed on to the workers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	if !o.Resume {
		if end.err = o.check(); end.err == nil && o.Routing != nil {
			end.err = a.checkWorkers(ctx, o.Routing)
		}
		if end.err != nil {
			return end
		}
	}
	browser, release, err := browserFor(ctx, o, seen)
	if err != nil {
		return outcome{err: err}
	}
	defer release()

	notifier := newNotifier(o.Chosen.Value("notify"), o.Dir, seen.warn)
	defer notifier.wait()
	relayed := seen.ask != nil && o.controller() == "relay"
	var completed *cueline.Event
	opts := o.options(a.options)
	opts.Browser, opts.AwaitApproval = browser, seen.awaitApproval
	opts.OnEvent = func(e cueline.Event) {
		seen.onEvent(e)
		switch {
		case e.Status == cueline.Complete:
			completed = &e // the --notify program should find the commit
		case e.Status != cueline.Running, e.Approval != nil && seen.awaitApproval, relayed && view.OpensTurn(e):
			notifier.send(e)
		}
	}

	switch {
	case o.Resume:
		end.state, end.err = cueline.Continue(ctx, o.RunID, opts)
	case o.Parent != "":
		end.state, end.err = cueline.FollowUp(ctx, o.Parent, o.Request, opts)
	default:
		end.state, end.err = cueline.Start(ctx, o.Request, opts)
	}
	notifier.sendIfUnrecorded(end.state, end.err)
	if o.Commit && end.err == nil {
		end = a.commitIfComplete(ctx, end.state)
	}
	if completed != nil {
		notifier.send(*completed)
	}
	return end
}

// commitIfComplete does what --commit asks. A run that changed nothing needs no commit.
func (a *app) commitIfComplete(ctx context.Context, run *cueline.State) outcome {
	if run.Status != cueline.Complete || run.Parent == nil && run.Changes.Unknown == "" && len(view.SourceChanges(run.Changes)) == 0 {
		return outcome{state: run}
	}
	commit, err := cueline.Commit(ctx, run.RunID, cueline.CommitOptions{}, a.options)
	if err != nil {
		return outcome{state: run, err: err}
	}
	return outcome{state: run, commit: &commit}
}

// driveHere drives a run while the person watches. At a terminal it puts the
// controller's questions to them, and goes on with their answers.
func (a *app) driveHere(ctx context.Context, o runSpec) outcome {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	var before *cueline.State
	var notes, warnings []string
	if o.Resume {
		var err error
		if before, err = cueline.LoadState(ctx, o.RunID, a.options); err != nil {
			return outcome{err: err}
		}
	} else {
		notes, warnings = a.startNotices(ctx, o)
	}
	screen := view.NewProgress(a.err, a.process, before, view.Notices(a.err, notes, warnings))
	defer screen.Close()
	if o.Worktree != nil && len(o.Worktree.Setup) > 0 {
		screen.Doing("making the worktree, and running " + argv.Join(o.Worktree.Setup))
	}
	if !a.interactive() {
		return a.drive(ctx, o, watcher{onEvent: screen.Show, warn: screen.Warn})
	}

	person := &person{app: a, screen: screen, interrupt: interrupt}
	if before != nil {
		person.pending = before.Approval
		if before.Turn != nil {
			person.openTurn = before.Turn.ID
		}
	}
	defer person.withdraw()
	seen := watcher{warn: screen.Warn, ask: person.relay, awaitApproval: true, onEvent: func(e cueline.Event) {
		screen.Show(e)
		person.onEvent(ctx, e)
	}}
	end := a.drive(ctx, o, seen)
	for end.state != nil && end.err != nil && coded(end.err).Code == controller.CodeQuestion && person.answer(ctx, end.state) {
		asked := end.state
		if end = a.drive(ctx, o.resumed(asked.RunID), seen); end.err != nil && coded(end.err).Code == controller.CodeRunLocked {
			end = a.watch(ctx, asked, screen) // whoever answered elsewhere also continued it
		}
	}
	return end
}

// watch shows what another driver does with a run, until that stops.
func (a *app) watch(ctx context.Context, run *cueline.State, screen *view.Progress) outcome {
	resumed := false
	for e, err := range cueline.Follow(ctx, run.RunID, run.Head.Sequence, a.options) {
		if resumed = resumed || e.Status == cueline.Running; err != nil || resumed && e.Status != cueline.Running {
			break
		}
		screen.Show(e)
	}
	state, err := cueline.LoadState(context.WithoutCancel(ctx), run.RunID, a.options)
	if err == nil && state.Status == cueline.Running {
		err = failure(controller.CodeRunLocked, "follow it with `"+a.commandOn("log -f", run.RunID)+"`", "run %s goes on in another process", run.RunID)
	}
	return outcome{state: state, err: err}
}

// interactive says whether there is a person to ask.
func (a *app) interactive() bool { return a.in.IsTerminal && a.err.IsTerminal }
