package mcpserver

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func link(t *testing.T, target, path string) {
	if err := os.Symlink(target, path); err != nil {
		t.Skip("cannot make links:", err)
	}
}

// steering is a valid call of each tool that directs a run.
func steering(run *cueline.State) map[string]args {
	return map[string]args{
		"continue_run":    {"run_id": run.RunID},
		"add_note":        {"run_id": run.RunID, "text": "Go on."},
		"get_prompt":      {"run_id": run.RunID},
		"answer_prompt":   {"run_id": run.RunID, "turn_id": run.Turn.ID, "text": "Done."},
		"answer_question": {"run_id": run.RunID, "text": "Yes."},
		"redirect_job":    {"run_id": run.RunID, "job": "any", "text": "Turn."},
		"follow_up":       {"run_id": run.RunID, "request": "More."},
		"commit_run":      {"run_id": run.RunID},
		"apply_run":       {"run_id": run.RunID},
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
		b.refuses("propose_checks", args{"workdir": dir}, string(codeOutsideRoot))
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
		for _, tool := range []string{"run_status", "run_events", "run_receipt", "cancel_run", "get_diff"} {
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
	for _, setting := range []string{"config", "routing", "checks", "work", "controller_cmd", "network", "protect", "env", "allow_write", "worktree"} {
		b.refuses("start_run", args{"request": "x", setting: "mine"}, setting)
	}
	is.New(t).Equal(len(call[runList](b.client, "list_runs", nil).Runs), 0)
}

func TestWiderRunsCannotBeSteered(t *testing.T) {
	testenv.Program(t, "git")
	b := newBench(t, cueline.Options{Runner: &fake.Runner{}, Policy: cueline.Policy{
		Work: cueline.WorkAsk, RequireConfinement: true, Review: "claude", Protect: []string{"./tests/", "*_test.go"}, CheckWritable: []string{"~/.npm"},
		SandboxChecks: true, AllowRead: []string{"~/data"}, AllowWrite: []string{"~/out"}, Env: []string{"APP_ENV"},
		Checks: []cueline.Check{{Argv: []string{"~/bin/test"}}, {Path: "./NEWS", Changed: true}},
	}})
	link(t, b.folder("spec"), filepath.Join(b.root, "tests"))
	for name, widen := range map[string]func(*cueline.Options){
		"work":        func(o *cueline.Options) { o.Policy.Work = cueline.WorkAllow },
		"checks":      func(o *cueline.Options) { o.Policy.Checks = o.Policy.Checks[1:] },
		"file-check":  func(o *cueline.Options) { o.Policy.Checks = []cueline.Check{o.Policy.Checks[0], {Path: "NEWS"}} },
		"protect":     func(o *cueline.Options) { o.Policy.Protect = nil },
		"subfolder":   func(o *cueline.Options) { o.Workdir = b.folder("app") },
		"review":      func(o *cueline.Options) { o.Policy.Review = "" },
		"confinement": func(o *cueline.Options) { o.Policy.RequireConfinement = false },
		"writable":    func(o *cueline.Options) { o.Policy.CheckWritable = []string{"~"} },
		"glob":        func(o *cueline.Options) { o.Policy.Protect = []string{"tests", "app/*_test.go"} },
		"link":        func(o *cueline.Options) { o.Policy.Protect = []string{"spec", "*_test.go"} },
		"network":     func(o *cueline.Options) { o.Policy.Network = cueline.NetworkAllow },
		"sandbox":     func(o *cueline.Options) { o.Policy.SandboxChecks = false },
		"read":        func(o *cueline.Options) { o.Policy.AllowRead = []string{"~/data", "~/.aws"} },
		"write":       func(o *cueline.Options) { o.Policy.AllowWrite = []string{"~/data"} },
		"env":         func(o *cueline.Options) { o.Policy.Env = []string{"APP_ENV", "EDITOR"} },
		"shell":       func(o *cueline.Options) { o.Routing = o.Routing.WithRunLane() },
		"arguments": func(o *cueline.Options) {
			o.Routing = routing.Default()
			o.Routing.Lanes["claude"].Candidates[0].Argv[0] = "other"
		},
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
			o.Policy.Work, o.Policy.Protect = cueline.WorkDeny, []string{"docs", "tests", "*_test.go"}
			o.Policy.Network, o.Policy.AllowRead, o.Policy.Env = cueline.NetworkDeny, nil, nil
			o.Routing = routing.Default()
			delete(o.Routing.Lanes, "search")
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

// A new field of the policy must be compared in widerSetting, or be known to grant nothing.
func TestEveryPolicyFieldIsAccountedFor(t *testing.T) {
	compared := "Work Network Checks Protect Review RequireConfinement UnconfinedChecks SandboxChecks CheckWritable AllowRead AllowWrite Env"
	harmless := "MaxRounds MaxDuration MaxStagnantRounds MaxRetryWait MaxConcurrent Context Include MaxCheckWait PromptBudget Evidence NoQuestions"
	for field := range reflect.TypeFor[cueline.Policy]().Fields() {
		if !slices.Contains(strings.Fields(compared+" "+harmless), field.Name) {
			t.Errorf("may a client steer a run that has another %s?", field.Name)
		}
	}
}

func TestARunOfRelease1StaysSteerable(t *testing.T) {
	is := is.New(t)
	root := resolve("", t.TempDir())
	b, err := newBounds(Config{Root: root, Runs: steer.Runs{Options: cueline.Options{Routing: routing.Default().WithRunLane(), Policy: cueline.Policy{Network: cueline.NetworkDeny}}}})
	is.NoErr(err)
	old := &cueline.State{Workdir: root, Routing: routing.Default()}
	old.Routing.Lanes["default"].Candidates[0].Argv = []string{"codex", "exec", "-"}
	is.NoErr(b.checkSteerable(old))
	old.Routing.Lanes["default"].Candidates[0].ID = "shell"
	is.True(hasCode(b.checkSteerable(old), codeBeyondLimit))
}

func TestRunsGetTheProjectsSavedChecksAndNoMoreFreedom(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{Runner: &fake.Runner{}})
	shop, checks := b.folder("shop"), []cueline.Check{{Name: "tests", Argv: []string{"make", "test"}}}
	config := b.config(b.root)
	config.Saved = func(dir string) (Saved, error) {
		if !strings.HasPrefix(dir, shop) {
			return Saved{}, nil
		}
		return Saved{Project: shop, Policy: cueline.Policy{
			Checks: checks, Protect: []string{"*_test.go"}, SandboxChecks: true, Work: cueline.WorkAsk,
			Network: cueline.NetworkAllow, AllowWrite: []string{"/data"}, Env: []string{"APP_ENV"},
		}}, nil
	}
	c := serveTo(t, config)
	started := call[status](c, "start_run", args{"request": "x", "relay": true, "run_id": "r", "workdir": "shop"})
	is.Equal([]string{started.Gates[0].Name, started.Gates[1].Name}, []string{"tests", "*_test.go"})
	is.True(started.Gates[1].Unmatched && len(started.Warnings) == 1)
	run, err := cueline.LoadState(t.Context(), "r", b.opts)
	is.NoErr(err)
	p := run.Policy
	is.True(p.SandboxChecks && p.Work == cueline.WorkAsk && p.Network == cueline.NetworkAsk && p.AllowWrite == nil && p.Env == nil)
	is.True(call[turn](c, "get_prompt", args{"run_id": "r"}).Prompt != "")

	b.sh("git init -q shop; git init -q shop/nested")
	for _, dir := range []string{b.folder("shop/web"), "shop/nested"} {
		c.refuses("start_run", args{"request": "x", "relay": true, "workdir": dir}, "only part of one")
	}
	for tool, in := range steering(b.runAsUser("unchecked", func(o *cueline.Options) { o.Workdir = shop })) {
		c.refuses(tool, in, string(codeBeyondLimit))
	}
}

func TestOnlyTheUserAllowsTheNetworkOrAChangeToGit(t *testing.T) {
	is := is.New(t)
	var b bench
	b = newBench(t, cueline.Options{Routing: routing.Default().WithRunLane(), Policy: cueline.Policy{Protect: []string{"tests"}}, Runner: &fake.Runner{
		Func: func(context.Context, runner.Job) (runner.Outcome, error) {
			b.sh("git config core.fsmonitor ./watch")
			return runner.Outcome{}, nil
		},
	}})
	b.sh(newRepository)
	script := envelope.JobSpec{Key: "script", Lane: "run", Mode: envelope.Work, Task: "true", Network: true}
	b.answer(b.lead("online"), fake.Dispatch(script))
	is.True(strings.Contains(call[status](b.client, "run_status", args{"run_id": "online"}).Risks[0], "network"))
	b.refuses("continue_run", args{"run_id": "online"}, "APPROVAL_REQUIRED")

	script.Network = false
	asked := b.answer(b.answer(b.answer(b.lead("hook"), fake.Dispatch(script)), fake.Complete("Done.")), fake.Complete("It stays."))
	is.Equal(asked.Code, controller.CodeGitChanged)
	is.True(strings.Contains(asked.Next, "ask the user"))
	call[status](b.client, "add_note", args{"run_id": "hook", "text": "I accept."})
	call[status](b.client, "continue_run", args{"run_id": "hook"})
	gates := b.untilStopped("hook").Gates
	is.Equal(gates[len(gates)-1].Kind, controller.GateGit)
}

func TestAServerThatDeniesWorkCommitsNothing(t *testing.T) {
	b := newBench(t, cueline.Options{Policy: cueline.Policy{Work: cueline.WorkDeny}})
	b.answer(b.lead("r"), fake.Complete("Done."))
	b.refuses("commit_run", args{"run_id": "r"}, "--work deny")
	b.refuses("apply_run", args{"run_id": "r"}, "--work deny")
}
