package dashboard

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
)

// finishedShown is how many finished runs the list shows unless asked for all.
const finishedShown = 50

// A search chooses the runs to list. An empty field chooses any.
type search struct {
	// Text holds words, each of which must be in the request, the project or the id.
	Text    string
	Project string
	// Status is a run's group.
	Status string
	// All says that no finished run is to be left out.
	All bool
}

func searchOf(r *http.Request) search {
	query := r.URL.Query()
	return search{Text: query.Get("q"), Project: query.Get("project"), Status: query.Get("status"), All: query.Get("all") == "true"}
}

func (q search) matches(run listedRun) bool {
	if q.Project != "" && q.Project != run.Project || q.Status != "" && q.Status != run.group() {
		return false
	}
	words := strings.Fields(strings.ToLower(q.Text))
	if len(words) == 0 {
		return true
	}
	text := strings.ToLower(run.Request + " " + run.RunID + " " + withTilde(run.Project))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

type listView struct {
	Search                     search
	Waiting, Running, Finished []listedRun
	Unreadable                 []unreadableRun
	// Older counts the finished runs that are left out.
	Older int
	// Total, NeedPerson and Projects are those of all the runs, whatever the search.
	Total, NeedPerson int
	Projects          []string
}

type listedRun struct {
	*cueline.State
	Situation situation
	Project   string
}

func listed(run *cueline.State) listedRun {
	return listedRun{run, situationOf(run), steer.Project(run)}
}

// group returns "waiting" for a run that needs a person, and otherwise its status.
func (run listedRun) group() string {
	if run.Status.Final() || run.Situation.Kind == "running" {
		return string(run.Status)
	}
	return "waiting"
}

type unreadableRun struct{ RunID, Problem string }

func (s *Server) list(ctx context.Context, q search) (listView, error) {
	listings, err := cueline.List(ctx, s.runs.Options)
	if err != nil {
		return listView{}, err
	}
	view := listView{Search: q, Total: len(listings)}
	for _, listing := range listings {
		if listing.State == nil {
			if q.Project+q.Status == "" && strings.Contains(listing.RunID, q.Text) {
				view.Unreadable = append(view.Unreadable, unreadableRun{listing.RunID, explain(listing.Err)})
			}
			continue
		}
		run := listed(listing.State)
		if run.Project != "" {
			view.Projects = append(view.Projects, run.Project)
		}
		if run.group() == "waiting" {
			view.NeedPerson++
		}
		switch {
		case !q.matches(run):
		case run.Status.Final():
			view.Finished = append(view.Finished, run)
		case run.group() == "waiting":
			view.Waiting = append(view.Waiting, run)
		default:
			view.Running = append(view.Running, run)
		}
	}
	view.Projects = slices.Compact(slices.Sorted(slices.Values(view.Projects)))
	latestFirst := func(a, b listedRun) int { return b.UpdatedAt.Compare(a.UpdatedAt) }
	slices.SortStableFunc(view.Waiting, latestFirst)
	slices.SortStableFunc(view.Finished, latestFirst)
	// By their start, or they would swap places at every event.
	slices.SortStableFunc(view.Running, func(a, b listedRun) int { return b.CreatedAt.Compare(a.CreatedAt) })
	if !q.All && len(view.Finished) > finishedShown {
		view.Older, view.Finished = len(view.Finished)-finishedShown, view.Finished[:finishedShown]
	}
	return view, nil
}

func (s *Server) listPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.list(r.Context(), searchOf(r))
	if err != nil {
		return err
	}
	return s.respond(w, http.StatusOK, "list-page", view)
}

// watchList visits the list again and again, until that fails or ctx ends. A
// store cannot be waited on as a whole, so it is read each second, or less often
// if reading it would take over a tenth of the time.
func (s *Server) watchList(ctx context.Context, q search, visit func(listView) error) error {
	for {
		began := time.Now()
		view, err := s.list(ctx, q)
		if err == nil {
			err = visit(view)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(tick, 9*time.Since(began))):
		}
	}
}

func (s *Server) streamList(w http.ResponseWriter, r *http.Request) error {
	out := s.openStream(w)
	return out.end(r.Context(), s.watchList(r.Context(), searchOf(r), func(view listView) error {
		return out.update(0, part{"runs", "runs", view})
	}))
}
