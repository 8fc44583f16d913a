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
	talk, state, err := s.read(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	out := s.openStream(w)
	return out.end(r.Context(), s.follow(r.Context(), out, talk, state, seen))
}

func (s *Server) follow(ctx context.Context, out *stream, talk *transcript, state *cueline.State, seen int64) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	events := make(chan cueline.Event, 256)
	go func(runID string, after int64) {
		for event, err := range cueline.Follow(ctx, runID, after, s.config.Options) {
			if err != nil {
				stop(err)
				return
			}
			select {
			case events <- event:
			case <-ctx.Done():
			}
		}
	}(state.RunID, talk.head)

	for {
		// A question shown ahead of its round would then move under the pointer.
		for talk.head < state.Head.Sequence {
			select {
			case event := <-events:
				talk.add(event)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		view := s.view(talk, state, talk.changedSince(seen, state))
		if err := out.update(talk.head, view.parts()...); err != nil {
			return err
		}
		if seen = talk.head; state.Status.Final() {
			return nil
		}
		if err := collect(ctx, events, talk); err != nil {
			return err
		}
		// Only an event changes a run that has no driver to lose.
		if talk.head > seen || state.Driven {
			var err error
			if state, err = cueline.LoadState(ctx, state.RunID, s.config.Options); err != nil {
				return err
			}
		}
	}
}

// collect waits for the next tick, or for a burst of events and adds them.
func collect(ctx context.Context, events <-chan cueline.Event, talk *transcript) error {
	due := time.After(tick)
	for first := true; ; first = false {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-due:
			return nil
		case event := <-events:
			if talk.add(event); first {
				due = time.After(gather)
			}
		}
	}
}

func (v runView) parts() []part {
	var parts []part
	for _, name := range []string{"run-head", "now", "timeline", "gates", "files", "facts", "changes", "receipt"} {
		parts = append(parts, part{name, name, v})
	}
	for _, round := range v.Rounds {
		parts = append(parts, part{fmt.Sprint("round-", round.Number), "round", round})
	}
	return parts
}
