package cueline_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
)

// onFakes wires a run that needs no browser, no worker and no disk.
func onFakes(steps ...fake.Step) cueline.Options {
	return cueline.Options{Browser: fake.NewBrowser(steps...), Runner: &fake.Runner{}, Store: &fake.Store{}, RunID: "nightly-42"}
}

func ExampleStart() {
	state, err := cueline.Start(context.Background(), "Explain the failing test.", cueline.Options{
		Browser: fake.NewBrowser(
			fake.Dispatch(envelope.JobSpec{Key: "look", Lane: "default", Mode: envelope.Advise, Task: "Read the test."}),
			fake.Complete("The test expects UTC."),
		),
		Runner: &fake.Runner{},
		Store:  &fake.Store{},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Status, state.Jobs[0].Status, state.FinalDeliveryText)
	// Output: complete succeeded The test expects UTC.
}

func ExampleContinue() {
	ctx, opts := context.Background(), onFakes(fake.Wait(), fake.Complete("Done."))
	opts.Policy.MaxRounds = 1

	state, err := cueline.Start(ctx, "Tidy up.", opts)
	if paused, ok := errors.AsType[*cueline.Error](err); ok {
		fmt.Println(state.Status, paused.Code)
	}
	if state, err = cueline.Continue(ctx, state.RunID, opts); err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Status, "in round", state.Round)
	// Output:
	// paused MAX_ROUNDS_EXCEEDED
	// complete in round 2
}

func ExampleLoadState() {
	ctx, opts := context.Background(), onFakes(fake.Blocked("The input file is missing."))
	if _, err := cueline.Start(ctx, "Import the file.", opts); err != nil {
		log.Fatal(err)
	}

	state, err := cueline.LoadState(ctx, "nightly-42", cueline.Options{Store: opts.Store})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Status, state.Reason)
	// Output: blocked The input file is missing.
}

func ExampleSignal() {
	ctx, opts := context.Background(), onFakes(
		fake.Dispatch(envelope.JobSpec{Key: "fix", Lane: "default", Mode: envelope.Work, Task: "Fix it."}),
		fake.Complete("Fixed."),
	)
	opts.Policy.Work = cueline.WorkAsk

	state, _ := cueline.Start(ctx, "Fix the failing test.", opts)
	fmt.Println(state.Pause.Code, state.Approval.Jobs[0].Task)

	yes := cueline.Decision{CommandHash: state.Approval.CommandHash, Approve: true}
	if _, err := cueline.Signal(ctx, state.RunID, yes, opts); err != nil {
		log.Fatal(err)
	}
	state, err := cueline.Continue(ctx, state.RunID, opts)
	fmt.Println(state.Status, err)
	// Output:
	// APPROVAL_REQUIRED Fix it.
	// complete <nil>
}

func ExampleFollow() {
	ctx, opts := context.Background(), onFakes(fake.Complete("Nothing to do."))
	if _, err := cueline.Start(ctx, "Tidy up.", opts); err != nil {
		log.Fatal(err)
	}

	for event, err := range cueline.Follow(ctx, "nightly-42", 3, opts) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Sequence, event.Type)
	}
	// Output:
	// 4 controller_response_received
	// 5 controller_command_accepted
	// 6 run_completed
}

func ExampleVerify() {
	ctx := context.Background()
	opts := cueline.Options{Browser: fake.NewBrowser(fake.Complete("Done.")), Runner: &fake.Runner{}, Store: &fake.Store{}, RunID: "nightly"}
	state, err := cueline.Start(ctx, "Say when you are done.", opts)
	if err != nil {
		log.Fatal(err)
	}

	// Keep the head hash where no job can write, such as in a pull request.
	_, err = cueline.Verify(ctx, "nightly", state.Head.Hash, opts)
	fmt.Println(err)
	_, err = cueline.Verify(ctx, "nightly", "the hash of another log", opts)
	if e, ok := errors.AsType[*cueline.Error](err); ok {
		fmt.Println(e.Code)
	}
	// Output:
	// <nil>
	// VERIFY_FAILED
}
