package mcpserver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/receipt"
	"github.com/cueline-go/cueline/runner"
)

func TestToolsOnOffer(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	is.Equal(b.InitializeResult().ServerInfo.Version, "1.2.3")

	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "mcp.md"))
	is.NoErr(err)
	readOnly := map[string]bool{}
	for tool, err := range b.Tools(t.Context(), nil) {
		is.NoErr(err)
		is.True(strings.Contains(string(manual), "| `"+tool.Name+"` |")) // the manual lists it
		readOnly[tool.Name] = tool.Annotations.ReadOnlyHint
	}
	is.Equal(readOnly, map[string]bool{
		"list_runs": true, "run_status": true, "run_events": true, "run_receipt": true, "get_prompt": true,
		"start_run": false, "continue_run": false, "cancel_run": false, "add_note": false, "answer_prompt": false,
		"get_diff": true, "propose_checks": true,
		"answer_question": false, "redirect_job": false, "follow_up": false, "commit_run": false, "apply_run": false,
	})
}

func TestRunFromStartToReceipt(t *testing.T) {
	is := is.New(t)
	testenv.Program(t, "git")
	b := newBench(t, cueline.Options{
		Browser: fake.NewBrowser(writeHello(), fake.Complete("Written.")),
		Policy:  cueline.Policy{Checks: []cueline.Check{{Path: "hello.txt", Contains: "Hello."}}},
	})
	const request = "--work=allow $(touch x) `y` \"z\"\n🙂"
	id := call[status](b.client, "start_run", args{"request": request}).RunID

	end := b.untilStopped(id)
	is.Equal(end.Status, cueline.Complete)
	is.Equal(end.FinalDeliveryText, "Written.")
	is.Equal(end.FilesChanged, 1)
	is.Equal(end.Gates[0].Status, controller.GatePassed)
	is.Equal(end.Jobs[0].Key, "write")
	is.Equal(end.RoundLimit, defaultRounds) // the library's default is the one that the server assumes
	is.Equal(call[runList](b.client, "list_runs", nil).Runs[0].Request, request)
	is.Equal(call[status](b.client, "continue_run", args{"run_id": id}), end)

	for asJSON, opening := range map[bool]string{false: "## cueline receipt", true: "{"} {
		text, failed := b.try("run_receipt", args{"run_id": id, "json": asJSON})
		is.True(!failed && strings.HasPrefix(text, opening) && !strings.Contains(text, b.root))
		_, head, err := receipt.Head([]byte(text))
		is.NoErr(err)
		_, err = cueline.Verify(t.Context(), id, head, b.opts)
		is.NoErr(err)
	}
}

func TestNoteAndContinue(t *testing.T) {
	is := is.New(t)
	browser := fake.NewBrowser(writeHello(), fake.Complete("Done."))
	b := newBench(t, cueline.Options{Browser: browser})
	call[status](b.client, "start_run", args{"request": "Greet.", "run_id": "r", "max_rounds": 1})
	paused := b.untilStopped("r")
	is.Equal(paused.Code, controller.CodeMaxRounds)
	is.True(strings.Contains(paused.Next, "continue_run"))

	call[status](b.client, "add_note", args{"run_id": "r", "text": "Be brief."})
	call[status](b.client, "continue_run", args{"run_id": "r"})
	is.Equal(b.untilStopped("r").Status, cueline.Complete)
	is.True(strings.Contains(browser.Turns()[1].Prompt, "Be brief."))
}

func TestCancelOneJobAndThenTheRun(t *testing.T) {
	is := is.New(t)
	started := make(chan struct{})
	b := newBench(t, cueline.Options{
		Browser: fake.NewBrowser(fake.Dispatch(envelope.JobSpec{Key: "slow", Lane: "default", Mode: envelope.Advise, Task: "Think."}), thinks),
		Runner: &fake.Runner{Func: func(ctx context.Context, _ runner.Job) (runner.Outcome, error) {
			close(started)
			<-ctx.Done()
			return runner.Outcome{}, ctx.Err()
		}},
	})
	call[status](b.client, "start_run", args{"request": "Think.", "run_id": "r"})
	<-started

	b.refuses("cancel_run", args{"run_id": "r", "job": "other"}, "JOB_NOT_FOUND")
	after := call[status](b.client, "cancel_run", args{"run_id": "r", "job": "slow"})
	is.Equal(after.Jobs[0].Status, runner.Cancelled)
	is.Equal(after.Status, cueline.Running)

	after = call[status](b.client, "cancel_run", args{"run_id": "r", "reason": "Enough."})
	is.Equal(after.Status, cueline.Cancelled)
	is.Equal(after.Reason, "Enough.")
}

