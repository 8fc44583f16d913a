package fake_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

func Example() {
	test := envelope.JobSpec{Key: "test", Lane: "default", Mode: envelope.Advise, Task: "Run the tests."}
	state, err := cueline.Start(context.Background(), "Do the tests pass?", cueline.Options{
		Browser: fake.NewBrowser(fake.Dispatch(test), fake.Blocked("They do not.")),
		Runner: &fake.Runner{Func: func(context.Context, runner.Job) (runner.Outcome, error) {
			return runner.Outcome{Status: runner.Failed, Output: "FAIL: TestAdd"}, nil
		}},
		Store: &fake.Store{},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Status, state.Jobs[0].Output)
	// Output: blocked FAIL: TestAdd
}
