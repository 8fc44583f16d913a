package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cueline-go/cueline"
)

// The bounds on a request's body leave room for the longest text that a signal
// takes, with every byte escaped.
const (
	maxForm       = 64 << 10
	maxAnswerForm = 4 << 20
	actionTimeout = time.Minute
)

// action serves a form that changes a run.
func action(limit int64, do func(ctx context.Context, runID string, form url.Values) error) http.Handler {
	return plainly(func(w http.ResponseWriter, r *http.Request) error {
		r.Body = http.MaxBytesReader(w, r.Body, limit)
		err := r.ParseForm()
		if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
			return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the form has over %d bytes: shorten the text", limit)}
		} else if err != nil {
			return refusal{http.StatusBadRequest, "cannot read the form: " + err.Error()}
		}
		// Closing the page must not leave a run approved but not continued.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), actionTimeout)
		defer cancel()
		if err := do(ctx, r.PathValue("run"), r.PostForm); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
}

func (s *Server) approve(ctx context.Context, runID string, form url.Values) error {
	return s.unblock(ctx, runID, cueline.Decision{CommandHash: form.Get("hash"), Approve: true})
}

func (s *Server) deny(ctx context.Context, runID string, form url.Values) error {
	return s.unblock(ctx, runID, cueline.Decision{CommandHash: form.Get("hash"), Reason: form.Get("reason")})
}

func (s *Server) answer(ctx context.Context, runID string, form url.Values) error {
	return s.unblock(ctx, runID, cueline.Answer{TurnID: form.Get("turn"), Text: form.Get("text")})
}

func (s *Server) note(ctx context.Context, runID string, form url.Values) error {
	_, err := s.runs.Send(ctx, runID, cueline.Note{Text: form.Get("text")})
	return err
}

func (s *Server) cancel(ctx context.Context, runID string, form url.Values) error {
	_, err := s.runs.Send(ctx, runID, cueline.Cancel{Job: form.Get("job"), Reason: form.Get("reason")})
	return err
}

func (s *Server) resume(ctx context.Context, runID string, _ url.Values) error {
	if s.config.Continue == nil {
		return refusal{http.StatusConflict, "this dashboard cannot drive a run: use `cueline continue`"}
	}
	state, err := cueline.LoadState(ctx, runID, s.config.Options)
	if err != nil {
		return err
	}
	if state.Status.Final() {
		return refusal{http.StatusConflict, "the run is already " + string(state.Status)}
	}
	_, err = s.runs.Continue(ctx, state)
	return err
}

func (s *Server) unblock(ctx context.Context, runID string, message cueline.Message) error {
	_, err := s.runs.Unblock(ctx, runID, message)
	return err
}
