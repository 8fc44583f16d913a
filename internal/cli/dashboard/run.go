package dashboard

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
)

// A runView is a run's page, with some of its rounds.
type runView struct {
	*cueline.State
	Path      string
	Situation situation
	Now       time.Time
	// Seen is the last event that the rounds tell of.
	Seen   int64
	Rounds []roundView
	// Earlier counts the rounds before these.
	Earlier  int
	Timeline timeline
	// Undone is what an undo has taken back.
	Undone cueline.Changes
	// NoteInPrompt says that the waiting prompt holds a note.
	NoteInPrompt bool
}

type roundView struct {
	round
	Path    string
	Entries []entryView
}

type entryView struct {
	entry
	Jobs []jobView
	// Delivery is set for a note that the controller has not replied to.
	Delivery string
}

// read loads the state after the events, so that it has every job they name.
func (s *Server) read(ctx context.Context, runID string) (*transcript, *cueline.State, error) {
	events, err := cueline.Events(ctx, runID, 0, s.runs.Options)
	if err != nil {
		return nil, nil, err
	}
	history := &transcript{active: map[string]int{}}
	for _, event := range events {
		history.add(event)
	}
	state, err := s.runs.Load(ctx, runID)
	return history, state, err
}

func (s *Server) view(history *transcript, state *cueline.State, rounds []round) runView {
	v := runView{State: state, Path: "/runs/" + state.RunID, Situation: situationOf(state), Now: time.Now(), Seen: history.head}
	v.Timeline = timelineOf(state.Jobs, v.Now)
	v.NoteInPrompt = len(state.UnseenNotes) > 0 && len(history.notes) > 0 && slices.Max(history.notes) < history.prompted
	if len(rounds) > 0 {
		v.Earlier = history.index(rounds[0].Number)
	}
	for _, r := range rounds {
		shown := roundView{round: r, Path: v.Path}
		for _, e := range r.entries {
			if state.Question != "" && r.Number == state.Round {
				e.Question = "" // it has a panel of its own
			}
			shown.Entries = append(shown.Entries, entryView{e, s.jobViews(state, e.jobIDs, v.Now), history.deliveryOf(e.Sequence, state)})
		}
		v.Rounds = append(v.Rounds, shown)
	}
	return v
}

// Spent is the time for which the run has been driven, up to now.
func (v runView) Spent() time.Duration {
	if v.Driven && v.Status == cueline.Running {
		return v.Elapsed + v.Now.Sub(v.UpdatedAt)
	}
	return v.Elapsed
}

// A fileList is as many changed files as the overview has room for.
type fileList struct {
	Title string
	Files []controller.Change
	More  int
}

// FileLists keeps apart what jobs, checks and others have changed.
func (v runView) FileLists() (lists []fileList) {
	const room = 8
	add := func(title string, files []controller.Change, unlisted int) {
		if len(files) > 0 {
			lists = append(lists, fileList{title, files[:min(len(files), room)], max(0, len(files)-room) + unlisted})
		}
	}
	var own, byChecks []controller.Change
	for _, c := range v.Changes.Files {
		if byChecksAlone(c) {
			byChecks = append(byChecks, c)
		} else {
			own = append(own, c)
		}
	}
	ownUnlisted, checksUnlisted := v.Changes.Total-len(v.Changes.Files), 0
	if v.HasOutputs() { // a long list is cut, and has checks' output last
		ownUnlisted, checksUnlisted = 0, ownUnlisted
	}
	add("Changed files", own, ownUnlisted)
	add("Written by checks", byChecks, checksUnlisted)
	add("Changed by others", v.OtherChanges.Files, v.OtherChanges.Total-len(v.OtherChanges.Files))
	return lists
}

// HasOutputs reports whether checks have written files that git does not track.
func (v runView) HasOutputs() bool {
	return slices.ContainsFunc(v.Changes.Files, func(c controller.Change) bool { return c.Output })
}

// CanUndo reports whether some change is still in place, and no driver is at work.
// Checks' output does not count after an undo, which leaves that on purpose.
func (v runView) CanUndo() bool {
	inPlace := func(c controller.Change) bool {
		return (!c.Output || v.Undone.Total == 0) && !slices.ContainsFunc(v.Undone.Files, func(undone controller.Change) bool { return undone.Path == c.Path })
	}
	return !v.Driven && v.BaseTree != "" && (slices.ContainsFunc(v.Changes.Files, inPlace) || v.Changes.Unknown != "" && v.Status.Final())
}

// HasResult reports whether the run has ended with changes to commit or apply. Those
// of a follow-up include the changes of the runs before it.
func (v runView) HasResult() bool {
	return v.Status.Final() && (v.Changes.Total > 0 || v.Parent != nil) && v.Undone.Total == 0
}

// JobsWithGitActivity returns the jobs during which branches, tags or stashes changed.
func (v runView) JobsWithGitActivity() (jobs []cueline.Job) {
	for _, job := range v.Jobs {
		if len(job.GitActivity) > 0 {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// ConversationURL returns the conversation's address, if that is a web page.
func (v runView) ConversationURL() string {
	if strings.HasPrefix(v.Address, "https://") {
		return v.Address
	}
	return ""
}

func (s *Server) runPage(w http.ResponseWriter, r *http.Request) error {
	runID := r.PathValue("run")
	if s.config.Find != nil {
		found, err := s.config.Find(r.Context(), runID)
		if err != nil {
			return err
		} else if found != runID {
			http.Redirect(w, r, s.link("/runs/"+found), http.StatusFound)
			return nil
		}
	}
	history, state, err := s.read(r.Context(), runID)
	if err != nil {
		return err
	}
	view := s.view(history, state, history.before(math.MaxInt))
	view.Undone = s.undone(r.Context(), state)
	return s.respond(w, http.StatusOK, "run-page", view)
}

func (s *Server) earlierRounds(w http.ResponseWriter, r *http.Request) error {
	before, err := number("before", r.URL.Query().Get("before"))
	if err != nil {
		return err
	}
	history, state, err := s.read(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	return s.respond(w, http.StatusOK, "rounds", s.view(history, state, history.before(int(before))))
}

// eventText shows a whole prompt, context or reply.
func (s *Server) eventText(w http.ResponseWriter, r *http.Request) error {
	sequence, err := number("the event's sequence", r.PathValue("sequence"))
	if err != nil {
		return err
	}
	events, err := cueline.Events(r.Context(), r.PathValue("run"), sequence-1, s.runs.Options)
	if err != nil {
		return err
	}
	if len(events) == 0 || events[0].Sequence != sequence {
		return refusal{http.StatusNotFound, fmt.Sprintf("the run has no event %d", sequence)}
	}
	return s.respond(w, http.StatusOK, "text", events[0].Text)
}
