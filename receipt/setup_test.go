package receipt_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/receipt"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv(runner.DepthEnv) // The tests may themselves be a check of some run.
	os.Exit(m.Run())
}

// A rig drives runs that have a scripted controller, real processes, checkpoints
// and a log on disk.
type rig struct {
	*is.I
	t    *testing.T
	opts cueline.Options
}

func newRig(t *testing.T, steps ...fake.Step) *rig {
	testenv.Program(t, "git")
	return &rig{is.New(t), t, cueline.Options{
		Browser: fake.NewBrowser(steps...), Home: t.TempDir(), Workdir: t.TempDir(), RunID: "test",
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{"sh": lane("shell", "sh")}},
	}}
}

func lane(id string, argv ...string) routing.Lane {
	return routing.Lane{Candidates: []routing.Candidate{{ID: id, Argv: argv, TaskInput: routing.TaskOnStdin}}}
}

func work(key, task string, after ...string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: envelope.Work, Task: task, After: after}
}

func (g *rig) write(name, text string) {
	path := filepath.Join(g.opts.Workdir, name)
	g.NoErr(os.MkdirAll(filepath.Dir(path), 0o755))
	g.NoErr(os.WriteFile(path, []byte(text), 0o644))
}

// reviewBy adds a reviewer that is a shell script.
func (g *rig) reviewBy(script string) {
	g.opts.Routing.Lanes["review"] = lane("critic", "sh", "-c", "cat >/dev/null; "+script)
	g.opts.Policy.Review = "review"
}

// run drives a new run until it has the status.
func (g *rig) run(request string, want cueline.Status) *cueline.State {
	g.t.Helper()
	state, err := cueline.Start(g.t.Context(), request, g.opts)
	if state == nil || state.Status != want {
		g.t.Fatalf("the run is not %s: %v", want, err)
	}
	return state
}

// forms are the two forms of one receipt.
type forms struct {
	markdown, json string
	decoded        any
}

// receipt holds every receipt of these tests to the schema, to the size of a
// pull request and to the log's head.
func (g *rig) receipt(state *cueline.State, opts receipt.Options) forms {
	g.t.Helper()
	return g.formsOf(receipt.New(state, opts), state)
}

func (g *rig) formsOf(r *receipt.Receipt, state *cueline.State) forms {
	g.t.Helper()
	data, err := json.MarshalIndent(r, "", "  ")
	g.NoErr(err)
	f := forms{markdown: r.Markdown(), json: string(data)}
	g.NoErr(json.Unmarshal(data, &f.decoded))
	schema, err := jsonschema.CompileString("receipt.json", string(receipt.Schema()))
	g.NoErr(err)
	g.NoErr(schema.Validate(f.decoded))

	for _, text := range []string{f.markdown, f.json} {
		g.True(len(text) < 65_536)
		runID, hash, err := receipt.Head([]byte(text))
		g.NoErr(err)
		g.Equal(runID+" "+hash, state.RunID+" "+state.Head.Hash)
	}
	g.True(strings.HasSuffix(f.markdown, state.Head.Hash+"`\n"))
	return f
}

// at prints the JSON value at a path of keys, going through each list on the way.
func (f forms) at(path string) string { return fmt.Sprint(pick(f.decoded, strings.Split(path, "."))) }

func pick(value any, keys []string) any {
	if len(keys) == 0 {
		return value
	}
	if list, ok := value.([]any); ok {
		picked := make([]any, len(list))
		for i, item := range list {
			picked[i] = pick(item, keys)
		}
		return picked
	}
	object, _ := value.(map[string]any)
	return pick(object[keys[0]], keys[1:])
}

// section returns the Markdown under a heading.
func (f forms) section(title string) string {
	_, rest, _ := strings.Cut(f.markdown, "\n### "+title+"\n")
	body, _, _ := strings.Cut(rest, "\n### ")
	return body
}

func (g *rig) has(text string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			g.t.Errorf("%q is not in:\n%.5000s", part, text)
		}
	}
}

func (g *rig) lacks(text string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			g.t.Errorf("%q is in:\n%.400s", part, text[max(0, at-200):])
		}
	}
}
