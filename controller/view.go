package controller

import (
	"context"
	"iter"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
)

// An Event is an entry of the log, with what a display needs of it. It is for
// reading only. Its text may come from a controller or a worker, and so may
// hold line breaks and terminal escapes.
type Event struct {
	eventlog.Event
	RunID string `json:"run_id"`
	// Round and Status are the run's, once the event is applied.
	Round  int    `json:"round"`
	Status Status `json:"status"`
	// Summary says what happened, for a person. Its wording may change.
	Summary string `json:"summary"`

	// Text is the request, prompt, reply, faults, note or final delivery that
	// the event carries, if any.
	Text string `json:"-"`
	// Command is set when one is accepted.
	Command *envelope.Command `json:"-"`
	// Job is the job that the event registers, starts or ends, as it then is.
	Job *Job `json:"-"`
	// Approval is set when one is requested.
	Approval *Approval `json:"-"`
	// Gates is set when the event may have changed one.
	Gates []Gate `json:"-"`
}

func (r *run) view(e eventlog.Event, p payload) Event {
	view := Event{Event: e, RunID: r.RunID, Round: r.Round, Status: r.Status}
	p.describe(r, &view)
	switch e.Type {
	case EventRunCreated, EventRunResumed, EventJobStatus, EventTreeObserved:
		view.Gates = r.gates()
	}
	return view
}

// Events returns the run's events past the sequence after.
func (c Config) Events(ctx context.Context, runID string, after int64) ([]Event, error) {
	var events []Event
	if _, err := c.load(ctx, runID, max(0, after), func(e Event) { events = append(events, e) }); err != nil {
		return nil, storeFailure(runID, err)
	}
	return events, nil
}

// Follow yields the run's events past the sequence after, as they come.
func (c Config) Follow(ctx context.Context, runID string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		wanted := true
		visit := func(e Event) { wanted = wanted && (e.Sequence <= after || yield(e, nil)) }
		r, err := c.load(ctx, runID, max(0, after), visit)
		for err == nil && wanted && !r.Status.Final() {
			if err = c.Store.Wait(ctx, runID, r.Head.Sequence); err == nil {
				err = c.catchUp(ctx, r, visit)
			}
		}
		if err != nil && wanted {
			yield(Event{}, storeFailure(runID, err))
		}
	}
}
