package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// tokenEnv marks a job's processes, so that they can be found once they have
// neither the worker's session nor a parent in it.
const tokenEnv = "CUELINE_JOB_TOKEN"

// A plan is a job that the host has checked and looked up. It is all that a
// keeper is told.
type plan struct {
	Job     Job
	Program string
	Origin  string
	// TempDir is where the job's private folder goes.
	TempDir  string
	Confined bool
	Writable []string

	inKeeper bool
}

func (p *Process) plan(job Job) (plan, error) {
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
	pl := plan{Job: job, Origin: p.Origin()}
	var err error
	if pl.Program, err = exec.LookPath(job.Argv[0]); err != nil {
		return plan{}, err
	}
	if pl.Program, err = filepath.Abs(pl.Program); err != nil {
		return plan{}, err
	}
	if pl.TempDir, err = filepath.Abs(os.TempDir()); err != nil {
		return plan{}, err
	}
	if job.Confine == nil {
		return pl, nil
	}
	if err := CanConfine(); err != nil {
		if job.Confine.Required {
			return plan{}, fmt.Errorf("the job must be confined, but %w", err)
		}
		return pl, nil
	}
	pl.Confined = true
	pl.Writable, err = writablePaths(job, p.home, pl.TempDir)
	return pl, err
}

// command builds the worker's command and fills its private folder.
func (pl plan) command(token string) (*exec.Cmd, error) {
	job := pl.Job
	cmd := &exec.Cmd{Path: pl.Program, Args: slices.Clone(job.Argv), Dir: job.Dir}
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(job.Withhold, func(w string) bool { return sameEnvName(w, name) })
	})
	cmd.Env = append(cmd.Env, job.Env...)
	cmd.Env = append(cmd.Env, DepthEnv+"=1", tokenEnv+"="+token)
	if !pl.needsPrivate() {
		return cmd, nil
	}

	private := privateDir(pl.TempDir, token)
	if err := os.Mkdir(private, 0o700); err != nil {
		return nil, err
	}
	if pl.Confined {
		cmd.Env = append(cmd.Env, "TMPDIR="+private)
	}
	for _, file := range job.Files {
		dir, err := os.MkdirTemp(private, "") // two files may share a name
		if err != nil {
			return nil, err
		}
		cmd.Args[file.Arg] = filepath.Join(dir, file.Name)
		if err := os.WriteFile(cmd.Args[file.Arg], []byte(file.Content), 0o600); err != nil {
			return nil, err
		}
	}
	return cmd, nil
}

func (pl plan) needsPrivate() bool { return pl.Confined || len(pl.Job.Files) > 0 }

// privateDir is short, because programs put sockets in it.
func privateDir(tempDir, token string) string {
	return filepath.Join(tempDir, "cueline-"+token[:min(len(token), 12)])
}

func removePrivate(tempDir, token string) {
	dir := privateDir(tempDir, token)
	if os.RemoveAll(dir) == nil {
		return
	}
	// Tools such as go leave read-only folders. What still resists is left to
	// the system's own cleaning.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
