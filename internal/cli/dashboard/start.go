package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/cueline-go/cueline"
)

// A Project is a folder in which the page can start a run.
type Project struct {
	Dir string
	// Controller, Checks and Protect are those that a run there gets.
	Controller string
	Checks     []cueline.Check
	Protect    []string
	// Problem says why its settings cannot be read, if they cannot.
	Problem string
}

// A Launch is the part of a new run that the page chooses.
type Launch struct {
	// Dir is that of a Project.
	Dir     string
	Request string
	// Worktree asks for a git worktree of Dir.
	Worktree bool
}

var errCannotStart = refusal{http.StatusConflict, "this dashboard cannot start a run: use the command line"}

// starting serves a form that starts a run, and sends the page there.
func (s *Server) starting(start func(ctx context.Context, parentID string, form url.Values) (runID string, _ error)) http.Handler {
	return postedForm(maxLongForm, func(ctx context.Context, w http.ResponseWriter, parentID string, form url.Values) error {
		runID, err := start(ctx, parentID, form)
		if err != nil {
			return err
		}
		w.Header().Set("Location", s.link("/runs/"+runID))
		w.WriteHeader(http.StatusCreated)
		return nil
	})
}

func (s *Server) projects(w http.ResponseWriter, r *http.Request) error {
	if s.config.Start == nil {
		return errCannotStart
	}
	projects, err := s.config.Projects(r.Context())
	if err != nil {
		return err
	}
	return s.respond(w, http.StatusOK, "projects", projects)
}

func (s *Server) start(ctx context.Context, _ string, form url.Values) (string, error) {
	if s.config.Start == nil {
		return "", errCannotStart
	}
	projects, err := s.config.Projects(ctx)
	if err != nil {
		return "", err
	}
	launch := Launch{Dir: form.Get("project"), Request: form.Get("text"), Worktree: form.Has("worktree")}
	if !slices.ContainsFunc(projects, func(p Project) bool { return p.Dir == launch.Dir }) {
		return "", refusal{http.StatusBadRequest, "choose a project from the list. To add one, run `cueline init` in its folder"}
	}
	return s.config.Start(ctx, launch)
}

func (s *Server) followUp(ctx context.Context, parentID string, form url.Values) (string, error) {
	if s.config.FollowUp == nil {
		return "", errCannotStart
	}
	return s.config.FollowUp(ctx, parentID, form.Get("text"))
}

type chainedRun struct {
	listedRun
	Current bool
}

// chain lists the runs that one follows up, the run itself, and its own follow-ups.
func (s *Server) chain(w http.ResponseWriter, r *http.Request) error {
	listings, err := cueline.List(r.Context(), s.runs.Options)
	if err != nil {
		return err
	}
	parents := map[string]string{}
	for _, listing := range listings {
		if listing.State != nil && listing.State.Parent != nil {
			parents[listing.RunID] = listing.State.Parent.RunID
		}
	}
	// The bound ends a circle, which a deleted run's id could close if it is used again.
	descends := func(id, from string) bool {
		for steps := 0; id != "" && id != from && steps <= len(parents); steps++ {
			id = parents[id]
		}
		return id == from
	}
	var chain []chainedRun
	current := r.PathValue("run")
	for _, listing := range listings {
		if listing.State != nil && (descends(listing.RunID, current) || descends(current, listing.RunID)) {
			chain = append(chain, chainedRun{listed(listing.State), listing.RunID == current})
		}
	}
	slices.SortFunc(chain, func(a, b chainedRun) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return s.respond(w, http.StatusOK, "chain", chain)
}
