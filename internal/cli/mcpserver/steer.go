package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
)

type startInput struct {
	Request   string `json:"request" jsonschema:"What should be done, in full: the controller sees nothing of your conversation."`
	Workdir   string `json:"workdir,omitempty" jsonschema:"A folder inside the server's root. Default: the root."`
	RunID     string `json:"run_id,omitempty" jsonschema:"A name for the run, which makes this call safe to repeat. Default: a random one."`
	Relay     bool   `json:"relay,omitempty" jsonschema:"Be the controller yourself, through get_prompt and answer_prompt."`
	MaxRounds int    `json:"max_rounds,omitempty" jsonschema:"A smaller budget of rounds than the server's."`
}

func (s *server) startRun(ctx context.Context, in startInput) (status, error) {
	dir, err := s.bounds.workdir(in.Workdir)
	if err := cmp.Or(in.check(), err, s.bounds.checkRounds(in.MaxRounds)); err != nil {
		return status{}, err
	}
	runID, err := s.Start(ctx, Launch{Request: in.Request, Workdir: dir, RunID: in.RunID, Relay: in.Relay, MaxRounds: in.MaxRounds})
	if err != nil {
		return status{}, driverFailure(ctx, err)
	}
	return statusOf(s.load(ctx, runID))
}

func (in startInput) check() error {
	if strings.TrimSpace(in.Request) == "" {
		return refusal(controller.CodeRequestEmpty, "say what should be done", "the request is empty")
	}
	if err := eventlog.CheckRunID(in.RunID); err != nil && in.RunID != "" {
		return refusal(controller.CodeRunIDInvalid, "choose another, or leave it out", "%v", err)
	}
	return nil
}

func (s *server) continueRun(ctx context.Context, in runInput) (status, error) {
	run, err := s.loadToSteer(ctx, in.RunID)
	if err != nil {
		return status{}, err
	}
	if run.Approval != nil {
		return status{}, refusal(controller.CodeApprovalRequired, nextStep(run), "run %s holds a dispatch that no tool can approve", run.RunID)
	}
	run, err = s.runs.Continue(ctx, run)
	return statusOf(run, driverFailure(ctx, err))
}

func driverFailure(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return refusal(codeDriverSlow, "call list_runs to see whether one has since", "no driver took the run within %s", maxCall)
	}
	return err
}

type cancelInput struct {
	runInput
	Job    string `json:"job,omitempty" jsonschema:"The key of the one job to end. Default: the whole run."`
	Reason string `json:"reason,omitempty" jsonschema:"Why, for the record."`
}

// cancelRun widens nothing, so it reaches every run inside the root.
func (s *server) cancelRun(ctx context.Context, in cancelInput) (status, error) {
	if _, err := s.load(ctx, in.RunID); err != nil {
		return status{}, err
	}
	run, err := s.runs.Send(ctx, in.RunID, cueline.Cancel{Job: in.Job, Reason: cmp.Or(in.Reason, "cancelled by an MCP client")})
	if err != nil {
		return status{}, err
	}
	return statusOf(s.await(ctx, run, func(run *cueline.State) bool {
		job, found := run.Job(in.Job)
		return found && !job.Status.Active()
	}))
}

type noteInput struct {
	runInput
	Text string `json:"text" jsonschema:"What the controller should know."`
}

func (s *server) addNote(ctx context.Context, in noteInput) (status, error) {
	if _, err := s.loadToSteer(ctx, in.RunID); err != nil {
		return status{}, err
	}
	return statusOf(s.runs.Send(ctx, in.RunID, cueline.Note{Text: in.Text}))
}
