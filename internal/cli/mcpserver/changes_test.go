package mcpserver

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestAskFollowUpAndCommit(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	b.sh(newRepository + "; echo mine >staged; git add staged")
	asked := b.answer(b.lead("r"), fake.Ask("In which language?"))
	is.Equal(asked.Question, "In which language?")
	is.True(strings.Contains(asked.Next, "answer_question"))
	b.refuses("answer_question", args{"run_id": "r", "text": "French.", "round": 2}, "does not wait")
	call[status](b.client, "answer_question", args{"run_id": "r", "text": "English.", "round": 1})
	answered := call[turn](b.client, "get_prompt", args{"run_id": "r"})
	is.True(strings.Contains(answered.Prompt, "English."))
	is.True(b.answer(answered, fake.Finish("Greet.", write("hello.txt", "Hello."))).FinalTextEarly)

	is.Equal(call[status](b.client, "follow_up", args{"run_id": "r", "request": "Say goodbye.", "new_run_id": "more"}).Parent, "r")
	b.answer(call[turn](b.client, "get_prompt", args{"run_id": "more"}), fake.Finish("Part.", write("bye.txt", "Bye.")))
	own := call[diff](b.client, "get_diff", args{"run_id": "more"}).Files
	is.True(len(own) == 1 && own[0].Hunks == "@@ -0,0 +1 @@\n+Bye.\n")
	is.Equal(len(call[diff](b.client, "get_diff", args{"run_id": "more", "chain": true}).Files), 2)

	commit := call[cueline.Committed](b.client, "commit_run", args{"run_id": "more", "branch": "greet", "message": "Greet and part"})
	is.Equal(b.sh("git show --format='%H %s' --name-only greet; git status --short"), commit.Commit+" Greet and part\n\nbye.txt\nhello.txt\nA  staged\n")
	is.True(call[cueline.Committed](b.client, "commit_run", args{"run_id": "more"}).Existed)

	_, err := cueline.Undo(t.Context(), "more", cueline.UndoScope{}, b.opts)
	is.NoErr(err)
	undone := call[status](b.client, "run_status", args{"run_id": "more"})
	is.True(undone.FilesUndone == 1 && undone.Changes[0].Job == "write")
}

func TestApplyAWorktree(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	b.sh(newRepository)
	b.worktree = true
	c := serveTo(t, b.config(b.root))
	c.answer(c.answer(c.lead("unproven"), writeHello()), fake.Blocked("No."))
	c.refuses("apply_run", args{"run_id": "unproven"}, "nothing has proved")
	c.refuses("get_prompt", args{"run_id": b.runAsUser("in-place", func(*cueline.Options) {}).RunID}, "worktree setting")

	is.True(strings.Contains(c.answer(c.lead("r"), fake.Finish("Done.", write("hello.txt", "Hello."))).Next, "apply_run"))
	worktree := call[status](c, "run_status", args{"run_id": "r"}).Worktree
	is.Equal(worktree.Root, filepath.Join(b.root+"-cueline", "r"))
	serveTo(t, b.config(worktree.Root)).refuses("apply_run", args{"run_id": "r"}, string(codeOutsideRoot))
	is.Equal(b.sh("ls"), "")
	is.Equal(call[cueline.Changes](c, "apply_run", args{"run_id": "r"}).Total, 1)
	is.Equal(b.sh("cat hello.txt"), "Hello.\n")
}

func TestALongDiffComesInPages(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	var lines []string
	for n := range 700 {
		lines = append(lines, fmt.Sprintf("line %090d", n))
	}
	later := write("z.txt", "Later.")
	later.Key = "later"
	b.answer(b.lead("r"), fake.Finish("Done.", write("long.txt", strings.Join(lines, "\n")), later))

	files := call[diff](b.client, "get_diff", args{"run_id": "r"}).Files
	is.True(files[0].Insertions == 700 && strings.Contains(files[1].Hunks, "+Later."))
	whole := files[0].Hunks
	for page := files[0]; page.NextOffset != nil; whole += page.Hunks {
		page = call[diff](b.client, "get_diff", args{"run_id": "r", "path": "long.txt", "offset": *page.NextOffset}).Files[0]
		is.True(len(page.Hunks) <= maxPageBytes)
	}
	is.Equal(whole, "@@ -0,0 +1,700 @@\n+"+strings.Join(lines, "\n+")+"\n")
}

func TestRedirectALiveAgent(t *testing.T) {
	is := is.New(t)
	started := make(chan struct{})
	b := newBench(t, cueline.Options{
		Browser: fake.NewBrowser(fake.Finish("Done.", envelope.JobSpec{Key: "port", Lane: "agent", Mode: envelope.Advise, Task: "Port it."})),
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
			"agent": {Candidates: []routing.Candidate{{ID: "live", Argv: []string{"agent"}, TaskInput: routing.TaskOnStdin, ACP: true}}},
		}},
		Runner: &fake.Runner{Func: func(ctx context.Context, job runner.Job) (runner.Outcome, error) {
			if job.Session == "chat-1" && strings.Contains(job.Task, "v2") {
				return runner.Outcome{}, nil
			}
			close(started)
			<-ctx.Done()
			return runner.Outcome{Status: runner.Cancelled, Session: "chat-1"}, nil
		}},
	})
	call[status](b.client, "start_run", args{"request": "Port it.", "run_id": "r"})
	<-started
	working := call[status](b.client, "run_status", args{"run_id": "r"})
	is.True(working.Jobs[0].Live && working.ChangesUnknown != "") // this runner keeps no checkpoints

	_, err := cueline.Signal(t.Context(), "r", cueline.Interrupt{Job: "port"}, b.opts)
	is.NoErr(err)
	paused := b.untilStopped("r")
	is.True(paused.Jobs[0].Paused && strings.Contains(paused.Next, "redirect_job"))
	call[status](b.client, "redirect_job", args{"run_id": "r", "job": "port", "text": "Use the v2 API."})
	end := b.untilStopped("r")
	is.Equal(end.Status, cueline.Complete)
	is.Equal(end.Jobs[1].For, "port")
}

func TestProposingChecksRunsAndSavesNothing(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{Policy: cueline.Policy{Checks: []cueline.Check{{Argv: []string{"true"}}}}})
	b.sh(`printf 'test:\n\ttouch ran\n' >Makefile`)
	got := call[proposal](b.client, "propose_checks", args{})
	is.Equal(got.Proposed.Checks, []string{"make test"})
	is.Equal(got.Current.Checks, []string{"true"})
	is.True(strings.Contains(got.Next, "cueline init"))
	is.Equal(b.sh("ls; ls "+b.opts.Home), "Makefile\n")
}
