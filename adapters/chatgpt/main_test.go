package chatgpt_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// shared keeps one Chromium running for the tests that do not need their own.
var shared struct {
	profile string
	once    sync.Once
	site    *chatgpttest.Server // the keeper's own, so that no test finds its tab
	keeper  *chatgpt.Browser
	err     error
	origins sync.Map // of the sites so far
}

// newSite starts a site on a port that no earlier one had. The browser keeps storage and
// tabs by origin, so a port that was used again would bring back another test's model.
func newSite(options chatgpttest.Options) (*chatgpttest.Server, error) {
	for {
		server, err := chatgpttest.NewServer(options)
		if err != nil {
			return nil, err
		}
		if _, used := shared.origins.LoadOrStore(server.URL, true); !used {
			return server, nil
		}
		_ = server.Close()
	}
}

func keepBrowser(ctx context.Context, options chatgpt.Options) (err error) {
	if shared.site, err = newSite(chatgpttest.Options{Respond: answering(fenced)}); err != nil {
		return err
	}
	options.URL = shared.site.URL
	if shared.keeper, err = chatgpt.New(options); err != nil {
		return err
	}
	return shared.keeper.Ready(ctx)
}

func TestMain(m *testing.M) {
	switch {
	case os.Getenv(childProfile) != "":
		sendAndHang()
	case os.Getenv(liveSwitch) != "":
		os.Exit(m.Run())
	}
	scratch, err := os.MkdirTemp("", "chatgpt-test")
	if err != nil {
		panic(err)
	}
	path, ci := os.Getenv("PATH"), os.Getenv("CI")
	os.Clearenv()
	for name, value := range map[string]string{"PATH": path, "CI": ci, "HOME": scratch, "TMPDIR": scratch} {
		_ = os.Setenv(name, value)
	}
	shared.profile = filepath.Join(scratch, "profile")
	status := m.Run()
	if shared.keeper != nil {
		_ = errors.Join(shared.keeper.Close(), shared.site.Close())
	}
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

// A rig is a stand-in site and an adapter for it.
type rig struct {
	*is.I
	t       *testing.T
	ctx     context.Context
	site    *chatgpttest.Server
	options chatgpt.Options
	adapter *chatgpt.Browser
	run     string
	round   int
	address string
}

// newRig gives every window that should not expire a length that no load reaches.
func newRig(t *testing.T, site chatgpttest.Options, adjust ...func(*chatgpt.Options)) *rig {
	t.Helper()
	r := &rig{I: is.New(t), t: t, run: t.Name()}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	if site.Respond == nil {
		site.Respond = answering(fenced)
	}
	var err error
	r.site, err = newSite(site)
	r.NoErr(err)
	t.Cleanup(func() { _ = r.site.Close() })
	r.options = chatgpt.Options{
		URL: r.site.URL, Executable: testenv.Chromium(t), ProfileDir: shared.profile, Headless: true,
		Settle: 50 * time.Millisecond, LoadTimeout: time.Minute, SendTimeout: time.Minute,
	}
	shared.once.Do(func() { shared.err = keepBrowser(r.ctx, r.options) })
	r.NoErr(shared.err)
	for _, change := range adjust {
		if change != nil {
			change(&r.options)
		}
	}
	r.reopen()
	return r
}

// reopen replaces the adapter, as a new process would.
func (r *rig) reopen() {
	if r.adapter != nil {
		r.NoErr(r.adapter.Close())
	}
	r.adapter = r.another()
}

func (r *rig) another() *chatgpt.Browser {
	adapter, err := chatgpt.New(r.options)
	r.NoErr(err)
	r.t.Cleanup(func() { r.NoErr(adapter.Close()) })
	return adapter
}

// awkward is text that markdown, HTML or an editor would change.
const awkward = "__init__.py *.o a*.c `x` C:\\\\new <b>&amp;</b> é 🙂"

func (r *rig) next() controller.Turn {
	r.round++
	id := fmt.Sprintf("turn_%016x", r.round)
	return controller.Turn{ID: id, RunID: r.run, Address: r.address, Prompt: id + "\n" + awkward + "\n\n  two  spaces\tand a tab\nend"}
}

func (r *rig) send(turn *controller.Turn) error {
	delivery, err := r.adapter.Send(r.ctx, *turn)
	if delivery.Address != "" {
		turn.Address, r.address = delivery.Address, delivery.Address
	}
	return err
}

func (r *rig) ask(turn *controller.Turn) (controller.Reply, error) {
	if err := r.send(turn); err != nil {
		return controller.Reply{}, err
	}
	return r.adapter.Await(r.ctx, *turn)
}

// resume follows the driver's rule for an open turn.
func (r *rig) resume(turn *controller.Turn) (controller.Reply, error) {
	reply, err := r.adapter.Await(r.ctx, *turn)
	if errors.Is(err, controller.ErrNotThere) {
		return r.ask(turn)
	}
	return reply, err
}

// exchange has one healthy round.
func (r *rig) exchange() controller.Turn {
	r.Helper()
	turn := r.next()
	reply, err := r.ask(&turn)
	r.answers(turn, reply, err)
	return turn
}

func (r *rig) answers(turn controller.Turn, reply controller.Reply, err error) {
	r.Helper()
	r.NoErr(err)
	if !strings.Contains(reply.Text, command(turn.ID)) || strings.Count(reply.Text, "<CueLineControl>") != 1 {
		r.t.Fatalf("the reply is\n%s\nbut the model wrote\n%s", reply.Text, command(turn.ID))
	}
}

func (r *rig) fails(err, kind error, code controller.Code) {
	r.t.Helper()
	wantError(r.t, err, kind, code)
}

func wantError(t *testing.T, err, kind error, code controller.Code) controller.Error {
	t.Helper()
	coded, ok := errors.AsType[*controller.Error](err)
	if !ok || coded.Code != code || !errors.Is(err, kind) {
		t.Fatalf("got %v, want %s (%v)", err, code, kind)
	}
	is.New(t).True(coded.Message != "" && coded.Next != "") // an error names its cause and the next step
	return *coded
}

func command(turnID string) string {
	return "<CueLineControl>\n{\n  \"request_id\": \"" + turnID + "\",\n\n  \"task\": \"" + awkward + "\"\n}\n</CueLineControl>"
}

func fenced(turnID string) string { return "Here it is.\n\n```json\n" + command(turnID) + "\n```" }

func answering(reply func(turnID string) string) chatgpttest.Responder {
	return func(_ context.Context, prompts []string) (string, error) {
		id, _, _ := strings.Cut(prompts[len(prompts)-1], "\n")
		return reply(id), nil
	}
}

// thinker returns a responder that thinks until proceed is called.
func thinker() (respond chatgpttest.Responder, proceed func()) {
	gate, proceed := context.WithCancel(context.Background())
	return func(ctx context.Context, prompts []string) (string, error) {
		select {
		case <-gate.Done():
		case <-ctx.Done():
		}
		return answering(fenced)(ctx, prompts)
	}, proceed
}

func eachLayout(t *testing.T, layouts string, test func(*testing.T, chatgpttest.Layout)) {
	if testing.Short() {
		layouts = layouts[len(layouts)-1:]
	}
	for _, layout := range strings.Split(layouts, "") {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			test(t, chatgpttest.Layout(layout))
		})
	}
}

// onLog calls action whenever the adapter logs a line that holds text. It adds to
// earlier uses.
func onLog(text string, action func()) func(*chatgpt.Options) {
	return func(o *chatgpt.Options) {
		var handler slog.Handler = slog.NewTextHandler(logHook{text, action}, &slog.HandlerOptions{Level: slog.LevelDebug})
		if o.Logger != nil {
			handler = slog.NewMultiHandler(handler, o.Logger.Handler())
		}
		o.Logger = slog.New(handler)
	}
}

type logHook struct {
	text   string
	action func()
}

func (h logHook) Write(line []byte) (int, error) {
	if strings.Contains(string(line), h.text) {
		h.action()
	}
	return len(line), nil
}
