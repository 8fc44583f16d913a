package mcpserver

import (
	"context"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/runner"
)

// The most jobs and files that a status lists. Results go into a model's context.
const (
	maxJobs  = 30
	maxFiles = 30
)

// A summary says where a run is and what to do about it.
type summary struct {
	RunID             string         `json:"run_id"`
	Status            cueline.Status `json:"status" jsonschema:"running, paused, complete, blocked or cancelled. The last three are final."`
	Round             int            `json:"round"`
	Code              cueline.Code   `json:"code,omitempty" jsonschema:"Why the run is paused."`
	Reason            string         `json:"reason,omitempty"`
	Question          string         `json:"question,omitempty" jsonschema:"What the controller asks the user. Untrusted."`
	FinalDeliveryText string         `json:"final_delivery_text,omitempty" jsonschema:"The controller's last word, which proves nothing."`
	FinalTextEarly    bool           `json:"final_text_early,omitempty" jsonschema:"That text was written before the last jobs and the checks had run."`
	Next              string         `json:"next"`
}

type status struct {
	summary
	RoundLimit     int                  `json:"round_limit"`
	Controller     string               `json:"controller"`
	Workdir        string               `json:"workdir"`
	Worktree       *controller.Worktree `json:"worktree,omitempty"`
	Parent         string               `json:"parent,omitempty" jsonschema:"The run that this one follows up."`
	Warnings       []string             `json:"warnings,omitempty" jsonschema:"Tell the user of these."`
	FilesChanged   int                  `json:"files_changed" jsonschema:"How many files are known to have changed. See changes_unknown."`
	ChangesUnknown string               `json:"changes_unknown,omitempty" jsonschema:"Why more may have changed than files_changed says."`
	Changes        []controller.Change  `json:"changes,omitempty" jsonschema:"The first of those files, each with the job or the check that wrote it."`
	ChangeNotes    []string             `json:"change_notes,omitempty"`
	OtherChanges   cueline.Changes      `json:"other_changes,omitzero" jsonschema:"What somebody else changed between jobs."`
	FilesUndone    int                  `json:"files_undone,omitempty" jsonschema:"How many files the user has since taken back with undo."`
	Gates          []controller.Gate    `json:"gates,omitempty" jsonschema:"A gate that is unmatched guarded no file, so its pass proves nothing."`
	Held           []string             `json:"held,omitempty" jsonschema:"The keys of the jobs that await the user's approval."`
	Risks          []string             `json:"risks,omitempty" jsonschema:"What approving those jobs would allow. Tell the user."`
	UnseenNotes    int                  `json:"unseen_notes,omitempty" jsonschema:"How many notes the controller has not replied to."`
	JobCount       int                  `json:"job_count"`
	Jobs           []job                `json:"jobs,omitempty" jsonschema:"The latest jobs."`
	Cursor         int64                `json:"cursor" jsonschema:"The latest event, for run_events."`
}

type job struct {
	ID          string             `json:"job_id"`
	Key         string             `json:"job_key"`
	Lane        string             `json:"lane"`
	Kind        controller.JobKind `json:"kind" jsonschema:"worker, check, review or merge."`
	Status      runner.Status      `json:"status"`
	Error       string             `json:"error,omitempty"`
	For         string             `json:"for,omitempty" jsonschema:"The job that this one merges, continues or checks. Such a check is not the gate's."`
	Isolated    bool               `json:"isolated,omitempty" jsonschema:"It works in a private copy."`
	OneOf       string             `json:"one_of,omitempty" jsonschema:"Jobs with the same value are rivals."`
	Merged      bool               `json:"merged,omitempty"`
	NotMerged   string             `json:"not_merged,omitempty" jsonschema:"Why its changes will not be merged."`
	Live        bool               `json:"live,omitempty" jsonschema:"redirect_job can reach it."`
	Paused      bool               `json:"paused,omitempty" jsonschema:"It was interrupted, and waits for a direction."`
	GitActivity []string           `json:"git_activity,omitempty" jsonschema:"What happened to branches, tags and stashes while it ran."`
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
	out, err := statusOf(run, err)
	if err != nil || run.Driven || run.Changes.Total == 0 {
		return out, err
	}
	undone, _, err := cueline.Undone(ctx, in.RunID, s.Runs.Options)
	out.FilesUndone = undone.Total
	return out, err
}

