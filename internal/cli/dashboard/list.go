package dashboard

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/display"
)

// finishedShown is how many finished runs the list shows unless asked for all.
const finishedShown = 50

type listView struct {
	Waiting, Running, Finished []listedRun
	Unreadable                 []unreadableRun
	// All says that no finished run is left out, and Older counts those that are.
	All   bool
	Older int
}

type listedRun struct {
	*cueline.State
	Standing standing
}

type unreadableRun struct{ RunID, Problem string }

func (s *Server) list(ctx context.Context, all bool) (listView, error) {
	listings, err := cueline.List(ctx, s.config.Options)
	if err != nil {
		return listView{}, err
	}
	view := listView{All: all}
	for _, listing := range listings {
		if listing.State == nil {
			view.Unreadable = append(view.Unreadable, unreadableRun{listing.RunID, explain(listing.Err)})
			continue
		}
		switch run := (listedRun{listing.State, standingOf(listing.State)}); {
		case run.Status.Final():
			view.Finished = append(view.Finished, run)
		case run.Standing.Kind == "running":
			view.Running = append(view.Running, run)
		default:
			view.Waiting = append(view.Waiting, run)
		}
	}
	latestFirst := func(a, b listedRun) int { return b.UpdatedAt.Compare(a.UpdatedAt) }
	slices.SortStableFunc(view.Waiting, latestFirst)
	slices.SortStableFunc(view.Finished, latestFirst)
	// By their start, or they would swap places at every event.
	slices.SortStableFunc(view.Running, func(a, b listedRun) int { return b.CreatedAt.Compare(a.CreatedAt) })
	if !all && len(view.Finished) > finishedShown {
		view.Older, view.Finished = len(view.Finished)-finishedShown, view.Finished[:finishedShown]
	}
	return view, nil
}

func (s *Server) listPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.list(r.Context(), r.URL.Query().Get("all") == "true")
	if err != nil {
		return err
	}
	return s.respond(w, http.StatusOK, "list-page", view)
}

// watchList visits the list again and again, until that fails or ctx ends. A
// store cannot be waited on as a whole, so it is read each second, or less often
// if reading it would take over a tenth of the time.
func (s *Server) watchList(ctx context.Context, all bool, visit func(listView) error) error {
	for {
		began := time.Now()
		view, err := s.list(ctx, all)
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
	return out.end(r.Context(), s.watchList(r.Context(), r.URL.Query().Get("all") == "true", func(view listView) error {
		return out.update(0, part{"runs", "runs", view})
	}))
}

// An alert is a desktop notification.
type alert struct {
	Run   string `json:"run"`
	Title string `json:"title"`
	Body  string `json:"body"`
	URL   string `json:"url"`
}

// streamAlerts tells of each run that ends, or comes to need a person, from now on.
func (s *Server) streamAlerts(w http.ResponseWriter, r *http.Request) error {
	type occasion struct {
		run, kind string
		round     int
	}
	var known map[occasion]bool
	out := s.openStream(w)
	return out.end(r.Context(), s.watchList(r.Context(), true, func(view listView) error {
		current := map[occasion]bool{}
		for _, run := range slices.Concat(view.Waiting, view.Finished) {
			now := occasion{run.RunID, run.Standing.Kind, run.Round}
			if current[now] = true; known == nil || known[now] {
				continue
			}
			news := alert{run.RunID, run.Standing.Label + ": " + run.RunID, display.Headline(run.Request), s.link("/runs/" + run.RunID)}
			if err := out.send("alert", 0, news); err != nil {
				return err
			}
		}
		known = current
		return out.flush()
	}))
}
