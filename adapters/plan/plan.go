// Package plan makes a model on the user's ChatGPT plan the controller, through
// Sign in with ChatGPT. It needs no API key and automates no browser.
//
// OpenAI offers this as a preview, for Plus and Pro. Requests count towards the
// plan's allowance for Codex and ChatGPT Work. The server stores nothing, so each
// request holds the whole conversation, and a turn that was open at a crash is
// asked again.
package plan

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/cueline-go/cueline/adapters/internal/openaiapi"
	"github.com/cueline-go/cueline/adapters/plan/internal/signin"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/home"
)

// Options configure a [Browser].
type Options struct {
	// Home is cueline's home, whose folder "credentials" holds the sign-in. The
	// default is CUELINE_HOME, else ~/.cueline.
	Home string
	// Model defaults to the first that the plan lists.
	Model string
	// Effort is how hard the model thinks: none, minimal, low, medium, high, xhigh
	// or max. The default is the model's own.
	Effort string
	// Timeout bounds one request. The default is half an hour.
	Timeout time.Duration
	// HTTPClient defaults to [http.DefaultClient].
	HTTPClient *http.Client
}

// A Browser is a [controller.BrowserAdapter] for a ChatGPT plan. It is also a
// [controller.Uploader] and a [controller.SecretHolder].
type Browser struct {
	settings openaiapi.Settings
	timeout  time.Duration
	store    *signin.Store
	// defaultModel is set once the plan has been asked for it.
	defaultModel atomic.Pointer[string]
}

// New returns the adapter. It reads no file and makes no request, so it succeeds
// without a sign-in: see [Browser.Account].
func New(opts Options) (*Browser, error) {
	dir := opts.Home
	if dir == "" {
		var err error
		if dir, err = home.Dir(); err != nil {
			return nil, openaiapi.NeedsPerson(controller.CodeHomeUnknown, err.Error(), "set CUELINE_HOME")
		}
	}
	b := &Browser{timeout: opts.Timeout, store: &signin.Store{Dir: filepath.Join(dir, "credentials"), Client: opts.HTTPClient}}
	b.settings = openaiapi.Settings{Model: opts.Model, Effort: opts.Effort, Secrets: b.Secrets}
	if err := b.settings.Check(); err != nil {
		return nil, err
	}
	return b, nil
}

// Describe names the adapter "plan".
func (*Browser) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: "plan", PromptBudget: controller.ChatPromptBudget, PlainEvidence: true}
}

// Secrets returns the sign-in's current and recent tokens.
func (b *Browser) Secrets() []string { return b.store.Secrets() }

// CanUpload accepts images, PDFs, Office documents and text.
func (*Browser) CanUpload(file controller.Upload) error { return openaiapi.CanUpload(file) }

// Await returns [controller.ErrNotThere], since the server keeps nothing.
func (*Browser) Await(context.Context, controller.Turn) (controller.Reply, error) {
	return controller.Reply{}, controller.ErrNotThere
}

// Send asks the model and returns its reply. It renews the access token if that is
// about to expire, or if the server refuses it.
func (b *Browser) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	request, err := b.settings.NewRequest(ctx, turn)
	if err != nil {
		return controller.Delivery{}, err
	}
	for rejected := ""; ; {
		session, err := b.store.Fresh(ctx, rejected)
		if err != nil {
			return controller.Delivery{}, explainSession(ctx, err)
		}
		reply, err := b.ask(ctx, request, session)
		if err == nil {
			return controller.Delivery{Reply: &reply}, nil
		}
		if refusal, ok := errors.AsType[*openaiapi.ServerError](err); !ok || refusal.Status != http.StatusUnauthorized || rejected != "" {
			return controller.Delivery{}, explain(ctx, request, err)
		}
		rejected = session.AccessToken
	}
}

// ask reads none of the SDK's variables: they belong to the user's API key, and
// OPENAI_BASE_URL must not send the plan's token elsewhere.
func (b *Browser) ask(ctx context.Context, request openaiapi.Request, session signin.Session) (controller.Reply, error) {
	options, err := openaiapi.Connect(session.BaseURL, b.store.Client, b.timeout)
	if err != nil {
		return controller.Reply{}, err
	}
	options = append(options, option.WithAPIKey(session.AccessToken))
	if request.Model == "" {
		if request.Model, err = b.firstModel(ctx, options); err != nil {
			return controller.Reply{}, err
		}
	}
	return request.Stream(ctx, responses.NewResponseService(options...))
}

// firstModel asks the plan for its models. Its list has another shape than the
// API's, so the SDK only carries it.
func (b *Browser) firstModel(ctx context.Context, options []option.RequestOption) (string, error) {
	if model := b.defaultModel.Load(); model != nil {
		return *model, nil
	}
	var list struct {
		Models []struct{ Slug, Visibility string }
	}
	if err := (&sdk.Client{Options: options}).Get(ctx, "models", nil, &list, option.WithRequestTimeout(time.Minute)); err != nil {
		return "", err
	}
	for _, model := range list.Models {
		if model.Visibility == "list" {
			b.defaultModel.Store(&model.Slug)
			return model.Slug, nil
		}
	}
	return "", openaiapi.NeedsPerson(CodeNotAllowed, "the plan lists no model", "name one with --model, then continue the run")
}
