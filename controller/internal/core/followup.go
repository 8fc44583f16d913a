package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/filetree"
)

// maxSummary is how many bytes of earlier runs a follow-up's briefing tells of.
const maxSummary = 6_000

// An Origin is what a follow-up takes over from its parent run. It is copied, so
// that the follow-up's log alone is enough to continue it.
type Origin struct {
	runstate.Parent
	// Summary tells a new conversation what has happened.
	Summary string `json:"summary"`
	// Between is how the workspace changed after the parent ended.
	Between runstate.Changes `json:"between,omitzero"`
	// SameConversation says that the parent's conversation, at Address, goes on.
	// Rebrief says that the run's lanes or rules are not the ones that it knows.
	SameConversation bool   `json:"same_conversation,omitempty"`
	Address          string `json:"address,omitempty"`
	Rebrief          bool   `json:"rebrief,omitempty"`
	// Seen and ByOthers are as in the parent's fileState.
	Seen     map[string]string `json:"seen,omitempty"`
	ByOthers map[string]bool   `json:"by_others,omitempty"`
}

// CanFollowUp says why the run cannot be followed up, if it cannot.
func (r *Run) CanFollowUp() *runstate.Error {
	switch run := r.run; {
	case !run.Status.Final():
		return Failure(runstate.CodeFollowUpRefused, "add a note with `cueline say`, and continue it", "run %s is %s, and has not ended", run.RunID, run.Status)
	case run.Status == runstate.Cancelled, run.Format == 0:
		return Failure(runstate.CodeFollowUpRefused, "start a new run", "run %s was cancelled, or has recorded no workdir", run.RunID)
	}
	return nil
}

// HasConversation reports whether a driver could go on with the run's conversation.
func (r *Run) HasConversation(driver DriverInfo) bool {
	return r.run.Format > 1 && r.run.Conversation.Briefed && driver.Adapter == r.run.Adapter
}

// Conversation says after which sequence the run's conversation is in its log, and
// names the run in which it began, if that is another.
func (r *Run) Conversation() (began int64, parent string) {
	if r.run.Conversation.Inherited {
		parent = r.run.Parent.RunID
	}
	return r.run.Conversation.Began, parent
}

// FollowUpFacts is what the driver found when it set a follow-up up.
type FollowUpFacts struct {
	Setup  Setup
	Driver DriverInfo
	// Between is the changes since the parent's last checkpoint, and SinceStart
	// those since its first. Err says why they are not known.
	Between, SinceStart []filetree.Change
	Err                 error
	SameConversation    bool
}

// FollowUp returns the origin of a run that follows this one. It refuses while a
// protected file or a git hook is as this run left it, against its gates: the new
// run would take that for its starting point, and pass. A file that the new run
// does not protect is no obstacle.
func (r *Run) FollowUp(f FollowUpFacts, mask Mask) (*Origin, *runstate.Error) {
	run := r.run
	left := slices.Sorted(maps.Keys(run.unacceptedPrograms()))
	left = slices.DeleteFunc(left, func(what string) bool { return f.Setup.Start.Programs[what] != run.Files.Latest.Programs[what] })
	for _, p := range run.Facts.Patterns {
		touched := slices.Contains(run.Gate.Touched, p.Text) || run.Changes.Unknown != ""
		guarded := func(path string) bool {
			return p.Matches(path) && slices.ContainsFunc(f.Setup.Patterns, func(now filetree.Pattern) bool { return now.Matches(path) })
		}
		if touched && (f.Err != nil && len(f.Setup.Patterns) > 0 || slices.ContainsFunc(filetree.Paths(f.SinceStart), guarded)) {
			left = append(left, "the protected path "+p.Text)
		}
	}
	if len(left) > 0 {
		return nil, Failure(runstate.CodeFollowUpRefused, "undo that; to keep it, unprotect it or start a new run", "run %s has left this changed: %s", run.RunID, filetree.Names(left))
	}

	o := &Origin{Parent: runstate.Parent{RunID: run.RunID, Head: run.Head.Hash}, Between: Listed(f.Between, mask)}
	if f.Err != nil {
		o.Between.Unknown = mask.brief(f.Err.Error())
	}
	if run.Facts.Origin != nil {
		o.Summary = run.Facts.Origin.Summary + "\n"
	}
	o.Summary += fmt.Sprintf("The user asked: %.1500q. That run ended as %s: %.1500q. Files: %.1500s.", run.Request, run.Status, cmp.Or(run.FinalDeliveryText, run.Reason), run.Changes)
	o.Summary = lastBytes(o.Summary, maxSummary)
	if o.SameConversation = f.SameConversation; o.SameConversation {
		o.Address, o.Seen, o.ByOthers = run.Address, run.Files.Seen, run.Files.ByOthers
		o.Rebrief = !SameJSON(f.Driver.Usable, run.Driver.Usable) || !SameJSON(f.Setup.Policy, run.Policy) || !SameJSON(f.Setup.Routing, run.Routing)
	}
	return o, nil
}

func (o *Origin) applyTo(r *run) {
	r.Parent = &o.Parent
	if o.SameConversation {
		r.Address = o.Address
		r.Conversation.Briefed, r.Conversation.Inherited, r.Conversation.Rebrief = true, true, o.Rebrief
		maps.Copy(r.Files.Seen, o.Seen)
		maps.Copy(r.Files.ByOthers, o.ByOthers)
		r.noteOthers(o.Between)
		r.notify("The last run has ended, and its changes were made. This is a new run for the user's follow-up, which is in user_request. It has a new run_id, its rounds count from 1, and the same rules hold.")
	}
	if o.Between.Total > 0 || o.Between.Unknown != "" {
		r.notify("Since the last run ended, somebody else (usually the user) changed the workspace: %.2000s.", o.Between)
	}
}
