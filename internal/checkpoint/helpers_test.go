package checkpoint

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// files maps paths to content. "-> x" is a link to x, and "#!" starts an executable.
type files map[string]string

// A project is a scratch workspace of a user with a scratch home.
type project struct {
	t   testing.TB
	is  *is.I
	cfg Config
	*Folder
	history filetree.History
}

func scratch(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	is.New(t).NoErr(err)
	return dir
}

// newProject writes the files. Call start to freeze the rules and open it.
func newProject(t testing.TB, initial files) *project {
	t.Setenv("HOME", scratch(t))
	t.Setenv("XDG_CONFIG_HOME", "")
	p := &project{t: t, is: is.New(t), cfg: Config{Root: scratch(t), Home: scratch(t), Run: "run", Project: "project"}}
	p.write(initial)
	return p
}

func started(t testing.TB, initial files) *project { return newProject(t, initial).start() }

// start passes the rules through JSON, as a run's log does.
func (p *project) start() *project {
	p.is.Helper()
	rules, err := ignore.Read(p.t.Context(), p.cfg.Root, maxEntries)
	p.is.NoErr(err)
	encoded, err := json.Marshal(rules)
	p.is.NoErr(err)
	p.cfg.Rules = ignore.Rules{}
	p.is.NoErr(json.Unmarshal(encoded, &p.cfg.Rules))
	p.Folder = Open(p.cfg)
	return p
}

func (p *project) path(rel string) string { return filepath.Join(p.cfg.Root, rel) }

func (p *project) write(all files) {
	for rel, text := range all {
		name := p.path(rel)
		p.is.NoErr(os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			p.is.NoErr(os.Symlink(target, name))
			continue
		}
		p.is.NoErr(os.WriteFile(name, []byte(text), 0o644))
		if strings.HasPrefix(text, "#!") {
			p.is.NoErr(os.Chmod(name, 0o755))
		}
	}
}

func (p *project) remove(rels ...string) {
	for _, rel := range rels {
		p.is.NoErr(os.RemoveAll(p.path(rel)))
	}
}

// files reads everything back but .git.
func (p *project) files() files {
	all := files{}
	p.is.NoErr(filepath.WalkDir(p.cfg.Root, func(name string, d fs.DirEntry, err error) error {
		rel := strings.TrimPrefix(name, p.cfg.Root+"/")
		switch {
		case err != nil:
		case d.Name() == ".git" && d.IsDir():
			return fs.SkipDir
		case d.Type() == fs.ModeSymlink:
			all[rel], err = os.Readlink(name)
			all[rel] = "-> " + all[rel]
		case d.Type().IsRegular():
			var data []byte
			data, err = os.ReadFile(name)
			all[rel] = string(data)
		}
		return err
	}))
	return all
}

func (p *project) perm(rel string) fs.FileMode {
	info, err := os.Stat(p.path(rel))
	p.is.NoErr(err)
	return info.Mode().Perm()
}

func (p *project) git(args ...string) string {
	p.t.Helper()
	cmd := exec.Command(testenv.Program(p.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = p.cfg.Root, slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") }), &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("git %q: %v: %s", args, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func (p *project) commit(dir string) {
	p.git("-C", dir, "init", "-q")
	p.git("-C", dir, "add", "-A")
	p.git("-C", dir, "commit", "-qm", "Commit", "--allow-empty")
}

func (p *project) checkpoint() filetree.Checkpoint {
	p.is.Helper()
	testenv.Program(p.t, "git")
	c, err := p.Take(p.t.Context(), Options{})
	p.is.NoErr(err)
	return c
}

// job returns the step of some work.
func (p *project) job(work func()) Step {
	p.is.Helper()
	before := p.observe(filetree.Others).Latest
	work()
	after := p.observe(filetree.WorkJob)
	return Step{Before: before, After: after.Latest, MovedIn: after.MovedIn}
}

func (p *project) observe(author filetree.Author) filetree.Report {
	p.is.Helper()
	if p.history.Source == "" {
		c := p.checkpoint()
		p.history = filetree.History{Start: c, Latest: c, OwnBase: c.Tree, Source: c.Tree}
	}
	r, err := p.Observe(p.t.Context(), Look{History: p.history, Author: author})
	p.is.NoErr(err)
	p.history = r.History
	return r
}

func (s Step) span() filetree.Span { return filetree.Span{From: s.Before.Tree, To: s.After.Tree} }

func (p *project) exists(rel string) bool {
	_, err := os.Lstat(p.path(rel))
	return err == nil
}

// sh runs a script in the workspace.
func (p *project) sh(script string) {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.cfg.Root
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

// stored lists the paths in a new checkpoint, as git reads them.
func (p *project) stored() []string {
	return records(p.git("--git-dir", string(p.store), "ls-tree", "-rz", "--name-only", p.checkpoint().Tree))
}

func records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

func (p *project) fifo(rel string) {
	p.is.NoErr(exec.Command(testenv.Program(p.t, "mkfifo"), p.path(rel)).Run())
}

// sparse makes a large file that takes no space.
func (p *project) sparse(rel string, size int64) {
	p.write(files{rel: ""})
	p.is.NoErr(os.Truncate(p.path(rel), size))
}

func (p *project) fails(err error, want string) {
	p.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		p.t.Fatalf("got error %v, want one with %q", err, want)
	}
}

// child runs this test binary as another process, which takes a checkpoint.
func (p *project) child() *exec.Cmd {
	self, err := os.Executable()
	p.is.NoErr(err)
	cmd := exec.Command(self, p.cfg.Root, p.cfg.Home)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"=1"), os.Stderr
	return cmd
}
