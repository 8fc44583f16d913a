package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
)

// repoOf returns the repository around a real path, with real paths. A job can
// write a .git file that points anywhere, so a git folder elsewhere counts only
// if it was made for this working tree.
func repoOf(workspace string) (git.Repo, bool) {
	repo, ok := git.Around(workspace)
	if !ok {
		return repo, false
	}
	dotGit := filepath.Join(repo.Top, ".git")
	repo.Dir, repo.Common = realpath.Of(repo.Dir), realpath.Of(repo.Common)
	if repo.Dir == dotGit || within(repo.Dir, workspace) {
		repo.Common = repo.Dir
		return repo, true
	}
	if repo.Dir != repo.Common { // a worktree
		back, _ := realpath.From(repo.Dir, strings.TrimSpace(readSettings(filepath.Join(repo.Dir, "gitdir"))))
		return repo, back == dotGit && filepath.Dir(repo.Dir) == filepath.Join(repo.Common, "worktrees")
	}
	if repo.Top == filepath.Dir(repo.Top) {
		return repo, false
	}
	outer, ok := repoOf(filepath.Dir(repo.Top))
	return repo, ok && within(repo.Dir, filepath.Join(outer.Dir, "modules"))
}

// writablePartsOf returns what git changes as it stages and commits. In a
// worktree that leaves out the main checkout's index, config and hooks.
func writablePartsOf(repo git.Repo) []string {
	if repo.Dir == repo.Common {
		return []string{repo.Dir}
	}
	shared := inFolder(repo.Common, "objects refs logs reftable lfs")
	return append(slices.DeleteFunc(shared, func(dir string) bool { return !isDir(dir) || realpath.Of(dir) != dir }), repo.Dir)
}

