// Package git runs git, and looks at the user's repositories.
package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Command is a way to run git. It runs no hook and no file system monitor,
// since a job could have planted either.
type Command struct {
	Dir string
	// Config holds settings as KEY=VALUE, and Env variables as NAME=VALUE.
	Config, Env []string
	// Private cuts git off from the user's settings.
	Private bool
	Stdin   io.Reader
}

// Output returns what git prints, without its last line break.
func (c Command) Output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := c.Run(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Records returns the output of a command that ends each record with a NUL.
func (c Command) Records(ctx context.Context, args ...string) ([]string, error) {
	return splitRecords(c.Output(ctx, args...))
}

func splitRecords(out string, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	records := strings.Split(out, "\x00")
	return records[:len(records)-1], nil
}

// Run writes what git prints to out. An error holds all of git's complaint.
func (c Command) Run(ctx context.Context, out io.Writer, args ...string) error {
	var options []string
	for _, setting := range append([]string{"core.hooksPath=/dev/null", "core.fsmonitor="}, c.Config...) {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	var complaint bytes.Buffer
	cmd.Dir, cmd.Env = c.Dir, append(c.environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, out, &complaint
	if err := cmd.Run(); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(complaint.String())))
	}
	return nil
}

func (c Command) environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return namesRepository(name) || c.Private && strings.HasPrefix(name, "GIT_")
	})
	if c.Private {
		nowhere := filepath.Join(c.Dir, ".git", "no-home") // no checked-out file can lie there
		env = append(env, "HOME="+nowhere, "XDG_CONFIG_HOME="+nowhere, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "LC_ALL=C")
	}
	return env
}

// namesRepository recognises the variables that point git at another repository
// or index when this program runs from a hook. Those that carry settings, such
// as GIT_CONFIG_COUNT, must stay.
func namesRepository(name string) bool {
	switch name {
	case "GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_CONFIG",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NAMESPACE":
		return true
	}
	return false
}
