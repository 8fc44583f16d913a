package mcpserver

import (
	"context"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/project"
	"github.com/cueline-go/cueline/internal/workspace"
)

type proposeInput struct {
	Workdir string `json:"workdir,omitempty" jsonschema:"A project's folder inside the server's root. Default: the root."`
}

type proposal struct {
	Proposed gates    `json:"proposed" jsonschema:"What the project's files suggest. None of it was run or saved."`
	Current  gates    `json:"current" jsonschema:"What a run in that folder must pass today."`
	Notes    []string `json:"notes,omitempty"`
	Next     string   `json:"next"`
}

type gates struct {
	Checks  []string `json:"checks,omitempty"`
	Protect []string `json:"protect,omitempty"`
}

// proposeChecks does not try the checks, as cueline.Propose does: that would run the
// project's code outside the sandbox, whatever the server's policy says.
func (s *server) proposeChecks(ctx context.Context, in proposeInput) (proposal, error) {
	dir, err := s.bounds.folder(in.Workdir)
	if err != nil {
		return proposal{}, err
	}
	current, err := s.bounds.policyIn(dir)
	if err != nil {
		return proposal{}, err
	}
	var guess project.Guess
	rules, err := workspace.ReadRules(ctx, dir)
	if err == nil {
		guess, err = project.Inspect(ctx, dir, rules.Root(dir))
	}
	if err != nil {
		return proposal{}, refusal(controller.CodeWorkdirInvalid, "name a project's own folder", "cannot read the project: %v", err)
	}

	out := proposal{Proposed: gates{Protect: guess.Protect}, Current: gates{Protect: current.Protect}, Notes: guess.Notes}
	for _, check := range guess.Checks {
		out.Proposed.Checks = append(out.Proposed.Checks, argv.Join(check.Argv))
	}
	for _, check := range current.Checks {
		out.Current.Checks = append(out.Current.Checks, check.String())
	}
	command := "cueline init --workdir " + argv.Quote(dir)
	if len(guess.Checks) == 0 {
		command += ` --check "PROGRAM ARGS"`
	}
	out.Next = "only the user can save checks: ask them to run `" + command + "`, which tries each one first"
	return out, nil
}
