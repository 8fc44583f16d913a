package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"net/http"
	"strings"
	"time"
)

// tick is how often a page hears of what no event announces: clocks, a job's
// output, and a driver that has died.
const tick = time.Second

// A part is a template that renders one element of a page, which has an id.
type part struct {
	key, template string
	data          any
}

// A stream sends server-sent events to one page.
type stream struct {
	server *Server
	w      http.ResponseWriter
	// sent has a hash of each part as the page last got it.
	sent map[string]uint64
	seed maphash.Seed
}

// openStream begins the response. The page sees that at the first flush.
func (s *Server) openStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "retry: %d\n\n", tick.Milliseconds())
	return &stream{server: s, w: w, sent: map[string]uint64{}, seed: maphash.MakeSeed()}
}

func (out *stream) flush() error { return http.NewResponseController(out.w).Flush() }

// send writes one event. Its data is JSON, in which no text can break a line.
// An id other than zero comes back as Last-Event-ID after a lost connection.
func (out *stream) send(event string, id int64, data any) error {
	if id != 0 {
		fmt.Fprintf(out.w, "id: %d\n", id)
	}
	fmt.Fprintf(out.w, "event: %s\ndata: ", event)
	encoder := json.NewEncoder(out.w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return err
	}
	fmt.Fprintln(out.w)
	return out.flush()
}

// update sends those of the parts that have changed.
func (out *stream) update(id int64, parts ...part) error {
	var changed strings.Builder
	for _, p := range parts {
		html, err := out.server.render(p.template, p.data)
		if err != nil {
			return err
		}
		if sum := maphash.String(out.seed, html); sum != out.sent[p.key] {
			out.sent[p.key] = sum
			changed.WriteString(html)
		}
	}
	if changed.Len() == 0 {
		return nil
	}
	return out.send("update", id, changed.String())
}

// end tells the page why the stream stops: it should come back after a problem,
// and not otherwise. The result is the handler's, and always nil.
func (out *stream) end(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
	case err != nil:
		_ = out.send("problem", 0, explain(err))
	default:
		_ = out.send("end", 0, nil)
	}
	return nil
}
