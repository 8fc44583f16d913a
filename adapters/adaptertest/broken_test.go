package adaptertest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
)

// eachFaultIsCaught runs the suite in a child process for each fault, and expects
// the subtest that the fault names to fail.
func eachFaultIsCaught(t *testing.T, caughtBy map[string]string, suite func(fault string)) {
	const faultEnv = "ADAPTERTEST_FAULT"
	if fault := os.Getenv(faultEnv); fault != "" {
		suite(fault)
		return
	}
	for fault, subtest := range caughtBy {
		name := t.Name() + "/" + subtest
		t.Run(fault, func(t *testing.T) {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+name+"$")
			child.Env = append(os.Environ(), faultEnv+"="+fault)
			out, _ := child.CombinedOutput()
			is.New(t).True(strings.Contains(string(out), "--- FAIL: "+name))
		})
	}
}

type faultyStore struct {
	*fake.Store
	fault string
}

func (s faultyStore) Append(ctx context.Context, id string, events []eventlog.Event) error {
	err := s.Store.Append(ctx, id, events)
	if s.fault == "hides conflicts" && errors.Is(err, eventlog.ErrConflict) {
		return nil
	}
	return err
}

func (s faultyStore) Read(ctx context.Context, id string, after int64) ([]eventlog.Event, error) {
	if s.fault == "reads one too many" {
		after--
	}
	events, err := s.Store.Read(ctx, id, after)
	if s.fault == "encodes again" {
		for i, e := range events {
			events[i], _ = eventlog.Head{Sequence: e.Sequence - 1, Hash: e.Prev}.Next(e.Timestamp, e.Type, e.Payload)
		}
	}
	return events, err
}

func (s faultyStore) Wait(ctx context.Context, id string, after int64) error {
	if s.fault == "never waits" {
		return nil
	}
	return s.Store.Wait(ctx, id, after)
}

func (s faultyStore) Lock(ctx context.Context, id string) (func(), error) {
	unlock, err := s.Store.Lock(ctx, id)
	if s.fault == "lock is re-entrant" && err != nil {
		return func() {}, nil
	}
	return unlock, err
}

func TestStoreSuiteCatchesFaults(t *testing.T) {
	eachFaultIsCaught(t, map[string]string{
		"hides conflicts": "RacingAppends", "reads one too many": "ReadsFromSequence", "encodes again": "KeepsBytes",
		"never waits": "Wait", "lock is re-entrant": "Lock",
	}, func(fault string) {
		adaptertest.TestStore(t, func(*testing.T) adaptertest.StoreHarness {
			store := faultyStore{&fake.Store{}, fault}
			return adaptertest.StoreHarness{Open: func() eventlog.Store { return store }}
		})
	})
}

// faultyBrowser is a BrowserFunc with the named fault, if any.
type faultyBrowser struct {
	model adaptertest.Model
	fault string
}

func (b faultyBrowser) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	return controller.BrowserFunc(func(ctx context.Context, turn controller.Turn) (string, error) {
		if b.fault == "drops blank lines" {
			turn.Prompt = strings.ReplaceAll(turn.Prompt, "\n\n", "\n")
		}
		reply := b.model(ctx, turn.Prompt)
		switch b.fault {
		case "renders markdown":
			return strings.ReplaceAll(reply, "__", ""), nil
		case "sends twice":
			return b.model(ctx, turn.Prompt), nil
		}
		return reply, ctx.Err()
	}).Send(ctx, turn)
}

func (b faultyBrowser) Await(ctx context.Context, turn controller.Turn) (controller.Reply, error) {
	if b.fault == "Await sends" {
		b.model(ctx, turn.Prompt)
	}
	return controller.BrowserFunc(nil).Await(ctx, turn)
}

func browserWith(fault string) func(*testing.T, adaptertest.Model) adaptertest.BrowserHarness {
	return func(_ *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
		return adaptertest.BrowserHarness{
			Open:               func() controller.BrowserAdapter { return faultyBrowser{model, fault} },
			SendsHistory:       fault == "forgets history",
			KeepsConversations: fault == "forgets turns",
		}
	}
}

func TestBrowserFuncConforms(t *testing.T) { adaptertest.TestBrowser(t, browserWith("")) }

func TestBrowserSuiteCatchesFaults(t *testing.T) {
	eachFaultIsCaught(t, map[string]string{
		"drops blank lines": "Conversation", "renders markdown": "Conversation", "forgets history": "Conversation",
		"forgets turns": "Conversation", "sends twice": "RunsAtOnce", "Await sends": "NotThere",
	}, func(fault string) { adaptertest.TestBrowser(t, browserWith(fault)) })
}

// faultyOptions is a fake.Browser with every optional interface, and the named fault.
type faultyOptions struct {
	*fake.Browser
	fault string
	files [][]byte
	// stop ends the model's work.
	stop context.CancelFunc
}

func (b *faultyOptions) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	if b.fault == "forgets earlier uploads" {
		b.files = nil
	}
	for _, file := range turn.Uploads {
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return controller.Delivery{}, err
		}
		b.files = append(b.files, data)
	}
	return b.Browser.Send(ctx, turn)
}

func (*faultyOptions) CanUpload(controller.Upload) error { return nil }

func (b *faultyOptions) CancelTurn(_ context.Context, turn controller.Turn) error {
	if b.fault == "cannot cancel an unsent turn" && turn.Address == "" {
		return controller.ErrNotThere
	}
	b.stop()
	return nil
}

func (b *faultyOptions) Secrets() []string {
	if b.fault == "hides a secret" {
		return nil
	}
	return []string{"the-password"}
}

func TestBrowserSuiteCatchesFaultsInOptionalInterfaces(t *testing.T) {
	eachFaultIsCaught(t, map[string]string{
		"forgets earlier uploads": "Uploads", "cannot cancel an unsent turn": "CancelTurn", "hides a secret": "Secrets",
	}, func(fault string) {
		adaptertest.TestBrowser(t, func(t *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
			working, stop := context.WithCancel(t.Context())
			step := func(_ context.Context, turn controller.Turn) (string, error) { return model(working, turn.Prompt), nil }
			b := &faultyOptions{Browser: fake.NewBrowser(step, step), fault: fault, stop: stop}
			return adaptertest.BrowserHarness{
				Open: func() controller.BrowserAdapter { return b }, KeepsConversations: true,
				Files: func() [][]byte { return b.files }, Credentials: func() []string { return []string{"the-password"} },
			}
		})
	})
}
