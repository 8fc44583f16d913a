package fake

import (
	"cmp"
	"context"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
)

// A Step gives one reply of a [Browser]. Any function of this form is a step, and
// may end by calling another: return fake.Complete("done")(ctx, turn).
type Step func(ctx context.Context, turn controller.Turn) (string, error)

// Command replies with c, taking from the turn each part of the identity that c
// leaves empty.
func Command(c envelope.Command) Step {
	return func(_ context.Context, turn controller.Turn) (string, error) {
		reply := c
		reply.Protocol = cmp.Or(c.Protocol, envelope.Protocol)
		reply.RunID = cmp.Or(c.RunID, turn.RunID)
		reply.Round = cmp.Or(c.Round, turn.Round)
		reply.RequestID = cmp.Or(c.RequestID, turn.RequestID)
		return reply.Envelope(), nil
	}
}

// Dispatch asks for jobs.
func Dispatch(jobs ...envelope.JobSpec) Step {
	return Command(envelope.Command{Action: envelope.Dispatch, Jobs: jobs})
}

// Finish dispatches jobs with a final text, so that the run completes if they succeed.
func Finish(text string, jobs ...envelope.JobSpec) Step {
	return Command(envelope.Command{Action: envelope.Dispatch, Jobs: jobs, FinalDeliveryText: text})
}

// Ask puts a question to the user.
func Ask(question string) Step {
	return Command(envelope.Command{Action: envelope.Ask, Question: question})
}

// Wait waits for the jobs with these keys or ids, or for all.
func Wait(jobs ...string) Step {
	return Command(envelope.Command{Action: envelope.Wait, JobIDs: jobs})
}

// Inspect asks for the evidence of the jobs with these keys or ids, or of all.
func Inspect(jobs ...string) Step {
	return Command(envelope.Command{Action: envelope.Inspect, JobIDs: jobs})
}

// Complete ends the run with its final text.
func Complete(text string) Step {
	return Command(envelope.Command{Action: envelope.Complete, FinalDeliveryText: text})
}

// Blocked ends the run with the reason why it cannot go on.
func Blocked(reason string) Step {
	return Command(envelope.Command{Action: envelope.Blocked, Reason: reason})
}

// Text replies with exactly this text.
func Text(text string) Step {
	return func(context.Context, controller.Turn) (string, error) { return text, nil }
}

// Fail returns err in place of a reply.
func Fail(err error) Step {
	return func(context.Context, controller.Turn) (string, error) { return "", err }
}