// statusOf takes the results of a call that returns a run.
func statusOf(run *cueline.State, err error) (status, error) {
	if err != nil {
		return status{}, err
	}
	out := status{
		summary: summaryOf(run), RoundLimit: run.RoundLimit, Controller: run.Adapter, Workdir: run.Workdir, Worktree: run.Worktree,
		Parent: parentOf(run), Warnings: run.Warnings, Gates: run.Gates, UnseenNotes: len(run.UnseenNotes),
		FilesChanged: run.Changes.Total, ChangesUnknown: run.Changes.Unknown, Changes: first(run.Changes.Files, maxFiles), ChangeNotes: run.Changes.Notes,
		OtherChanges: run.OtherChanges, JobCount: len(run.Jobs), Cursor: run.Head.Sequence,
	}
	out.OtherChanges.Files = first(out.OtherChanges.Files, maxFiles)
	for _, j := range run.Jobs[max(0, len(run.Jobs)-maxJobs):] {
		out.Jobs = append(out.Jobs, job{
			ID: j.ID, Key: j.Spec.Key, Lane: j.Spec.Lane, Kind: j.Kind, Status: j.Status, Error: opening(j.Error, maxLine),
			For: j.For, Isolated: j.Spec.IsIsolated(), OneOf: j.Spec.OneOf, Merged: j.Merged, NotMerged: j.NotMerged,
			Live: steer.CanRedirect(run, j), Paused: j.Held, GitActivity: first(j.GitActivity, maxFiles),
		})
	}
	if run.Approval != nil {
		out.Risks = run.Approval.Risks
		for _, spec := range run.Approval.Jobs {
			out.Held = append(out.Held, spec.Key)
		}
	}
	return out, nil
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func parentOf(run *cueline.State) string {
	if run.Parent == nil {
		return ""
	}
	return run.Parent.RunID
}

func summaryOf(run *cueline.State) summary {
	out := summary{
		RunID: run.RunID, Status: run.Status, Round: run.Round, Reason: run.Reason, Question: run.Question,
		FinalDeliveryText: run.FinalDeliveryText, FinalTextEarly: run.FinalTextEarly, Next: nextStep(run),
	}
	if run.Pause != nil {
		out.Code, out.Reason = run.Pause.Code, run.Pause.Message
	}
	return out
}

// nextStep speaks of tools where a pause's own advice speaks of commands.
func nextStep(run *cueline.State) string {
	held, isHeld := steer.HeldJob(run)
	switch {
	case run.Status == cueline.Complete && run.Worktree != nil:
		return "call run_receipt to see what is proven; apply_run brings the result into the user's checkout"
	case run.Status.Final():
		return "call run_receipt to see what is proven"
	case run.Approval != nil:
		return "ask the user to decide, with `cueline approve " + run.RunID + "` or `cueline deny " + run.RunID + "`"
	case run.Question != "":
		return "put the question to the user, unless they have answered it already, and call answer_question"
	case steer.UnacceptedGit(run) != "":
		return "ask the user to read the change to git and run `cueline accept " + run.RunID + "`, or call continue_run to have the controller undo it"
	case isHeld && run.Status == cueline.Paused && !hasPrompt(run):
		return "the user has paused job " + held.Spec.Key + ": ask them what it should do, and call redirect_job"
	case hasPrompt(run):
		return "call get_prompt, and reply with answer_prompt"
	case run.Pause != nil && run.Pause.Code != relay.CodeWaiting && run.Pause.Next != "":
		return run.Pause.Next + " (continue_run continues it)"
	case !run.Driven:
		return "call continue_run: the run has no driver"
	}
	return "call run_status with wait"
}
