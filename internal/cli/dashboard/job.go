package dashboard

import (
	"fmt"
	"net/http"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/runner"
)

// A jobView is a job, with what it has printed if the log does not hold that.
type jobView struct {
	cueline.Job
	Path        string
	Took        time.Duration
	Live        tail
	CanRedirect bool
	CanUndo     bool
}

// Role says what the job is to others, if it does not simply work in the workspace.
func (j jobView) Role() string {
	switch {
	case j.Kind == controller.MergeJob:
		return ""
	case j.Kind == controller.CheckJob && j.For != "":
		return "on the copy of " + j.For
	case j.For != "":
		return "continues " + j.For
	case j.Spec.OneOf != "":
		return "rival for " + j.Spec.OneOf
	case j.Spec.Isolated:
		return "isolated"
	}
	return ""
}

func (s *Server) jobViews(state *cueline.State, ids []string, now time.Time) []jobView {
	var views []jobView
	for _, id := range ids {
		if job, ok := state.Job(id); ok {
			view := jobViewOf(state, job, now)
			if job.Status == runner.Running {
				view.Live = s.live.tail(state, job, previewBytes)
				view.Live.Text = lastLines(view.Live.Text, previewLines)
			}
			views = append(views, view)
		}
	}
	return views
}

func jobViewOf(state *cueline.State, job cueline.Job, now time.Time) jobView {
	view := jobView{Job: job, Path: "/runs/" + state.RunID}
	if start, end, started := spanOf(job, now); started {
		view.Took = end.Sub(start)
	}
	view.CanRedirect = steer.CanRedirect(state, job)
	view.CanUndo = !state.Driven && job.Changes.Total > 0 && (job.Merged || !job.Spec.IsIsolated())
	return view
}

func (s *Server) jobDetail(w http.ResponseWriter, r *http.Request) error {
	state, err := s.runs.Load(r.Context(), r.PathValue("run"))
	if err != nil {
		return err
	}
	job, ok := state.Job(r.PathValue("job"))
	if !ok {
		return refusal{http.StatusNotFound, fmt.Sprintf("the run has no job %.80q", r.PathValue("job"))}
	}
	view := jobViewOf(state, job, time.Now())
	if job.Output == "" {
		view.Live = s.live.tail(state, job, detailBytes)
	}
	return s.respond(w, http.StatusOK, "job-detail", view)
}
