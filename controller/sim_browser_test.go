package controller_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// A simBrowser is a page or, in a forgetful scenario, a call that keeps nothing.
type simBrowser struct {
	*life
	name string
}

type simTurn struct {
	prompt string
	ready  time.Time
	// mishap befalls the turn's next Await.
	mishap mishap
}

func (b simBrowser) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: b.name, ByHand: b.ByHand}
}

func adapterError(kind error) error {
	return &controller.Error{Code: "MISHAP", Message: kind.Error(), Err: kind}
}

func (b simBrowser) Send(ctx context.Context, turn controller.Turn) (delivery controller.Delivery, err error) {
	if died := b.effect("send", func(bool) { delivery.Address, err = b.deliver(turn) }); died != nil {
		return controller.Delivery{}, died
	}
	if !b.Forgetful || b.ByHand || err != nil {
		return delivery, err
	}
	turn.Address = delivery.Address
	reply, err := b.answer(ctx, turn)
	return controller.Delivery{Address: delivery.Address, Reply: &reply}, err
}

func (b simBrowser) deliver(turn controller.Turn) (address string, err error) {
	if !b.isDurable([]string{controller.EventTurnRequested, controller.EventRepairRequested}, turn.ID) {
		b.violate("a turn was sent before it was durable")
	}
	sent := &simTurn{prompt: turn.Prompt, ready: time.Now().Add(100 * time.Millisecond)}
	if b.calls++; b.calls <= len(b.Mishaps) {
		sent.mishap = b.Mishaps[b.calls-1]
	}
	if sent.mishap == "dropped" {
		return "", adapterError(controller.ErrNotThere)
	}
	if address = turn.Address; address == "" {
		address = fmt.Sprint(b.name, "/", len(b.conversations))
		b.conversations[address] = map[string]*simTurn{}
		if !strings.Contains(turn.Prompt, "## Lanes") {
			b.violate("a new conversation got no briefing")
		}
	}
	if !strings.HasPrefix(address, b.name+"/") {
		b.violate("adapter %s was given the address %s", b.name, address)
	}
	if b.conversations[address][turn.ID] != nil && !b.Forgetful && !b.ByHand {
		b.violate("a conversation got the same turn twice")
	}
	if b.conversations[address][turn.ID] = sent; sent.mishap == "unsure" {
		return address, adapterError(errors.New("the connection broke after the click"))
	}
	return address, nil
}

func (b simBrowser) Await(ctx context.Context, turn controller.Turn) (controller.Reply, error) {
	if b.ByHand {
		return controller.Reply{}, &controller.Error{Code: "BY_HAND", Err: controller.ErrNeedsPerson}
	} else if b.Forgetful {
		return controller.Reply{}, adapterError(controller.ErrNotThere)
	}
	return b.answer(ctx, turn)
}

func (b simBrowser) answer(ctx context.Context, turn controller.Turn) (reply controller.Reply, err error) {
	b.mu.Lock()
	sent := b.conversations[turn.Address][turn.ID]
	b.mu.Unlock()
	if sent == nil {
		return reply, adapterError(controller.ErrNotThere)
	}
	select {
	case <-ctx.Done():
		return reply, ctx.Err()
	case <-time.After(time.Until(sent.ready)):
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if kind := map[mishap]error{
		"limited": controller.ErrTryLater, "person": controller.ErrNeedsPerson,
		"failed": controller.ErrReplyFailed, "full": controller.ErrConversationFull, "too long": controller.ErrPromptTooLong,
	}[sent.mishap]; kind != nil {
		if sent.mishap == "limited" || sent.mishap == "person" {
			sent.mishap = ""
		}
		return reply, adapterError(kind)
	}
	o, err := envelope.ReadObservation(sent.prompt)
	command := b.decide(o, sent.prompt)
	if b.isRefused(command.Jobs) {
		b.badReplies[turn.ID] = true
	}
	switch command.Identity = o.Identity; sent.mishap {
	case "garbled":
		b.badReplies[turn.ID] = true
		return controller.Reply{Text: "Let me think."}, err
	case "stale":
		b.badReplies[turn.ID] = true
		command.RequestID = "msg_old"
	}
	return controller.Reply{Text: command.Envelope()}, err
}

// carry answers the open turn as a person would, through a signal.
func (w *world) carry(turn *controller.OpenTurn) {
	o, _ := envelope.ReadObservation(turn.Prompt)
	command := w.decide(o, turn.Prompt)
	command.Identity, w.badReplies[turn.ID] = o.Identity, true
	if !w.signal(controller.Answer{TurnID: turn.ID, Text: command.Envelope()}) {
		w.violate("the answer was refused")
	}
}

// isRefused says whether the script asks for what the run must refuse.
func (w *world) isRefused(jobs []envelope.JobSpec) bool {
	return w.followsUnknownJob(jobs) || slices.ContainsFunc(jobs, func(j envelope.JobSpec) bool {
		return j.Mode == envelope.Work && w.Policy.Work == controller.WorkDeny || j.OneOf != "" && (len(w.Policy.Checks) == 0 || len(j.After) > 0)
	})
}

// followsUnknownJob says whether a job comes after one whose dispatch was denied or rejected.
func (w *world) followsUnknownJob(jobs []envelope.JobSpec) bool {
	unknown := func(key string) bool {
		return !slices.ContainsFunc(jobs, func(j envelope.JobSpec) bool { return j.Key == key }) &&
			!w.isDurable([]string{controller.EventJobRegistered}, fmt.Sprintf(`"job_key":%q`, key))
	}
	return slices.ContainsFunc(jobs, func(j envelope.JobSpec) bool { return slices.ContainsFunc(j.After, unknown) })
}

// decide follows the script, and then waits, fixes and completes.
func (w *world) decide(o envelope.Observation, prompt string) envelope.Command {
	active := false
	for _, j := range o.Jobs {
		w.shown[j.ID] = w.shown[j.ID] || !runner.Status(j.Status).Active()
		active = active || runner.Status(j.Status).Active()
	}
	for _, notice := range o.Notices {
		if strings.HasPrefix(notice, "Note from the user") {
			w.notesSeen[notice] = true
		}
	}
	switch {
	case slices.ContainsFunc([]string{"JOB_AFTER_INVALID", "WORK_DENIED", "JOB_ISOLATION_INVALID"}, func(code string) bool { return strings.Contains(prompt, code) }):
		return envelope.Command{Action: envelope.Wait}
	case o.Round <= len(w.Rounds):
		return w.Rounds[o.Round-1]
	case active:
		return envelope.Command{Action: envelope.Wait}
	case slices.ContainsFunc(o.Notices, func(n string) bool { return strings.HasPrefix(n, "complete was refused") }):
		fix := envelope.JobSpec{Key: fmt.Sprint("fix", o.Round), Lane: "agent", Mode: envelope.Work, Task: "succeeded 10 +fixed -guarded"}
		if w.Policy.Work == controller.WorkDeny {
			return envelope.Command{Action: envelope.Blocked, Reason: "Read-only."}
		}
		return envelope.Command{Action: envelope.Dispatch, Jobs: []envelope.JobSpec{fix}}
	}
	return envelope.Command{Action: envelope.Complete, FinalDeliveryText: "Done."}
}
