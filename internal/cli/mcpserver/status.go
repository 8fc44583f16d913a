package mcpserver

import (
	"context"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/runner"
)

// maxJobs is how many jobs a status lists. Results go into a model's context.
const maxJobs = 30

// A standing says where a run is and what to do about it.
type standing struct {
	RunID             string         `json:"run_id"`
	Status            cueline.Status `json:"status" jsonschema:"running, paused, complete, blocked or cancelled. The last three are final."`
	Round             int            `json:"round"`
	Code              cueline.Code   `json:"code,omitempty" jsonschema:"Why the run is paused."`
	Reason            string         `json:"reason,omitempty"`
	FinalDeliveryText string         `json:"final_delivery_text,omitempty" jsonschema:"The controller's last word, which proves nothing."`
	Next              string         `json:"next"`
}

type status struct {
	standing
	RoundLimit   int               `json:"round_limit"`
	Controller   string            `json:"controller"`
	Workdir      string            `json:"workdir"`
	FilesChanged int               `json:"files_changed"`
	Gates        []controller.Gate `json:"gates,omitempty"`
	Held         []string          `json:"held,omitempty" jsonschema:"The keys of the jobs that await the user's approval."`
	JobCount     int               `json:"job_count"`
	Jobs         []job             `json:"jobs,omitempty" jsonschema:"The latest jobs."`
	Cursor       int64             `json:"cursor" jsonschema:"The latest event, for run_events."`
}

type job struct {
	ID     string        `json:"job_id"`
	Key    string        `json:"job_key"`
	Lane   string        `json:"lane"`
	Status runner.Status `json:"status"`
	Error  string        `json:"error,omitempty"`
}

type statusInput struct {
	runInput
	Wait bool `json:"wait,omitempty" jsonschema:"Wait up to 20 seconds for the run to stop, or to have a prompt for you."`
}

func (s *server) runStatus(ctx context.Context, in statusInput) (status, error) {
	run, err := s.load(ctx, in.RunID)
	if err == nil && in.Wait {
		run, err = s.await(ctx, run, hasPrompt)
	}
	return statusOf(run, err)
}

// statusOf takes the results of a call that returns a run.
func statusOf(run *cueline.State, err error) (status, error) {
	if err != nil {
		return status{}, err
	}
	out := status{
		standing: standingOf(run), RoundLimit: run.RoundLimit, Controller: run.Adapter, Workdir: run.Workdir,
		FilesChanged: run.Changes.Total, Gates: run.Gates, JobCount: len(run.Jobs), Cursor: run.Head.Sequence,
	}
	for _, j := range run.Jobs[max(0, len(run.Jobs)-maxJobs):] {
		out.Jobs = append(out.Jobs, job{ID: j.ID, Key: j.Spec.Key, Lane: j.Spec.Lane, Status: j.Status, Error: opening(j.Error, maxLine)})
	}
	if run.Approval != nil {
		for _, spec := range run.Approval.Jobs {
			out.Held = append(out.Held, spec.Key)
		}
	}
	return out, nil
}

func standingOf(run *cueline.State) standing {
	out := standing{RunID: run.RunID, Status: run.Status, Round: run.Round, Reason: run.Reason, FinalDeliveryText: run.FinalDeliveryText, Next: nextStep(run)}
	if run.Pause != nil {
		out.Code, out.Reason = run.Pause.Code, run.Pause.Message
	}
	return out
}

// nextStep speaks of tools where a pause's own advice speaks of commands.
func nextStep(run *cueline.State) string {
	switch {
	case run.Status.Final():
		return "call run_receipt to see what is proven"
	case run.Approval != nil:
		return "ask the user to decide, with `cueline approve " + run.RunID + "` or `cueline deny " + run.RunID + "`"
	case hasPrompt(run):
		return "call get_prompt, and reply with answer_prompt"
	case run.Pause != nil && run.Pause.Code != relay.CodeWaiting && run.Pause.Next != "":
		return run.Pause.Next + " (continue_run continues it)"
	case !run.Driven:
		return "call continue_run: the run has no driver"
	}
	return "call run_status with wait"
}
