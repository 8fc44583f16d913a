package cli

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/cueline-go/cueline"
)

// An watcher is who watches a driver.
type watcher struct {
	onEvent func(cueline.Event)
	warn    func(text string)
	// ask is nil if nobody is there to relay a turn.
	ask asker
	// awaitApproval waits for an approval instead of pausing.
	awaitApproval bool
}

// drive carries an order out in this process. A new run is checked before
// anything is made for it.
func (a *app) drive(ctx context.Context, o runSpec, seen watcher) (*cueline.State, error) {
	// A reader that goes away must not take the driver with it. Unlike
	// signal.Ignore, this is not passed on to the workers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	if !o.Resume {
		if err := a.checkWorkers(ctx, o.Routing); err != nil {
			return nil, err
		}
	}
	browser, release, err := browserFor(ctx, o, seen)
	if err != nil {
		return nil, err
	}
	defer release()

	notifier := newNotifier(o.Chosen.value("notify"), o.Dir, seen.warn)
	defer notifier.wait()
	relayed := seen.ask != nil && o.Chosen.value("controller") == "relay"
	opts := a.options
	opts.Browser, opts.RunID, opts.Workdir, opts.Policy, opts.Routing = browser, o.RunID, o.Workdir, o.Policy, o.Routing
	opts.Labels, opts.NewConversation, opts.AwaitApproval = o.labels(), o.NewConversation, seen.awaitApproval
	opts.OnEvent = func(e cueline.Event) {
		seen.onEvent(e)
		if e.Status != cueline.Running || e.Approval != nil && seen.awaitApproval || relayed && opensTurn(e) {
			notifier.send(e)
		}
	}

	var state *cueline.State
	switch {
	case o.Resume:
		state, err = cueline.Continue(ctx, o.RunID, opts)
	case o.Worktree:
		state, err = startInWorktree(ctx, o.Request, opts)
	default:
		state, err = cueline.Start(ctx, o.Request, opts)
	}
	notifier.sendIfUnrecorded(state, err)
	return state, err
}

// startInWorktree starts a run in a worktree, which it removes again if the run
// is refused.
func startInWorktree(ctx context.Context, request string, opts cueline.Options) (*cueline.State, error) {
	if opts.RunID == "" {
		var random [8]byte
		rand.Read(random[:])
		opts.RunID = "run_" + hex.EncodeToString(random[:])
	}
	tree, err := addWorktree(ctx, opts.Workdir, opts.RunID)
	if err != nil {
		return nil, err
	}
	opts.Workdir, opts.Labels[branchLabel] = tree.workdir, tree.branch
	state, err := cueline.Start(ctx, request, opts)
	if state == nil {
		err = errors.Join(err, tree.remove(context.WithoutCancel(ctx)))
	}
	return state, err
}

// driveHere drives a run before the person who asked for it.
func (a *app) driveHere(ctx context.Context, o runSpec) (*cueline.State, error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	var before *cueline.State
	if o.Resume {
		var err error
		if before, err = cueline.LoadState(ctx, o.RunID, a.options); err != nil {
			return nil, err
		}
	}
	screen := newProgress(a.err, a.process, before)
	defer screen.close()
	seen := watcher{onEvent: screen.show, warn: screen.warn}
	if a.interactive() {
		person := &person{app: a, screen: screen, interrupt: interrupt}
		if before != nil {
			person.pending = before.Approval
		}
		defer person.withdraw()
		seen.ask, seen.awaitApproval = person.relay, true
		seen.onEvent = func(e cueline.Event) {
			screen.show(e)
			person.onEvent(ctx, e)
		}
	}
	return a.drive(ctx, o, seen)
}

// interactive says whether there is a person to ask.
func (a *app) interactive() bool { return a.in.terminal && a.err.terminal }
