package receipt_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/receipt"
)

const (
	conversationID = "0b1c2d3e-aaaa-bbbb-cccc-0123456789ab"
	conversation   = "https://chat.example.test/t/" + conversationID
)

// addressed gives a scripted conversation a URL, which nothing opens.
type addressed struct{ fake.Step }

func (addressed) Send(context.Context, cueline.Turn) (controller.Delivery, error) {
	return controller.Delivery{Address: conversation}, nil
}

func (a addressed) Await(ctx context.Context, turn cueline.Turn) (controller.Reply, error) {
	text, err := a.Step(ctx, turn)
	return controller.Reply{Text: text}, err
}

func TestOnlyAPrivateReceiptHasPathsAndTheConversation(t *testing.T) {
	userHome := t.TempDir()
	t.Setenv("HOME", userHome)
	t.Setenv("SHOP_API_KEY", "dummy-key-by-its-name")
	t.Setenv("SHOP_LICENCE", "dummy-key-of-a-worker")
	g := newRig(t)
	g.opts.Routing.Lanes["sh"].Candidates[0].PassEnv = []string{"SHOP_LICENCE"}
	places := []string{conversation, conversationID, userHome, g.opts.Home, g.opts.Workdir}
	secrets := []string{"dummy-key-by-its-name", "dummy-key-of-a-worker", "ghp_" + strings.Repeat("a1", 18)}
	all := strings.Join(append(places, secrets...), " ")

	g.opts.Policy.Checks = []cueline.Check{{Argv: []string{"sh", "-c", "echo " + all + "; exit 1"}}}
	g.opts.Browser = addressed{func(ctx context.Context, turn cueline.Turn) (string, error) {
		if turn.Round == 1 {
			return fake.Complete(all)(ctx, turn)
		}
		return fake.Blocked(all)(ctx, turn)
	}}
	state := g.run(all, cueline.Blocked)

	public := g.receipt(state, receipt.Options{Home: g.opts.Home})
	g.lacks(public.markdown+public.json, append(places, secrets...)...)
	g.Equal(public.at("request"), "[conversation] [conversation] ~ [cueline home] [workdir] [masked] [masked] [masked]")
	g.has(public.at("observed.gates.evidence"), public.at("request"))

	private := g.receipt(state, receipt.Options{Private: true})
	g.has(private.at("request"), places...)
	g.has(private.markdown, "Conversation: `"+conversation, "Workdir: `"+state.Workdir)
	g.lacks(private.markdown+private.json, secrets...)
}

func TestWhatIsHiddenByItsForm(t *testing.T) {
	g := newRig(t, fake.Complete("Done."))
	state := g.run("Any.", cueline.Complete)
	state.Workdir = filepath.FromSlash("/app")
	for text, want := range map[string]string{
		"https://chatgpt.com/c/" + conversationID:        "[conversation]",
		"(chatgpt.com/g/g-p-1/c/" + conversationID + ")": "([conversation])",
		"/home/ann.lee/src and /Users/bob.":              "~/src and ~.",
		`C:\Users\ann\src file:///home/ann/x`:            `~\src file://~/x`,
		"/app/main.go, /app.":                            "[workdir]/main.go, [workdir].",
		"/apple src/app /app.js src/home/page":           "/apple src/app /app.js src/home/page",
		"ghp_\x1b[1m" + strings.Repeat("a1", 18):         "[masked]",
	} {
		state.Request = text
		g.Equal(g.receipt(state, receipt.Options{}).at("request"), want)
	}
}

func TestACutLeavesNoPartOfASecret(t *testing.T) {
	const key = "dummy-key-that-straddles-the-cut"
	t.Setenv("SHOP_API_KEY", key)
	g := newRig(t, fake.Complete("Done."))
	r := g.receipt(g.run(strings.Repeat(key+" ", 2000), cueline.Complete), receipt.Options{})
	g.has(r.at("request"), "[...]")
	g.lacks(r.markdown+r.json, key[:3])
}

func TestAProgramsOwnMaskCoversTheRequestAndTheClaim(t *testing.T) {
	g := newRig(t, fake.Complete("Billed acct-4711."))
	state := g.run("Bill acct-4711.", cueline.Complete)
	shown := receipt.New(state, receipt.Options{Mask: strings.NewReplacer("acct-4711", "[account]").Replace}).Markdown()
	g.has(shown, "Bill [account].", "Billed [account].")
	g.lacks(shown, "4711")
}
