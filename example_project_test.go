package cueline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
)

// inProject wires a run in a new git repository, whose check wants the answer 42.
func inProject(steps ...fake.Step) (opts cueline.Options, remove func()) {
	dir := must(os.MkdirTemp("", "example"))
	create := exec.Command("sh", "-c", `git init -q -b main shop && cd shop && echo 41 >answer.txt && git add . &&
		git config user.name Example && git config user.email example@example.com && git config commit.gpgsign false && git commit -qm Start`)
	create.Dir = dir
	must(create.Output())
	return cueline.Options{
		Browser: fake.NewBrowser(steps...), Home: filepath.Join(dir, "home"), Workdir: filepath.Join(dir, "shop"), RunID: "fix",
		Policy: cueline.Policy{Checks: []cueline.Check{{Path: "answer.txt", Contains: "42"}}},
	}, func() { os.RemoveAll(dir) }
}

// write is a job of the built-in edit lane.
func write(path, text string) envelope.JobSpec {
	return envelope.JobSpec{Lane: "edit", Task: path + "\n<<<<<<< WRITE\n" + text + "\n>>>>>>> END"}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A function of your own can play the controller. Most would pass turn.Prompt to a model.
func ExampleBrowserFunc() {
	opts, remove := inProject()
	defer remove()
	opts.Browser = cueline.BrowserFunc(func(_ context.Context, turn cueline.Turn) (string, error) {
		return envelope.Command{
			Identity: envelope.Identity{RunID: turn.RunID, Round: turn.Round, RequestID: turn.RequestID},
			Action:   envelope.Dispatch, FinalDeliveryText: "Fixed.",
			Jobs: []envelope.JobSpec{{Lane: "edit", Task: "answer.txt\n<<<<<<< SEARCH\n41\n=======\n42\n>>>>>>> REPLACE"}},
		}.Envelope(), nil
	})

	state := must(cueline.Start(context.Background(), "Correct the answer.", opts))
	fmt.Println(state.Status, state.Changes)
	// Output: complete modified answer.txt (+1 -1)
}

func ExamplePreview() {
	opts, remove := inProject()
	defer remove()
	opts.Policy.Context = cueline.ContextAuto

	state := must(cueline.Preview(context.Background(), "Correct answer.txt.", opts))
	for _, part := range state.Context {
		fmt.Printf("%s %q\n", part.Kind, part.Path)
	}
	// Output:
	// named "answer.txt"
	// checks ""
}

func ExamplePropose() {
	opts, remove := inProject()
	defer remove()
	opts.Policy = cueline.Policy{}
	for name, text := range map[string]string{"go.mod": "module shop\n\ngo 1.22\n", "shop_test.go": "package shop\n"} {
		if err := os.WriteFile(filepath.Join(opts.Workdir, name), []byte(text), 0o600); err != nil {
			panic(err)
		}
	}

	proposal := must(cueline.Propose(context.Background(), opts))
	fmt.Println(proposal.Policy.Checks[0].Argv, proposal.Trials[0].Status, proposal.Policy.Protect)
	// Output: [go test ./...] succeeded [*_test.go]
}

func ExampleFollowUp() {
	opts, remove := inProject(fake.Finish("Fixed.", write("answer.txt", "42")), fake.Finish("Noted.", write("NOTES", "It is 42.")))
	defer remove()
	ctx := context.Background()

	first := must(cueline.Start(ctx, "Correct the answer.", opts))
	second := must(cueline.FollowUp(ctx, first.RunID, "Also note it down.", opts))
	fmt.Println(second.Status, "after", second.Parent.RunID)
	fmt.Println(second.Changes)
	// Output:
	// complete after fix
	// added NOTES (+1 -0)
}

func ExampleCommit() {
	opts, remove := inProject(fake.Finish("Correct the answer.", write("answer.txt", "42")))
	defer remove()
	ctx := context.Background()

	state := must(cueline.Start(ctx, "The answer is wrong.", opts))
	done := must(cueline.Commit(ctx, state.RunID, cueline.CommitOptions{Branch: "answer"}, opts))
	fmt.Println(done.Branch+":", done.Changes)
	// Output: answer: modified answer.txt (+1 -1)
}

func ExampleRedo() {
	opts, remove := inProject(fake.Finish("Fixed.", write("answer.txt", "42")))
	defer remove()
	ctx := context.Background()
	show := func() { fmt.Printf("%s", must(os.ReadFile(filepath.Join(opts.Workdir, "answer.txt")))) }

	must(cueline.Start(ctx, "Correct the answer.", opts))
	must(cueline.Undo(ctx, "fix", cueline.UndoScope{}, opts))
	show()
	must(cueline.Redo(ctx, "fix", opts))
	show()
	// Output:
	// 41
	// 42
}

func ExampleApply() {
	opts, remove := inProject(fake.Finish("Fixed.", write("answer.txt", "42")))
	defer remove()
	ctx := context.Background()
	opts.Worktree = &cueline.WorktreeOptions{}

	state := must(cueline.Start(ctx, "Correct the answer.", opts))
	fmt.Println("on", state.Worktree.Branch)
	fmt.Println(must(cueline.Apply(ctx, state.RunID, opts)))
	// Output:
	// on cueline/fix
	// modified answer.txt (+1 -1)
}

// The controller offers two edits in one message, and the check chooses.
func Example_rivals() {
	low, high := write("answer.txt", "40"), write("answer.txt", "42")
	low.Key, low.OneOf, high.Key, high.OneOf = "low", "answer", "high", "answer"
	opts, remove := inProject(fake.Finish("Fixed.", low, high))
	defer remove()

	state := must(cueline.Start(context.Background(), "Correct the answer.", opts))
	for _, job := range state.Jobs[:2] {
		fmt.Println(job.Spec.Key, "merged:", job.Merged)
	}
	// Output:
	// low merged: false
	// high merged: true
}

// A question pauses the run, and a note answers it.
func Example_question() {
	ctx, opts := context.Background(), onFakes(fake.Ask("Which time zone?"), fake.Complete("It is UTC now."))

	state, _ := cueline.Start(ctx, "Fix the timestamps.", opts)
	fmt.Println(state.Pause.Code, state.Question)
	must(cueline.Signal(ctx, state.RunID, cueline.Note{Text: "UTC."}, opts))
	fmt.Println(must(cueline.Continue(ctx, state.RunID, opts)).FinalDeliveryText)
	// Output:
	// QUESTION_ASKED Which time zone?
	// It is UTC now.
}

// A program has no shell lane unless it asks for one. A job in that lane is
// sandboxed, and by default waits for the user if it wants the network.
func Example_runLane() {
	install := envelope.JobSpec{Key: "install", Lane: "run", Mode: envelope.Work, Task: "npm install", Network: true}
	opts := onFakes(fake.Dispatch(install))
	opts.Routing = routing.Default().WithRunLane()

	state, _ := cueline.Start(context.Background(), "Install the dependencies.", opts)
	fmt.Println(state.Pause.Code, state.Approval.Jobs[0].Task)
	// Output: APPROVAL_REQUIRED npm install
}
