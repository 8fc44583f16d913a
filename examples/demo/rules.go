package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/routing"
)

// setRules fixes what the run may do and must prove, and returns the script that
// goes with that.
func setRules(ctx context.Context, opts *cueline.Options) (script, error) {
	goTest := []string{"go", "test", "./..."}
	// The built-in lanes need no agent.
	bundled := routing.Default()
	opts.Routing = &routing.Config{Version: bundled.Version, Lanes: map[string]routing.Lane{
		"read": bundled.Lanes["read"], "edit": bundled.Lanes["edit"],
	}}

	if exec.CommandContext(ctx, "git", "version").Run() != nil {
		say("rules", "none: without git there are no checkpoints, and so no gate.\n"+
			"Install git to see a false claim of success refused.")
		opts.Routing.Lanes["test"] = routing.Lane{Candidates: []routing.Candidate{{ID: "go-test", Argv: goTest, TaskInput: routing.TaskOnStdin}}}
		return ungated(), nil
	}

	// A check may write to few places, and GOCACHE can be anywhere.
	cache, err := exec.CommandContext(ctx, "go", "env", "GOCACHE").Output()
	if err != nil {
		return nil, fmt.Errorf("the demo needs the go command on PATH: %w", err)
	}
	opts.Policy = cueline.Policy{
		Checks:        []cueline.Check{{Argv: goTest}},
		Protect:       []string{"leap_test.go"},
		CheckWritable: []string{strings.TrimSpace(string(cache))},
	}
	say("rules", "`go test ./...` must pass, and leap_test.go must not change")
	return gated(), nil
}
