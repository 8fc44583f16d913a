package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
)

// queryTimeout bounds a git command, which would wait forever on a FIFO.
const queryTimeout = 30 * time.Second

// A Repo is one working tree.
type Repo struct {
	Top    string // the folder that holds .git
	Dir    string // what belongs to this working tree alone
	Common string // what all working trees share
}

// At returns the repository whose top folder is dir.
func At(dir string) (Repo, bool) {
	r := Repo{Top: dir, Dir: filepath.Join(dir, ".git")}
	if target, ok := strings.CutPrefix(pointer(r.Dir), "gitdir: "); ok {
		r.Dir = under(dir, target)
	}
	if _, err := os.Lstat(filepath.Join(r.Dir, "HEAD")); err != nil {
		return Repo{}, false
	}
	r.Common = under(r.Dir, pointer(filepath.Join(r.Dir, "commondir")))
	return r, true
}

// Around returns the nearest repository at or above dir.
func Around(dir string) (Repo, bool) {
	for {
		if r, ok := At(dir); ok || dir == filepath.Dir(dir) {
			return r, ok
		}
		dir = filepath.Dir(dir)
	}
}

// Excludes returns the path of the user's global ignore file, as seen from
// dir, and whether git disregards case there. Without git it gives the defaults.
func Excludes(ctx context.Context, dir string) (file string, foldCase bool) {
	if xdg := os.Getenv("XDG_CONFIG_HOME"); xdg != "" {
		file = filepath.Join(xdg, "git", "ignore")
	} else if home, err := os.UserHomeDir(); err == nil {
		file = filepath.Join(home, ".config", "git", "ignore")
	}
	// The command also fails when neither key is set.
	repo, _ := Around(dir)
	out, _ := repo.records(ctx, dir, "config", "-z", "--get-regexp", `^core\.(excludesfile|ignorecase)$`)
	for _, record := range out {
		switch key, value, valued := strings.Cut(record, "\n"); key {
		case "core.excludesfile":
			file = configPath(dir, value)
		case "core.ignorecase":
			foldCase = !valued || slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
		}
	}
	return file, foldCase
}

// Tracked lists the files under dir that git tracks, as paths from dir. Options of
// git ls-files can narrow the list.
func (r Repo) Tracked(ctx context.Context, dir string, options ...string) ([]string, error) {
	return r.records(ctx, dir, append([]string{"ls-files", "-z", "--cached"}, options...)...)
}

// Prefix returns the way from the repository's top to dir, as in "pkg/web/".
func (r Repo) Prefix(dir string) string {
	rel, err := filepath.Rel(r.Top, dir)
	if err != nil || rel == "." {
		return ""
	}
	return filepath.ToSlash(rel) + "/"
}

// read runs a command that writes nothing and runs no program of the repository's.
// It names the repository, so that git answers even if another user owns it.
func (r Repo) read(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	env := []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="}
	if r.Dir != "" {
		env = append(env, "GIT_DIR="+r.Dir, "GIT_WORK_TREE="+r.Top)
	}
	return Command{Dir: dir, Env: env}.Output(ctx, args...)
}

func (r Repo) records(ctx context.Context, dir string, args ...string) ([]string, error) {
	return splitRecords(r.read(ctx, dir, args...))
}

// pointer reads a one-line file, or gives "" if there is none.
func pointer(name string) string {
	data, _ := disk.Read(os.OpenFile, name, 1<<20)
	return strings.TrimRight(string(data), "\r\n")
}

func configPath(base, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return under(base, value)
}

func under(base, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(base, name)
}
