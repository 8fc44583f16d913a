package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/routing"
)

// setRules fixes what the run may do and must prove, and returns the script that
// goes with that.
func setRules(ctx context.Context, opts *cueline.Options) (script, error) {
	goTest := []string{"go", "test", "./..."}
	opts.Policy.Context = cueline.ContextAuto
	// The built-in lanes need no agent.
	bundled := routing.Default()
	opts.Routing = &routing.Config{Version: bundled.Version, Lanes: map[string]routing.Lane{
		"read": bundled.Lanes["read"], "edit": bundled.Lanes["edit"],
	}}

	if exec.CommandContext(ctx, "git", "version").Run() != nil {
		say("rules", "none: without git there are no checkpoints, and so no gate.\n"+
			"Install git to have cueline prove the result.")
		opts.Routing.Lanes["test"] = routing.Lane{Candidates: []routing.Candidate{{ID: "go-test", Argv: goTest, TaskInput: routing.TaskOnStdin}}}
		return ungated(), nil
	}

	// A check may write to few places, and GOCACHE can be anywhere.
	cache, err := exec.CommandContext(ctx, "go", "env", "GOCACHE").Output()
	if err != nil {
		return nil, fmt.Errorf("the demo needs the go command on PATH: %w", err)
	}
	opts.Policy.Checks, opts.Policy.Protect = []cueline.Check{{Argv: goTest}}, []string{"*_test.go"}
	opts.Policy.CheckWritable = []string{strings.TrimSpace(string(cache))}
	opts.Policy.MaxCheckWait = 10 * time.Minute // a first build can be slow
	say("rules", "`go test ./...` must pass, and no test may change")
	return gated(), nil
}
