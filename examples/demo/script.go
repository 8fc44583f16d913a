package main

import (
	"context"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
)

// A script plays the controller, with one step a round.
type script []fake.Step

// gated claims success too early, and has to earn it.
func gated() script {
	return script{
		fake.Complete("All tests pass now."),
		fake.Dispatch(readJob()),
		fake.Dispatch(fixJob()),
		fake.Complete(fixed),
	}
}

// ungated runs the tests itself, since nothing else will.
func ungated() script {
	test := func(key string) envelope.JobSpec {
		return envelope.JobSpec{Key: key, Lane: "test", Mode: envelope.Advise, Task: "Run the tests."}
	}
	return script{
		fake.Dispatch(test("test"), readJob()),
		fake.Dispatch(fixJob()),
		fake.Dispatch(test("test-again")),
		fake.Complete(fixed),
	}
}

const fixed = "IsLeap now knows that a century leaps only every 400 years."

func readJob() envelope.JobSpec {
	return envelope.JobSpec{Key: "read-code", Lane: "read", Mode: envelope.Advise, Task: "leap.go"}
}

func fixJob() envelope.JobSpec {
	return envelope.JobSpec{Key: "fix-centuries", Lane: "edit", Mode: envelope.Work, Owns: []string{"leap.go"}, Task: `leap.go
<<<<<<< SEARCH
	return year%4 == 0
=======
	return year%4 == 0 && (year%100 != 0 || year%400 == 0)
>>>>>>> REPLACE`}
}

// reply sees only the prompt's text, as a model would.
func (s script) reply(ctx context.Context, prompt string) (string, error) {
	seen, err := envelope.ReadObservation(prompt)
	if err != nil {
		return "", err
	}
	step := fake.Blocked("The script has run out.")
	if seen.Round <= len(s) {
		step = s[seen.Round-1]
	}
	return step(ctx, cueline.Turn{RunID: seen.RunID, Round: seen.Round, RequestID: seen.RequestID})
}
