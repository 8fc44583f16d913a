package routing_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func Example() {
	config := routing.Default()
	config.Lanes["history"] = routing.Lane{
		Description: "Shows the commits that touched the path in the task.",
		Candidates:  []routing.Candidate{{ID: "git-log", Argv: []string{"git", "log", "--", "{task}"}, Confine: true}},
	}
	available := func(context.Context, runner.Job) error { return nil } // or a Runner's Available

	req := routing.Request{Spec: envelope.JobSpec{Lane: "history", Mode: envelope.Advise, Task: "main.go"}}
	candidate, err := config.Choose(context.Background(), req, available)
	if err != nil {
		log.Fatal(err)
	}
	req.Spec.Runner = candidate.ID
	job, err := config.Resolve(req)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Argv)
	// Output: [git log -- main.go]
}

func ExampleParse() {
	_, err := routing.Parse("routing.json", []byte(`{"version": 1, "lanes": {
  "default": {"candidates": [{"id": "mine", "args": ["my-agent", "{task}"]}]}
}}`))
	fmt.Println(err)
	// Output: ROUTING_CONFIG_INVALID: routing.json:2:45: lanes.default.candidates[0]: unknown key "args"; did you mean "argv"?
}
