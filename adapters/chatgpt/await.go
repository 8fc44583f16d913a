package chatgpt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cueline-go/cueline/controller"
)

// maxReconnects bounds one call's reloads of a page that lost its connection.
const maxReconnects = 5

// Await returns the reply that follows the turn's own prompt, once the page
// marks it as finished and it has stopped changing. It waits for as long as
// the page shows activity, and presses nothing but that reply's Copy button.
func (b *Browser) Await(ctx context.Context, turn controller.Turn) (controller.Reply, error) {
	if turn.Address == "" {
		return controller.Reply{}, notSent("the turn has no conversation yet")
	}
	place, err := b.placeOf(turn)
	if err != nil {
		return controller.Reply{}, err
	}
	w := &waiter{visit: visit{place: place, turn: turn}}
	if err := b.visit(ctx, &w.visit, w.await); err != nil {
		return controller.Reply{}, err
	}
	return *w.reply, nil
}

// A waiter is a visit that waits for a reply.
type waiter struct {
	visit
	reply      *controller.Reply
	reconnects int
	// idleDigest is the page as it was when it was last reloaded for being idle.
	idleDigest string
}

func (w *waiter) await(ctx context.Context) error {
	err := w.open(ctx)
	w.options.Logger.DebugContext(ctx, "waiting for the reply", "run", w.turn.RunID, "turn", w.turn.ID)
	for err == nil && w.reply == nil {
		if err = w.checkPlace(ctx); err == nil {
			err = w.step(ctx)
		}
	}
	return err
}

// step does the one thing that the page, as it now is, calls for.
func (w *waiter) step(ctx context.Context) error {
	switch {
	case w.Unseen:
		return w.Reveal(ctx, w.reactionTime())
	case w.Turn == nil:
		return w.seek(ctx)
	case cmp.Or(w.Turn.Notices.Interrupted, w.Notices.Interrupted) != "" && (w.Generating || !w.Turn.Done):
		return w.reconnect(ctx)
	case w.Generating, !w.Turn.Done && w.replyError() == nil:
		return w.wait(ctx)
	}
	if still, err := w.Still(ctx, w.options.Settle); !still {
		return err
	}
	if err := w.replyError(); err != nil {
		return err
	}
	return w.read(ctx)
}

// replyError returns the error for a turn whose reply is not to be had or used.
func (v *visit) replyError() error {
	n := v.Turn.Notices
	if v.Turn.Done {
		n.Full, n.RateLimit = "", "" // After a whole reply, these concern the next prompt.
	} else if !v.Turn.Working {
		n.Full, n.TooLong = cmp.Or(n.Full, v.Notices.Full), cmp.Or(n.TooLong, v.Notices.TooLong)
		n.RateLimit, n.Failed = cmp.Or(n.RateLimit, v.Notices.RateLimit), cmp.Or(n.Failed, v.Notices.Failed)
	}
	switch {
	case refusal(n) != nil:
		return refusal(n)
	case v.Turn.Choice:
		return needsPerson(CodeChoiceRequired, "the site asks which of two replies you prefer", "choose one at "+v.place.String()+", then continue the run")
	case n.Failed != "" && (!v.Turn.Done || n.Failed != v.Turn.Notices.Full):
		return replyFailed(fmt.Sprintf("the reply failed: the site says %q", n.Failed))
	case cmp.Or(n.CutOff, v.Notices.CutOff) != "":
		return replyFailed("the reply was cut off before its end; give a shorter one")
	case v.Turn.Followed && !v.Turn.Done && !v.Turn.Working && !v.Unseen:
		return replyFailed("a later message was sent before the reply was finished")
	}
	return nil
}

// wait waits for a change. A page that stands still for long is reloaded, since
// a dead stream looks just like long thinking.
func (w *waiter) wait(ctx context.Context) error {
	if deadline := w.Changed.Add(w.options.IdleTimeout); time.Now().Before(deadline) {
		return w.Wait(ctx, deadline)
	}
	active := w.Generating || w.Turn.Working
	before := w.Digest
	w.options.Logger.InfoContext(ctx, "reloading a page that stands still", "run", w.turn.RunID)
	if err := w.reload(ctx); err != nil || active {
		return err
	}
	still, err := w.Still(ctx, w.options.Settle)
	if still && w.Turn != nil && !w.Generating && !w.Turn.Working && !w.Turn.Done && w.replyError() == nil || before == w.idleDigest {
		return cmp.Or(err, needsPerson(CodeResponseTimeout,
			fmt.Sprintf("the page showed neither activity nor a finished reply for %v", w.options.IdleTimeout),
			"regenerate the reply or send any message at "+w.place.String()+", then continue the run"))
	}
	w.idleDigest = before
	return err
}

func (w *waiter) reconnect(ctx context.Context) error {
	if w.reconnects == maxReconnects {
		return unavailable("the page keeps losing its connection")
	}
	digest := w.Digest
	stuck, err := w.Holds(ctx, 2*w.options.Settle<<w.reconnects, func() bool { return w.Digest == digest })
	if !stuck {
		return err
	}
	w.reconnects++
	w.options.Logger.InfoContext(ctx, "reloading a page that lost its connection", "run", w.turn.RunID)
	return w.reload(ctx)
}

// seek looks for a turn that the page does not show. Only a history that was
// loaded after the turn had time to arrive, and is at rest, proves it absent.
func (w *waiter) seek(ctx context.Context) error {
	window := w.options.SendTimeout / 4 // Whoever sent it did so before this tab knew.
	if w.tab.sentID == w.turn.ID {
		window = w.options.SendTimeout - time.Since(w.tab.sentAt)
	}
	found := func() bool { return w.Turn != nil || w.Unseen }
	if met, err := w.until(ctx, window, found); met || err != nil {
		return err
	}
	if err := w.reload(ctx); err != nil {
		return err
	}
	for still := false; !still; {
		idle, err := w.until(ctx, w.options.IdleTimeout, func() bool { return found() || !w.Generating })
		if !idle || found() || !w.HasHistory {
			return err
		}
		if still, err = w.Still(ctx, 2*w.options.Settle); err != nil {
			return err
		}
	}
	return notSent("the conversation does not hold the prompt")
}

func (w *waiter) read(ctx context.Context) error {
	slug := w.Turn.Slug
	if want := w.options.Model; want != "" && parseModel(want).contradicts(slug) {
		return needsPerson(CodeModelMismatch, fmt.Sprintf("the model %q was selected, but %q replied", want, slug),
			"regenerate the reply with the right model at "+w.place.String()+" and continue, or continue without naming a model to accept it")
	}
	reply, err := w.Read(ctx)
	if reply == nil || err != nil {
		return errors.Join(err, w.Look(ctx))
	}
	text, exact := reply.Markdown()
	if !exact {
		return failure(controller.ErrReplyFailed, CodeReplyUnreadable,
			"the page altered or hid part of the reply; write the command and all its blocks inside one code fence of four or more backticks, with the JSON on one line",
			"continue the run to ask again")
	}
	w.reply = &controller.Reply{Text: text, ModelRequested: w.options.Model, ModelConfirmed: slug}
	if w.tab.sentID == w.turn.ID {
		w.reply.ModelRequested = cmp.Or(w.tab.sentModel, w.options.Model)
	}
	return nil
}
