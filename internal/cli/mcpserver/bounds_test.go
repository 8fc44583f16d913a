package mcpserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
)

func link(t *testing.T, target, path string) {
	if err := os.Symlink(target, path); err != nil {
		t.Skip("cannot make links:", err)
	}
}

// steering is a valid call of each tool that directs a run.
func steering(run *cueline.State) map[string]args {
	return map[string]args{
		"continue_run":  {"run_id": run.RunID},
		"add_note":      {"run_id": run.RunID, "text": "Go on."},
		"get_prompt":    {"run_id": run.RunID},
		"answer_prompt": {"run_id": run.RunID, "turn_id": run.Turn.ID, "text": "Done."},
	}
}

func (b bench) untouched(run *cueline.State) bool {
	now, err := cueline.LoadState(b.t.Context(), run.RunID, b.opts)
	return err == nil && now.Head == run.Head
}

func TestWorkdirStaysInsideTheRoot(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	outside, inside := t.TempDir(), b.folder("app")
	link(t, outside, filepath.Join(b.root, "out"))
	link(t, inside, filepath.Join(b.root, "in"))
	is.NoErr(os.Mkdir(b.root+"-twin", 0o700))

	for _, dir := range []string{"..", "app/../..", outside, "out", "out/missing", b.root + "-twin"} {
		b.refuses("start_run", args{"request": "x", "relay": true, "workdir": dir}, string(codeOutsideRoot))
	}
	for _, dir := range []string{"app", "in", inside} {
		is.Equal(call[status](b.client, "start_run", args{"request": "x", "relay": true, "workdir": dir}).Workdir, inside)
	}
}

func TestRootMayBeALink(t *testing.T) {
	b := newBench(t, cueline.Options{})
	alias := filepath.Join(t.TempDir(), "alias")
	link(t, b.root, alias)
	started := call[status](serveTo(t, b.config(alias)), "start_run", args{"request": "x", "relay": true, "workdir": alias})
	is.New(t).Equal(started.Workdir, b.root)
}

func TestRunsOutsideTheRootAreOutOfReach(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	outside, moved := t.TempDir(), b.folder("moved")
	runs := []*cueline.State{
		b.runAsUser("elsewhere", func(o *cueline.Options) { o.Workdir = outside }),
		b.runAsUser("relinked", func(o *cueline.Options) { o.Workdir = moved }),
	}
	is.NoErr(os.Remove(moved))
	link(t, outside, moved)

	for _, run := range runs {
		calls := steering(run)
		for _, tool := range []string{"run_status", "run_events", "run_receipt", "cancel_run"} {
			calls[tool] = args{"run_id": run.RunID}
		}
		for tool, in := range calls {
			b.refuses(tool, in, string(codeOutsideRoot))
		}
		is.True(b.untouched(run))
	}
	is.Equal(len(call[runList](b.client, "list_runs", nil).Runs), 0)
}

func TestStartCannotWidenThePolicy(t *testing.T) {
	b := newBench(t, cueline.Options{Policy: cueline.Policy{MaxRounds: 5, Protect: []string{"app/app_test.go"}}})
	b.refuses("start_run", args{"request": "x", "max_rounds": 6}, string(codeBeyondLimit))
	b.refuses("start_run", args{"request": "x", "max_rounds": -1}, string(codeBeyondLimit))
	b.refuses("start_run", args{"request": "x", "workdir": b.folder("app")}, string(codeBeyondLimit)) // the path would protect nothing there
	for _, setting := range []string{"config", "routing", "checks", "work", "controller_cmd"} {
		b.refuses("start_run", args{"request": "x", setting: "mine"}, setting)
	}
	is.New(t).Equal(len(call[runList](b.client, "list_runs", nil).Runs), 0)
}

func TestWiderRunsCannotBeSteered(t *testing.T) {
	testenv.Program(t, "git")
	b := newBench(t, cueline.Options{Runner: &fake.Runner{}, Policy: cueline.Policy{
		Work: cueline.WorkAsk, RequireConfinement: true, Review: "claude", Protect: []string{"./tests/"}, CheckWritable: []string{"~/.npm"},
		Checks: []cueline.Check{{Argv: []string{"make", "test"}}, {Path: "./NEWS", Changed: true}},
	}})
	for name, widen := range map[string]func(*cueline.Options){
		"work":        func(o *cueline.Options) { o.Policy.Work = cueline.WorkAllow },
		"checks":      func(o *cueline.Options) { o.Policy.Checks = o.Policy.Checks[1:] },
		"file-check":  func(o *cueline.Options) { o.Policy.Checks = []cueline.Check{o.Policy.Checks[0], {Path: "NEWS"}} },
		"protect":     func(o *cueline.Options) { o.Policy.Protect = nil },
		"subfolder":   func(o *cueline.Options) { o.Workdir = b.folder("app") },
		"review":      func(o *cueline.Options) { o.Policy.Review = "" },
		"confinement": func(o *cueline.Options) { o.Policy.RequireConfinement = false },
		"writable":    func(o *cueline.Options) { o.Policy.CheckWritable = []string{"~"} },
		"routing": func(o *cueline.Options) {
			o.Routing = routing.Default()
			o.Routing.Lanes["mine"] = routing.Lane{Candidates: []routing.Candidate{{ID: "mine", Argv: []string{"echo", "{task}"}}}}
		},
	} {
		run := b.runAsUser(name, widen)
		for tool, in := range steering(run) {
			b.refuses(tool, in, string(codeBeyondLimit))
		}
		is := is.New(t)
		is.True(b.untouched(run))
		is.Equal(call[status](b.client, "cancel_run", args{"run_id": name}).Status, cueline.Cancelled) // that only narrows
	}

	for name, keep := range map[string]func(*cueline.Options){
		"same": func(*cueline.Options) {},
		"stricter": func(o *cueline.Options) {
			o.Policy.Work, o.Policy.Protect = cueline.WorkDeny, []string{"docs", "tests"}
		},
	} {
		run := b.runAsUser(name, keep)
		is.New(t).Equal(call[turn](b.client, "get_prompt", args{"run_id": name}).TurnID, run.Turn.ID)
	}
}

func TestOnlyTheUserApproves(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{Policy: cueline.Policy{Work: cueline.WorkAsk}})
	first := b.lead("r")
	held := b.answer(first, writeHello())
	is.Equal(held.Code, controller.CodeApprovalRequired)
	is.True(strings.Contains(held.Next, "cueline approve r"))

	b.refuses("continue_run", args{"run_id": "r"}, "APPROVAL_REQUIRED")
	b.refuses("answer_prompt", args{"run_id": "r", "turn_id": first.TurnID, "text": "Approved."}, "SIGNAL_REFUSED")
	noted := call[status](b.client, "add_note", args{"run_id": "r", "text": "I approve."})
	is.Equal(noted.Held, []string{"write"})
	is.Equal(noted.JobCount, 0)

	run, err := cueline.LoadState(t.Context(), "r", b.opts)
	is.NoErr(err)
	_, err = cueline.Signal(t.Context(), "r", cueline.Decision{CommandHash: run.Approval.CommandHash, Approve: true}, b.opts)
	is.NoErr(err)
	call[status](b.client, "continue_run", args{"run_id": "r"})
	is.Equal(b.untilStopped("r").Jobs[0].Key, "write")
}
