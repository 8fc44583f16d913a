package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/internal/sandbox"
	"github.com/cueline-go/cueline/runner/internal/agent"
)

// A plan is a job that the host has checked and looked up. It is all that a
// keeper is told.
type plan struct {
	Job     Job
	Program string
	// Script goes before the arguments, if Program is an interpreter.
	Script string
	Origin string
	// Home is cueline's, and TempDir is where the job's private folder goes.
	Home, TempDir string

	// At most one of Confined and Sandbox is set.
	Confined           bool
	Sandbox            *sandbox.Tool
	Readable, Writable []string

	inKeeper bool
}

func (p *Process) plan(ctx context.Context, job Job) (plan, error) {
	if len(job.Argv) == 0 {
		return plan{}, errors.New("the job names no program")
	}
	if job.Format != Text && newTranscript(job.Format) == nil {
		return plan{}, fmt.Errorf("unknown output format %q; use codex, claude, gemini or none", job.Format)
	}
	if job.ACP && (job.Format != Text || job.KnownAgent) || !job.ACP && job.ACPAgent != "" {
		return plan{}, errors.New("the job mixes the settings of a live agent with those of a program that prints its answer")
	}
	for _, file := range job.Files {
		if !isFileName(file.Name) || file.Arg < 1 || file.Arg >= len(job.Argv) {
			return plan{}, fmt.Errorf("file %q needs a plain name and the index of an argument", file.Name)
		}
	}
	pl := plan{Job: job, Origin: p.Origin(), Home: p.home}
	var err error
	if pl.Program, pl.Script, err = findProgram(job); err != nil {
		return plan{}, err
	}
	if pl.TempDir, err = filepath.Abs(os.TempDir()); err != nil {
		return plan{}, err
	}
	if name, known := knownAgent(job); known {
		installed := agent.Installed{Name: name, Program: pl.Program, Script: pl.Script}
		launch := agent.Launch{Policy: pl.policy(""), Args: job.Argv, Confined: job.Confine != nil && CanConfine() == nil}
		if err := p.agents.Check(ctx, installed, launch); err != nil {
			return plan{}, err
		}
	}
	switch {
	case job.Sandbox != nil:
		tool, err := p.prober.Tool(ctx, job.Workspace)
		if err != nil {
			return plan{}, fmt.Errorf("the job needs the sandbox: %w", err)
		}
		pl.Sandbox = &tool
	case job.Confine == nil:
		return pl, nil
	case CanConfine() == nil:
		pl.Confined = true
	case job.Confine.Required:
		return plan{}, fmt.Errorf("the job must be confined, but %w", CanConfine())
	default:
		return pl, nil
	}
	err = pl.checkLimits()
	return pl, err
}

// knownAgent returns the name under which package agent knows the job's program.
func knownAgent(job Job) (name string, known bool) {
	if job.ACPAgent != "" {
		return job.ACPAgent + agent.OverACP, true
	}
	return string(job.Format), job.KnownAgent
}

func (pl plan) needsPrivate() bool {
	_, known := knownAgent(pl.Job)
	return pl.Confined || pl.Sandbox != nil || known || len(pl.Job.Files) > 0
}

// privateDir is short, because programs put sockets in it.
func privateDir(tempDir, token string) string {
	return filepath.Join(tempDir, "cueline-"+token[:min(len(token), 12)])
}
