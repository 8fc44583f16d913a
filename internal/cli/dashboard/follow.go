package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/cueline-go/cueline"
)

// gather is how long events are collected for one update.
const gather = 50 * time.Millisecond

// streamRun keeps a run's page current, from the event that it last saw.
func (s *Server) streamRun(w http.ResponseWriter, r *http.Request) error {
	seen, err := number("the last event's id", cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	if err != nil {
		return err
	}
	history, state, err := s.read(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	out := s.openStream(w)
	return out.end(r.Context(), s.follow(r.Context(), out, history, state, seen))
}

func (s *Server) follow(ctx context.Context, out *stream, history *transcript, state *cueline.State, seen int64) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	events := make(chan cueline.Event, 256)
	go func(runID string, after int64) {
		for event, err := range cueline.Follow(ctx, runID, after, s.runs.Options) {
			if err != nil {
				stop(err)
				return
			}
			select {
			case events <- event:
			case <-ctx.Done():
			}
		}
	}(state.RunID, history.head)

	undone := s.undone(ctx, state)
	for {
		// A question shown ahead of its round would then move under the pointer.
		for history.head < state.Head.Sequence {
			select {
			case event := <-events:
				history.add(event)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		view := s.view(history, state, history.changedSince(seen))
		view.Undone = undone
		if err := out.update(history.head, view.parts()...); err != nil {
			return err
		}
		if seen = history.head; state.Status.Final() {
			return nil
		}
		if err := collect(ctx, events, history); err != nil {
			return err
		}
		// Without an event, all that can happen is that a driver or a job ends.
		if history.head > seen || state.Driven || len(history.active) > 0 {
			var err error
			if state, err = s.runs.Load(ctx, state.RunID); err != nil {
				return err
			}
			undone = s.undone(ctx, state)
		}
	}
}

// collect waits for the next tick, or for a burst of events and adds them.
func collect(ctx context.Context, events <-chan cueline.Event, history *transcript) error {
	due := time.After(tick)
	for first := true; ; first = false {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-due:
			return nil
		case event := <-events:
			if history.add(event); first {
				due = time.After(gather)
			}
		}
	}
}

func (v runView) parts() []part {
	var parts []part
	for _, name := range []string{
		"run-head", "now", "note", "warnings", "timeline", "gates", "files", "git-activity", "facts", "chain-slot",
		"changes", "receipt", "commit",
	} {
		parts = append(parts, part{name, name, v})
	}
	for _, round := range v.Rounds {
		parts = append(parts, part{fmt.Sprint("round-", round.Number), "round", round})
	}
	return parts
}
