// Package sandbox limits what a program can do. It offers two levels:
//
//   - [Tool.Prepare] builds a sandbox, with bubblewrap on Linux and Seatbelt on
//     macOS. The program has no credentials, no network unless it is given one,
//     and no way to reach other processes.
//   - [Confine] uses Landlock, and limits little more than writes. It is for
//     programs that need the user's logins and the network.
//
// A [Prober] hands out a Tool only after it has seen the sandbox work.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/realpath"
)

// A Policy says what one program may do. Its paths are absolute.
type Policy struct {
	Program string
	// Env is the environment that the program would get without limits.
	Env Environ
	// Dir is the working directory, inside Workspace.
	Workspace, Dir string
	// Writes makes the workspace writable.
	Writes bool
	// Original is the folder of which Workspace is a copy, if it is one. It is
	// never writable.
	Original string
	// Private is an existing folder that is deleted after the job.
	Private string
	// Hidden paths are out of reach, whatever else is allowed.
	Hidden []string
	// Writable paths are created as folders if they are missing.
	Writable []string

	// The rest applies only to a sandbox.

	Readable []string
	Network  bool
	// KeepEnv names variables to keep besides the usual ones.
	KeepEnv []string
	// Borrowed folders of Original appear at the same relative paths in Workspace.
	Borrowed []string
}

// Limits are a policy that is ready to be enforced on one program.
type Limits struct {
	Policy
	view *view
	// tool is nil for confinement.
	tool *Tool
	// tempDir is the program's temporary folder, as this process sees it.
	tempDir string
	git     gitGuard
	// release is called when the program has ended.
	release func()
}

// A Tool is a way to build sandboxes that has passed the probe.
type Tool struct {
	Program string
	// Overlay says whether it can show two folders as one.
	Overlay bool
}

// Prepare works out a sandbox, and creates the folders that it needs.
func (t Tool) Prepare(ctx context.Context, p Policy) (*Limits, error) {
	configRead := make(chan gitConfig, 1)
	go func() { configRead <- readGitConfig(ctx, p.Dir) }()
	l := t.newLimits(p)
	l.hideUserData()
	if err := l.showOwnFiles(); err != nil {
		return nil, err
	}
	l.showToolchains()
	config := <-configRead
	l.showWorkspace()
	// The settings come first: the caches change the variables that lead to them.
	if err := errors.Join(l.showSettings(config), l.useProjectCaches("sandbox", p.Network)); err != nil {
		return nil, err
	}
	l.showAllowed()
	if err := errors.Join(l.showBorrowed(), l.showGit(config)); err != nil {
		l.Finish()
		return nil, err
	}
	l.seal()
	return l, nil
}

func (t Tool) newLimits(p Policy) *Limits {
	p.Env = slices.Clone(p.Env)
	return &Limits{Policy: p, tool: &t, view: newView(p), tempDir: filepath.Join(realpath.Of(p.Private), "tmp")}
}

// showOwnFiles shows the program, its private folder and its temporary folder.
func (l *Limits) showOwnFiles() error {
	if err := errors.Join(os.Mkdir(l.tempDir, 0o700), l.useTempDir()); err != nil {
		return err
	}
	l.showProgram(l.Program)
	l.view.allow(l.Private, readOnly)
	return nil
}

func (l *Limits) showWorkspace() {
	l.view.allow(l.Workspace, readOnly)
	if l.Original != "" {
		l.view.allow(l.Original, readOnly)
	}
}

// showAllowed adds what the person allowed. That cannot make the workspace of a
// job that only reads writable, nor the original of a copy.
func (l *Limits) showAllowed() {
	for _, path := range l.Readable {
		if !l.view.leadsThroughJobLink(path) && l.view.accessTo(realpath.Of(path)) != writable {
			l.view.allow(path, readOnly)
		}
	}
	if l.Writes {
		l.view.allow(l.Workspace, writable)
	}
	for _, path := range l.Writable {
		if !l.view.leadsThroughJobLink(path) && !within(realpath.Of(path), l.mustNotWrite()...) {
			_ = os.MkdirAll(path, 0o700) // it may be a file
			l.view.allow(path, writable)
		}
	}
	for _, path := range l.mustNotWrite() {
		l.view.protect(path)
	}
}

// mustNotWrite returns the real paths that stay read-only whatever is allowed.
func (p Policy) mustNotWrite() (paths []string) {
	if !p.Writes && p.Workspace != "" {
		paths = append(paths, realpath.Of(p.Workspace))
	}
	if p.Original != "" {
		paths = append(paths, realpath.Of(p.Original))
	}
	return paths
}

func (l *Limits) showBorrowed() error {
	original, workspace := realpath.Of(l.Original), realpath.Of(l.Workspace)
	for _, name := range l.Borrowed {
		source, target := realpath.Of(filepath.Join(original, name)), filepath.Join(workspace, name)
		// A link could lead to something hidden, or put the mount elsewhere.
		if !isDir(source) || l.view.accessTo(source) == hidden || realpath.Of(target) != target {
			continue
		}
		if err := l.borrow(source, target); err != nil {
			return fmt.Errorf("show %s in the copy: %w", name, err)
		}
	}
	return nil
}

// seal adds the rules that nothing may override, and trims the environment.
func (l *Limits) seal() {
	for _, path := range l.Hidden {
		l.view.hideAll(path)
	}
	l.Env = l.Env.allowed(l.Network, l.KeepEnv)
}

// Start starts cmd within the limits, and replaces its environment. It may
// replace the program too, by one that starts it.
func (l *Limits) Start(cmd *exec.Cmd) error {
	cmd.Env = l.Env
	if l.tool == nil {
		return l.startConfined(cmd)
	}
	return l.startSandboxed(cmd)
}

// Finish must be called once the program and its children have ended. It takes
// back the few changes to git's files that the sandbox cannot prevent, and
// returns their paths.
func (l *Limits) Finish() (undone []string) {
	if l.release != nil {
		l.release()
	}
	return l.git.finish()
}

// within says whether path lies in one of the dirs.
func within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return realpath.Contains(dir, path) })
}

// holds says whether one of the paths lies in dir.
func holds(dir string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return realpath.Contains(dir, path) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
