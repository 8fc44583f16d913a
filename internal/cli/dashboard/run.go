package dashboard

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/runner"
)

// A runView is a run's page, with some of its rounds.
type runView struct {
	*cueline.State
	Path     string
	Standing standing
	Now      time.Time
	// Seen is the last event that the rounds tell of.
	Seen   int64
	Rounds []roundView
	// Earlier counts the rounds before these.
	Earlier  int
	Timeline timeline
}

type roundView struct {
	round
	Path    string
	Entries []entryView
}

type entryView struct {
	entry
	Jobs []jobView
}

// read loads the state after the events, so that it has every job they name.
func (s *Server) read(ctx context.Context, runID string) (*transcript, *cueline.State, error) {
	events, err := cueline.Events(ctx, runID, 0, s.config.Options)
	if err != nil {
		return nil, nil, err
	}
	talk := &transcript{}
	for _, event := range events {
		talk.add(event)
	}
	state, err := cueline.LoadState(ctx, runID, s.config.Options)
	return talk, state, err
}

func (s *Server) view(talk *transcript, state *cueline.State, rounds []round) runView {
	v := runView{State: state, Path: "/runs/" + state.RunID, Standing: standingOf(state), Now: time.Now(), Seen: talk.head}
	v.Timeline = timelineOf(state.Jobs, v.Now)
	if len(rounds) > 0 {
		v.Earlier = talk.index(rounds[0].Number)
	}
	for _, r := range rounds {
		shown := roundView{round: r, Path: v.Path}
		for _, e := range r.entries {
			shown.Entries = append(shown.Entries, entryView{e, s.jobViews(state, e.jobIDs, v.Now)})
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

// FirstFiles returns the changed files that the overview has room for.
func (v runView) FirstFiles() []controller.Change {
	return v.Changes.Files[:min(len(v.Changes.Files), 8)]
}

// ConversationURL returns the conversation's address, if that is a web page.
func (v runView) ConversationURL() string {
	if strings.HasPrefix(v.Address, "https://") {
		return v.Address
	}
	return ""
}

func (s *Server) runPage(w http.ResponseWriter, r *http.Request) error {
	talk, state, err := s.read(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	return s.respond(w, http.StatusOK, "run-page", s.view(talk, state, talk.before(math.MaxInt)))
}

func (s *Server) earlierRounds(w http.ResponseWriter, r *http.Request) error {
	before, err := number("before", r.URL.Query().Get("before"))
	if err != nil {
		return err
	}
	talk, state, err := s.read(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	return s.respond(w, http.StatusOK, "rounds", s.view(talk, state, talk.before(int(before))))
}

// eventText shows a whole prompt or reply.
func (s *Server) eventText(w http.ResponseWriter, r *http.Request) error {
	sequence, err := number("the event's sequence", r.PathValue("sequence"))
	if err != nil {
		return err
	}
	events, err := cueline.Events(r.Context(), r.PathValue("run"), sequence-1, s.config.Options)
	if err != nil {
		return err
	}
	if len(events) == 0 || events[0].Sequence != sequence {
		return refusal{http.StatusNotFound, fmt.Sprintf("the run has no event %d", sequence)}
	}
	return s.respond(w, http.StatusOK, "text", events[0].Text)
}

// A jobView is a job, with what it has printed so far if it is running.
type jobView struct {
	cueline.Job
	Path string
	Took time.Duration
	Live tail
}

func (s *Server) jobViews(state *cueline.State, ids []string, now time.Time) []jobView {
	var views []jobView
	for _, id := range ids {
		if job, ok := state.Job(id); ok {
			view := s.jobView(state, job, now, previewBytes)
			view.Live.Text = lastLines(view.Live.Text, previewLines)
			views = append(views, view)
		}
	}
	return views
}

func (s *Server) jobView(state *cueline.State, job cueline.Job, now time.Time, liveBytes int64) jobView {
	view := jobView{Job: job, Path: "/runs/" + state.RunID}
	if start, end, started := spanOf(job, now); started {
		view.Took = end.Sub(start)
	}
	if job.Status == runner.Running {
		view.Live = readTail(s.spool, job.ID, liveBytes, s.masker(state))
	}
	return view
}

func (s *Server) jobDetail(w http.ResponseWriter, r *http.Request) error {
	state, err := cueline.LoadState(r.Context(), r.PathValue("run"), s.config.Options)
	if err != nil {
		return err
	}
	job, ok := state.Job(r.PathValue("job"))
	if !ok {
		return refusal{http.StatusNotFound, fmt.Sprintf("the run has no job %.80q", r.PathValue("job"))}
	}
	return s.respond(w, http.StatusOK, "job-detail", s.jobView(state, job, time.Now(), detailBytes))
}
