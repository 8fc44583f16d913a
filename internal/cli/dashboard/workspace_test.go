package dashboard

import (
	"path/filepath"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func TestStartFollowUpAndCommit(t *testing.T) {
	g := newRig(t, fake.Finish("Add a greeting.", work("greet", "echo hello >greeting")), fake.Finish("Add a farewell.", work("part", "echo bye >farewell")))
	g.commitAll("echo mine >notes")
	g.sh("echo staged >>notes; git add notes; git branch taken")
	g.opts.Policy.Checks = []cueline.Check{{Argv: []string{"test", "-s", "greeting"}}}
	b := g.open("/")
	b.click("button", "New run…")
	b.see(".projects label:has(:checked)", "No check")
	b.click(".projects label", "test -s greeting")
	b.fill("#new-run textarea", "Greet.")
	b.click("#new-run button", "Start run")
	b.see("#ending", "Add a greeting.")

	b.see("#note button:enabled", "Follow up")
	b.fill("#note textarea", "Also say goodbye.")
	b.press(input.ControlLeft, input.Enter)
	b.see("#ending", "Add a farewell.")
	b.see(".person", "follows up test")
	b.click("nav a", "Changes")
	b.see("#run-diff", "farewell")
	g.lacks(b.text("#run-diff"), "greeting")
	b.click("#chain-diff summary", "")
	b.see("#chain-diff .ins", "hello")

	b.click("#changes button", "Commit…")
	b.fill("#commit input[name=branch]", "taken")
	b.click("#commit button", "Commit")
	b.see("#commit .fault", "taken")
	b.fill("#commit input[name=branch]", "-greeting")
	b.click("#commit button", "Commit")
	b.see(".message", "on taken-greeting")
	g.Equal(g.sh("git show --format=%s --name-only; git status --short"), "Add a greeting\n\nfarewell\ngreeting\nM  notes\n")

	b.click(".message [data-dismiss]", "")
	b.click("nav a", "Conversation")
	b.click("#chain a", "Greet.")
	b.see("#chain a", "Also say goodbye.")
}

func TestApplyAWorktree(t *testing.T) {
	g := newRig(t, fake.Finish("Done.", work("greet", "echo hello >greeting")))
	g.commitAll("touch file")
	b := g.open("/")
	b.click("button", "New run…")
	b.click(".projects label", g.opts.Workdir)
	b.click("label", "worktree")
	b.fill("#new-run textarea", "Greet.")
	b.click("#new-run button", "Start run")
	b.see("#facts", "cueline/test")

	g.sh("echo mine >greeting")
	b.click("#ending button", "Apply")
	b.see("#ending .fault", "both changed greeting")
	g.sh("rm greeting")
	b.click("#ending button", "Apply")
	b.see(".message", "Applied to your checkout")
	g.Equal(g.sh("cat greeting"), "hello\n")
	g.has(g.get("/", "project", g.state().Worktree.Checkout), "listed-test", ">"+filepath.Base(g.opts.Workdir)+"</span>")
}

func TestUndoWithItsConfirmationAndRedo(t *testing.T) {
	owning := work("owning", "echo run >answer; echo user >>notes")
	owning.Owns = []string{"answer"}
	g := newRig(t, fake.Dispatch(owning), fake.Finish("Done.", work("other", "touch other")))
	g.commitAll("echo mine >notes")
	g.run("Edit.")
	b := g.open("/runs/test")
	g.lacks(b.text("#ending"), "all the same")
	b.click("#ending button", "Undo changes")
	b.see("#ending .fault", "may hold your own edits")
	g.Equal(g.sh("cat notes"), "mine\nuser\n")
	b.click("#ending button", "Undo all the same")
	b.see("#ending .problem", "An undo has taken back the changes to answer, notes, other")
	g.Equal(g.sh("git status --short"), "")
	g.lacks(b.text("#ending"), "Commit", "Undo changes")

	b.click(".message [data-dismiss]", "")
	b.click("nav a", "Changes")
	b.see("#changes .problem", "Undone")
	b.click("#changes button", "Redo")
	b.see("#changes button", "Commit")
	g.Equal(g.sh("cat notes"), "mine\nuser\n")

	b.click("nav a", "Conversation")
	b.click(".job summary", "other")
	b.click(".job button", "Undo this job")
	b.see("#ending .problem", "the changes to other.")
	g.Equal(g.sh("ls"), "answer\nnotes\n")
}

func TestUndoOffersToRemoveWhatChecksWrote(t *testing.T) {
	g := newRig(t, fake.Finish("Done.", work("fix", "touch fixed")))
	g.commitAll("touch file")
	g.opts.Policy.Checks = []cueline.Check{{Argv: []string{"touch", "coverage.out"}}}
	g.run("Fix.")
	b := g.open("/runs/test")
	b.click("#ending button", "Undo changes")
	b.see(".message", "coverage.out")
	b.click(".message button", "Remove the checks' files too")
	b.see("#ending .problem", "coverage.out")
	g.Equal(g.sh("ls"), "file\n")
}
