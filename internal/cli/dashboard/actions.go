package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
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
	_, err := cueline.Signal(ctx, runID, cueline.Note{Text: form.Get("text")}, s.config.Options)
	return err
}

func (s *Server) cancel(ctx context.Context, runID string, form url.Values) error {
	_, err := cueline.Signal(ctx, runID, cueline.Cancel{Job: form.Get("job"), Reason: form.Get("reason")}, s.config.Options)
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
	return s.ensureDriver(ctx, state)
}

// unblock sends what a run was waiting for, and sees that the run goes on.
func (s *Server) unblock(ctx context.Context, runID string, message cueline.Message) error {
	state, err := cueline.Signal(ctx, runID, message, s.config.Options)
	if err != nil || s.config.Continue == nil {
		return err
	}
	if err := s.ensureDriver(ctx, state); err != nil {
		return fmt.Errorf("that is on record, but the run did not continue: %w", err)
	}
	return nil
}

func (s *Server) ensureDriver(ctx context.Context, state *cueline.State) error {
	if state.Status.Final() || state.Status == cueline.Running && state.Driven {
		return nil
	}
	err := s.config.Continue(ctx, state.RunID)
	if known, ok := errors.AsType[*cueline.Error](err); ok && known.Code == controller.CodeRunLocked {
		return nil // Somebody else was quicker.
	}
	return err
}
