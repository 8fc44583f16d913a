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
	dir, err := s.bounds.folder(in.Workdir)
	if err := cmp.Or(checkNewRun(in.Request, in.RunID), err, s.bounds.checkRounds(in.MaxRounds)); err != nil {
		return status{}, err
	}
	policy, err := s.bounds.policyIn(dir)
	if err != nil {
		return status{}, err
	}
	policy.MaxRounds = cmp.Or(in.MaxRounds, policy.MaxRounds)
	runID, err := s.Start(ctx, Launch{Request: in.Request, Workdir: dir, RunID: in.RunID, Relay: in.Relay, Policy: policy})
	if err != nil {
		return status{}, driverFailure(ctx, err)
	}
	return statusOf(s.load(ctx, runID))
}

func checkNewRun(request, runID string) error {
	if strings.TrimSpace(request) == "" {
		return refusal(controller.CodeRequestEmpty, "say what should be done", "the request is empty")
	}
	if err := eventlog.CheckRunID(runID); err != nil && runID != "" {
		return refusal(controller.CodeRunIDInvalid, "choose another, or leave it out", "%v", err)
	}
	return nil
}

type followUpInput struct {
	runInput
	Request  string `json:"request" jsonschema:"What more should be done."`
	NewRunID string `json:"new_run_id,omitempty" jsonschema:"A name for the new run, which makes this call safe to repeat. Default: a random one."`
}

func (s *server) followUp(ctx context.Context, in followUpInput) (status, error) {
	_, err := s.loadToSteer(ctx, in.RunID)
	if err := cmp.Or(err, checkNewRun(in.Request, in.NewRunID)); err != nil {
		return status{}, err
	}
	if in.NewRunID == in.RunID { // the library would take that for no name at all
		return status{}, refusal(controller.CodeRunExists, "choose another id", "the run %q exists already", in.RunID)
	}
	runID, err := s.FollowUp(ctx, in.RunID, in.Request, in.NewRunID)
	if err != nil {
		return status{}, driverFailure(ctx, err)
	}
	return statusOf(s.load(ctx, runID))
}

func (s *server) continueRun(ctx context.Context, in runInput) (status, error) {
	run, err := s.loadToSteer(ctx, in.RunID)
	if err != nil {
		return status{}, err
	}
	if run.Approval != nil {
		return status{}, refusal(controller.CodeApprovalRequired, nextStep(run), "run %s holds a dispatch that no tool can approve", run.RunID)
	}
	run, err = s.Runs.Continue(ctx, run)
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
	run, err := s.Runs.Send(ctx, in.RunID, cueline.Cancel{Job: in.Job, Reason: cmp.Or(in.Reason, "cancelled by an MCP client")})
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
	return statusOf(s.Runs.Send(ctx, in.RunID, cueline.Note{Text: in.Text}))
}

type questionInput struct {
	runInput
	Text  string `json:"text" jsonschema:"The answer."`
	Round int    `json:"round,omitempty" jsonschema:"The round in which the question was asked, so that a repeated call never answers a later one."`
}

func (s *server) answerQuestion(ctx context.Context, in questionInput) (status, error) {
	if _, err := s.loadToSteer(ctx, in.RunID); err != nil {
		return status{}, err
	}
	run, err := s.Runs.AnswerQuestion(ctx, in.RunID, in.Round, in.Text)
	return statusOf(run, driverFailure(ctx, err))
}

type redirectInput struct {
	runInput
	Job  string `json:"job" jsonschema:"The key of a job that run_status marks as live."`
	Text string `json:"text" jsonschema:"What the agent should do instead."`
}

func (s *server) redirectJob(ctx context.Context, in redirectInput) (status, error) {
	if _, err := s.loadToSteer(ctx, in.RunID); err != nil {
		return status{}, err
	}
	if strings.TrimSpace(in.Text) == "" {
		return status{}, refusal(controller.CodeInputInvalid, "say what the agent should do, or end the job with cancel_run", "the direction is empty")
	}
	run, err := s.Runs.Unblock(ctx, in.RunID, cueline.Interrupt{Job: in.Job, Direction: in.Text})
	return statusOf(run, driverFailure(ctx, err))
}
