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
	if job.KnownAgent {
		installed := agent.Installed{Name: string(job.Format), Program: pl.Program, Script: pl.Script}
		if err := p.agents.Check(ctx, installed, job.Argv, environ(job), job.Workspace); err != nil {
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

func (pl plan) needsPrivate() bool {
	return pl.Confined || pl.Sandbox != nil || pl.Job.KnownAgent || len(pl.Job.Files) > 0
}

// privateDir is short, because programs put sockets in it.
func privateDir(tempDir, token string) string {
	return filepath.Join(tempDir, "cueline-"+token[:min(len(token), 12)])
}
