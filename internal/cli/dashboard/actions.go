package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
)

// The bounds on a request's body leave room for the longest text that the library
// takes, with every byte escaped. A reply and a request are the long ones.
const (
	maxForm     = 64 << 10
	maxLongForm = 4 << 20
)

// actionTimeout allows for a worktree's set-up command, such as npm ci.
const actionTimeout = 15 * time.Minute

// postedForm reads a form, and serves it under a context that outlasts the request:
// closing the page must not leave a run approved but not continued.
func postedForm(limit int64, serve func(ctx context.Context, w http.ResponseWriter, runID string, form url.Values) error) http.Handler {
	return withTextErrors(func(w http.ResponseWriter, r *http.Request) error {
		r.Body = http.MaxBytesReader(w, r.Body, limit)
		err := r.ParseForm()
		if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
			return refusal{http.StatusRequestEntityTooLarge, "the text is too long. Shorten it, or put it in a file of the project and name that"}
		} else if err != nil {
			return refusal{http.StatusBadRequest, "cannot read the form: " + err.Error()}
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), actionTimeout)
		defer cancel()
		return serve(ctx, w, r.PathValue("run"), r.PostForm)
	})
}

// action serves a form that steers a run. The page's stream shows the effect.
func action(limit int64, do func(ctx context.Context, runID string, form url.Values) (*cueline.State, error)) http.Handler {
	return postedForm(limit, func(ctx context.Context, w http.ResponseWriter, runID string, form url.Values) error {
		if _, err := do(ctx, runID, form); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	})
}

func (s *Server) approve(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	return s.runs.Unblock(ctx, runID, cueline.Decision{CommandHash: form.Get("hash"), Approve: true})
}

func (s *Server) deny(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	return s.runs.Unblock(ctx, runID, cueline.Decision{CommandHash: form.Get("hash"), Reason: form.Get("reason")})
}

func (s *Server) relayReply(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	return s.runs.Unblock(ctx, runID, cueline.Answer{TurnID: form.Get("turn"), Text: form.Get("text")})
}

func (s *Server) note(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	return s.runs.Send(ctx, runID, cueline.Note{Text: form.Get("text")})
}

func (s *Server) answerQuestion(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	round, err := number("the round", form.Get("round"))
	if err != nil {
		return nil, err
	}
	return s.runs.AnswerQuestion(ctx, runID, int(round), form.Get("text"))
}

// acceptGit accepts only what the page showed. A job that changed it again has
// moved the run to a later round.
func (s *Server) acceptGit(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	state, err := cueline.LoadState(ctx, runID, s.runs.Options)
	if err != nil {
		return nil, err
	}
	if steer.UnacceptedGit(state) == "" || form.Get("round") != strconv.Itoa(state.Round) {
		return nil, refusal{http.StatusConflict, "that change to git no longer waits to be accepted. Read what the run needs now"}
	}
	return s.runs.Unblock(ctx, runID, cueline.AcceptGit{})
}

func (s *Server) redirectJob(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	if strings.TrimSpace(form.Get("text")) == "" {
		return nil, refusal{http.StatusBadRequest, "the direction is empty. Say what the agent should do"}
	}
	return s.runs.Unblock(ctx, runID, cueline.Interrupt{Job: form.Get("job"), Direction: form.Get("text")})
}

func (s *Server) pauseJob(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	return s.runs.Send(ctx, runID, cueline.Interrupt{Job: form.Get("job")})
}

func (s *Server) cancel(ctx context.Context, runID string, form url.Values) (*cueline.State, error) {
	return s.runs.Send(ctx, runID, cueline.Cancel{Job: form.Get("job"), Reason: form.Get("reason")})
}

func (s *Server) resume(ctx context.Context, runID string, _ url.Values) (*cueline.State, error) {
	if s.runs.StartDriver == nil {
		return nil, refusal{http.StatusConflict, "this dashboard cannot drive a run: use `cueline continue`"}
	}
	state, err := cueline.LoadState(ctx, runID, s.runs.Options)
	if err != nil {
		return nil, err
	}
	if state.Status.Final() {
		return nil, refusal{http.StatusConflict, fmt.Sprint("the run is already ", state.Status)}
	}
	return s.runs.Continue(ctx, state)
}