func TestEventsComeOnceEachInBoundedPages(t *testing.T) {
	is := is.New(t)
	var jobs []envelope.JobSpec
	for i := range 64 {
		jobs = append(jobs, envelope.JobSpec{Key: fmt.Sprint("job", i), Lane: "default", Mode: envelope.Advise, Task: "Talk."})
	}
	b := newBench(t, cueline.Options{
		Browser: fake.NewBrowser(fake.Dispatch(jobs...), fake.Complete("Done.")),
		Store:   &fake.Store{},
		Runner: &fake.Runner{Func: func(context.Context, runner.Job) (runner.Outcome, error) {
			return runner.Outcome{Output: strings.Repeat("é", 5_000) + " the end"}, nil
		}},
	})
	call[status](b.client, "start_run", args{"request": "Talk.", "run_id": "r"})
	end := b.untilStopped("r")
	is.Equal(end.JobCount, 64)
	is.Equal(len(end.Jobs), maxJobs)

	var cursor int64
	outputs := 0
	for more := true; more; {
		page := call[eventPage](b.client, "run_events", args{"run_id": "r", "after": cursor})
		size := 0
		for _, e := range page.Events {
			cursor++
			is.Equal(e.Sequence, cursor)
			size += len(e.Summary + e.Text + e.Output)
			if strings.HasPrefix(e.Output, cutMark+"é") && strings.HasSuffix(e.Output, " the end") {
				outputs++
			}
		}
		is.True(len(page.Events) <= maxEvents && size <= maxPageBytes)
		is.Equal(page.Cursor, cursor)
		more = page.More
	}
	is.Equal(cursor, end.Cursor)
	is.Equal(outputs, 64)
	is.Equal(call[eventPage](b.client, "run_events", args{"run_id": "r", "after": cursor, "wait": true}), eventPage{Events: []event{}, Cursor: cursor})
}

func TestListIsBoundedAndSurvivesADamagedLog(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{Runner: &fake.Runner{}})
	for i := range maxRuns + 2 {
		b.runAsUser(fmt.Sprint("r", i), func(*cueline.Options) {})
	}
	is.NoErr(os.WriteFile(filepath.Join(b.opts.Home, "runs", "r0", "events.jsonl"), []byte("damaged\n"), 0o600))

	list := call[runList](b.client, "list_runs", nil)
	is.Equal(len(list.Runs), maxRuns)
	is.Equal([]int{list.Older, list.Unreadable}, []int{1, 1})
	is.True(list.Runs[0].UpdatedAt.After(list.Runs[maxRuns-1].UpdatedAt))
}

func TestBadInput(t *testing.T) {
	b := newBench(t, cueline.Options{})
	b.lead("taken")
	b.refuses("start_run", args{}, "request")
	b.refuses("start_run", args{"request": " \n"}, "REQUEST_EMPTY")
	b.refuses("start_run", args{"request": "x", "run_id": "--work=allow"}, "RUN_ID_INVALID")
	b.refuses("start_run", args{"request": "x", "run_id": "taken", "relay": true}, "RUN_ALREADY_EXISTS")
	b.refuses("start_run", args{"request": "x", "workdir": "missing"}, "WORKDIR_INVALID")
	b.refuses("start_run", args{"request": "x", "workdir": "nul\x00"}, "WORKDIR_INVALID")
	b.refuses("start_run", args{"request": "x", "max_rounds": "many"}, "max_rounds")
	b.refuses("run_status", args{"run_id": "missing"}, "RUN_NOT_FOUND")
	b.refuses("run_events", args{"run_id": "../taken"}, "RUN_ID_INVALID")
	b.refuses("answer_question", args{"run_id": "taken", "text": "Yes."}, "does not wait for an answer")
	b.refuses("redirect_job", args{"run_id": "taken", "job": "any", "text": " "}, "the direction is empty")
	b.refuses("follow_up", args{"run_id": "taken", "request": "More."}, "FOLLOW_UP_REFUSED")
	b.refuses("follow_up", args{"run_id": "taken", "request": "More.", "new_run_id": "taken"}, "RUN_ALREADY_EXISTS")
	b.refuses("commit_run", args{"run_id": "taken"}, "COMMIT_REFUSED")
	b.refuses("get_diff", args{"run_id": "taken", "offset": 1}, "offset needs a path")
	b.refuses("get_diff", args{"run_id": "taken", "path": "missing"}, "is not in that diff")
	b.refuses("add_note", args{"run_id": "taken", "text": ""}, "the note is empty")
}

func TestBadConfig(t *testing.T) {
	is := is.New(t)
	err := Serve(t.Context(), new(drivers).config(filepath.Join(t.TempDir(), "missing")))
	is.True(err != nil && strings.Contains(err.Error(), "--root"))
	err = Serve(t.Context(), Config{})
	is.True(err != nil && strings.Contains(err.Error(), "needs Start"))
}
