package main

import (
	"context"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
)

// A script plays the controller, with one step a round.
type script []fake.Step

// gated fixes the bug in one message: the first prompt holds the code and the failing
// test's output, and cueline tests the edit before it believes the final text.
func gated() script { return script{fake.Finish(fixed, fixJob())} }

// ungated runs the tests itself, since nothing else will.
func ungated() script {
	test := envelope.JobSpec{Key: "test", Lane: "test", Mode: envelope.Advise, Task: "Run the tests.", After: []string{fixJob().Key}}
	return script{fake.Finish(fixed, fixJob(), test)}
}

const fixed = "IsLeap now knows that a century leaps only every 400 years."

// bug is the line that the script replaces.
const bug = "\treturn year%4 == 0\n"

func fixJob() envelope.JobSpec {
	return envelope.JobSpec{Key: "fix-centuries", Lane: "edit", Mode: envelope.Work, Owns: []string{"leap.go"}, Task: `leap.go
<<<<<<< SEARCH
` + bug + `=======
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
	if !strings.Contains(prompt, bug) {
		step = fake.Blocked("The prompt does not show the line to fix.")
	} else if seen.Round <= len(s) {
		step = s[seen.Round-1]
	}
	return step(ctx, cueline.Turn{RunID: seen.RunID, Round: seen.Round, RequestID: seen.RequestID})
}