// showGit lets git work in the workspace, but keeps a job from changing which
// programs git runs, since the user's own git would run them later.
func (l *Limits) showGit(config gitConfig) error {
	workspace := realpath.Of(l.Workspace)
	tops := []string{workspace}
	if l.Original != "" {
		l.showRepo(realpath.Of(l.Original))
	}
	repo, inRepo := l.showRepo(workspace)
	if !l.Writes {
		return nil
	}
	if inRepo {
		tops = append(tops, repo.Top)
		for _, dir := range writablePartsOf(repo) {
			if l.Original == "" && l.view.accessTo(dir) != writable {
				l.view.allow(dir, writable)
			}
		}
	} else { // perhaps a folder of repositories
		entries, _ := os.ReadDir(workspace)
		for _, entry := range entries {
			if entry.IsDir() {
				tops = append(tops, filepath.Join(workspace, entry.Name()))
			}
		}
	}
	for _, top := range slices.Compact(tops) {
		if err := l.protectRepo(top); err != nil {
			return err
		}
	}
	for _, entry := range config {
		var err error
		if entry.key == "core.hookspath" && inRepo {
			err = l.protectGitPath(l.expand(entry.value, repo.Top), folder)
		} else if entry.isInclude() {
			err = l.protectGitPath(l.expand(entry.value, filepath.Dir(l.expand(entry.file, repo.Top))), file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// showRepo makes all of the repository around dir readable. One that holds the
// whole home folder, as some people keep their settings, does not count.
func (l *Limits) showRepo(dir string) (git.Repo, bool) {
	repo, ok := repoOf(dir)
	if _, named := l.view.rules[repo.Top]; !ok || named && l.view.accessTo(repo.Top) == hidden {
		return repo, false
	}
	l.view.reveal(repo.Top)
	l.view.reveal(repo.Common)
	if named, ok := git.At(repo.Top); ok {
		l.view.reveal(named.Dir) // for the links on the way, as .git spells it
	}
	return repo, true
}

// A standIn is what to put at a missing path, so that there is something to make
// read-only.
type standIn int

const (
	file standIn = iota
	folder
	// nothing is for a path at which git would stumble over an empty file.
	nothing
)

func (l *Limits) protectRepo(top string) error {
	dotGit := filepath.Join(top, ".git")
	info, err := os.Lstat(dotGit)
	if err != nil {
		return nil
	}
	dir := dotGit // also when a job has deleted its HEAD
	if !info.IsDir() {
		if err := l.protectGitPath(dotGit, nothing); err != nil {
			return err
		}
		repo, ok := git.At(top)
		if !ok {
			return nil
		}
		dir = realpath.Of(repo.Dir)
	}
	for _, part := range []struct {
		name    string
		standIn standIn
	}{{"config", file}, {"config.worktree", file}, {"hooks", folder}, {"modules", folder}, {"worktrees", folder}, {"commondir", nothing}, {"gitdir", nothing}} {
		if err := l.protectGitPath(filepath.Join(dir, part.name), part.standIn); err != nil {
			return err
		}
	}
	l.protectSubmodules(top, 0)
	return nil
}

// protectSubmodules keeps each submodule's .git pointing into the folder
// "modules". The folders above are not fixed, or "git mv" could not cross them.
func (l *Limits) protectSubmodules(top string, depth int) {
	for line := range strings.Lines(readSettings(filepath.Join(top, ".gitmodules"))) {
		name, value, _ := strings.Cut(line, "=")
		dir := filepath.Join(top, strings.Trim(strings.TrimSpace(value), `"`))
		dotGit := filepath.Join(dir, ".git")
		if strings.TrimSpace(name) != "path" || !exists(dotGit) || realpath.Of(dotGit) != dotGit || dir == top ||
			l.view.accessTo(dotGit) != writable || l.allowedByName(dotGit) {
			continue
		}
		l.view.rules[dotGit] = rule{access: readOnly}
		if depth < 8 {
			l.protectSubmodules(dir, depth+1)
		}
	}
}

// allowedByName says whether the person allowed this very path, or a .git folder
// that holds it.
func (l *Limits) allowedByName(path string) bool {
	return slices.ContainsFunc(realPaths(l.Writable), func(allowed string) bool {
		return allowed == path || filepath.Base(allowed) == ".git" && within(path, allowed)
	})
}

func (l *Limits) protectGitPath(path string, standIn standIn) error {
	target, links := trace(path)
	if l.allowedByName(target) {
		return nil
	}
	for link := range links {
		if l.view.accessTo(link) == writable {
			text, _ := os.Readlink(link)
			l.git.watch(link, text)
		}
	}
	switch {
	case l.view.accessTo(target) != writable, within(realpath.Of(l.Workspace), target):
		return nil
	case exists(target) || !canMount:
	case standIn == nothing:
		l.git.watch(target, "")
		return nil
	default:
		if err := l.git.create(target, standIn); err != nil {
			return fmt.Errorf("protect git's settings: %w", err)
		}
	}
	l.view.protect(target)
	return nil
}

// A gitGuard looks after the paths that no mount can protect: links, and files
// that must stay missing.
type gitGuard struct {
	// links holds each such path's target, or "" if it is missing.
	links map[string]string
	// standIns were created for the job, with each folder before what it holds.
	standIns []string
}

func (g *gitGuard) watch(path, target string) {
	if g.links == nil {
		g.links = map[string]string{}
	}
	g.links[path] = target
}

func (g *gitGuard) create(path string, standIn standIn) (err error) {
	if parent := filepath.Dir(path); !exists(parent) {
		if err := g.create(parent, folder); err != nil {
			return err
		}
	}
	if standIn == folder {
		err = os.Mkdir(path, 0o755)
	} else {
		err = os.WriteFile(path, nil, 0o644)
	}
	if err == nil {
		g.standIns = append(g.standIns, path)
	}
	return err
}

func (g *gitGuard) finish() (undone []string) {
	for path, target := range g.links {
		// A job that took away the right to write the folder must not stop us.
		if info, err := os.Lstat(filepath.Dir(path)); err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(filepath.Dir(path), info.Mode().Perm()|0o700)
		}
		now, _ := os.Readlink(path)
		if now == target && (target != "" || !exists(path)) || realpath.Of(filepath.Dir(path)) != filepath.Dir(path) {
			continue
		}
		// It is set aside, not deleted: the user could have made it meanwhile.
		_ = os.Rename(path, fmt.Sprintf("%s.undone-%d", path, time.Now().UnixNano()))
		if target != "" {
			_ = os.Symlink(target, path)
		}
		undone = append(undone, path)
	}
	for _, path := range slices.Backward(g.standIns) {
		if info, err := os.Lstat(path); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = os.Remove(path) // a folder that has gained files stays
		}
	}
	slices.Sort(undone)
	return undone
}

// gitConfig is git's configuration as seen from the workspace, with the files
// that it includes.
type gitConfig []gitSetting

type gitSetting struct{ scope, file, key, value string }

func (s gitSetting) isInclude() bool {
	return s.key == "include.path" || strings.HasPrefix(s.key, "includeif.") && strings.HasSuffix(s.key, ".path")
}

// readGitConfig returns nothing if git is missing or cannot read its settings.
func readGitConfig(ctx context.Context, dir string) (config gitConfig) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // a FIFO would hold git forever
	defer cancel()
	records, _ := git.Command{Dir: dir}.Records(ctx, "config", "-z", "--list", "--show-scope", "--show-origin")
	for record := range slices.Chunk(records[:len(records)/3*3], 3) {
		key, value, valued := strings.Cut(record[2], "\n")
		if !valued {
			value = "true"
		}
		if record[0] != "command" || key == "safe.directory" { // the rest are git.Command's own
			config = append(config, gitSetting{record[0], strings.TrimPrefix(record[1], "file:"), key, value})
		}
	}
	return config
}

// forSandbox returns the user's settings as one file. It leaves out secrets, and
// signing, which needs them.
func (c gitConfig) forSandbox() string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var text strings.Builder
	for _, s := range c {
		setting := s.key + "=" + s.value
		clean, ok := withoutSecret(setting)
		if !ok || clean != setting || s.scope != "global" && s.scope != "command" || s.isInclude() ||
			strings.HasPrefix(s.key, "credential.") || strings.HasSuffix(s.key, ".gpgsign") {
			continue
		}
		section, name, _ := strings.Cut(s.key, ".")
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
			section, name = section+` "`+quote.Replace(name[:dot])+`"`, name[dot+1:]
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, quote.Replace(s.value))
	}
	return text.String()
}
