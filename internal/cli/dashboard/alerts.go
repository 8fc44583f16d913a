package dashboard

import (
	"net/http"
	"slices"
)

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
	return out.end(r.Context(), s.watchList(r.Context(), search{All: true}, func(view listView) error {
		current := map[occasion]bool{}
		for _, run := range slices.Concat(view.Waiting, view.Finished) {
			now := occasion{run.RunID, run.Situation.Kind, run.Round}
			if current[now] = true; known == nil || known[now] {
				continue
			}
			if err := out.send("alert", 0, alert{run.RunID, run.Situation.Label + ": " + run.RunID, title(run.Request), s.link("/runs/" + run.RunID)}); err != nil {
				return err
			}
		}
		known = current
		return out.flush()
	}))
}
