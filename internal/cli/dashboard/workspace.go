package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
)

// A report says what an action did to the user's files or repository. No event
// records that, so it is the action's own response.
type report struct {
	Path    string
	Changes cueline.Changes
	Commit  cueline.Committed
	// LeftOutputs says that an undo has left the files that checks wrote.
	LeftOutputs bool
}

// reporting serves a form whose report the named template shows.
func (s *Server) reporting(template string, do func(ctx context.Context, runID string, form url.Values) (report, error)) http.Handler {
	return postedForm(maxForm, func(ctx context.Context, w http.ResponseWriter, runID string, form url.Values) error {
		done, err := do(ctx, runID, form)
		if err != nil {
			return err
		}
		done.Path = "/runs/" + runID
		return s.respond(w, http.StatusOK, template, done)
	})
}

func (s *Server) commit(ctx context.Context, runID string, form url.Values) (report, error) {
	how := cueline.CommitOptions{Branch: strings.TrimSpace(form.Get("branch")), Message: form.Get("message"), Outputs: form.Has("outputs")}
	commit, err := cueline.Commit(ctx, runID, how, s.runs.Options)
	return report{Changes: commit.Changes, Commit: commit}, err
}

func (s *Server) apply(ctx context.Context, runID string, _ url.Values) (report, error) {
	changes, err := cueline.Apply(ctx, runID, s.runs.Options)
	return report{Changes: changes}, err
}

func (s *Server) undo(ctx context.Context, runID string, form url.Values) (report, error) {
	state, err := cueline.LoadState(ctx, runID, s.runs.Options)
	if err != nil {
		return report{}, err
	}
	scope := cueline.UndoScope{Job: form.Get("job"), Confirmed: form.Has("confirmed")}
	changes, err := cueline.Undo(ctx, runID, scope, s.runs.Options)
	hasOutputs := slices.ContainsFunc(state.Changes.Files, func(c controller.Change) bool { return c.Output })
	return report{Changes: changes, LeftOutputs: hasOutputs && len(changes.Notes) > 0 && scope == cueline.UndoScope{}}, err
}

func (s *Server) redo(ctx context.Context, runID string, _ url.Values) (report, error) {
	changes, err := cueline.Redo(ctx, runID, s.runs.Options)
	return report{Changes: changes}, err
}

// undone returns what an undo has taken back, or says why that is not known.
func (s *Server) undone(ctx context.Context, state *cueline.State) cueline.Changes {
	if state.Driven || state.BaseTree == "" {
		return cueline.Changes{}
	}
	changes, _, err := cueline.Undone(ctx, state.RunID, s.runs.Options)
	if err != nil {
		changes.Unknown = explain(err)
	}
	return changes
}
