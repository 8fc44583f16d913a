package workspace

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

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// files maps paths to content. "-> x" is a link to x, and "#!" starts an executable.
type files map[string]string

// A project is a scratch workspace of a user with a scratch home.
type project struct {
	t   testing.TB
	is  *is.I
	cfg Config
	*Workspace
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
	p := &project{t: t, is: is.New(t), cfg: Config{Root: scratch(t), Home: scratch(t), Key: "run"}}
	p.write(initial)
	return p
}

func started(t testing.TB, initial files) *project { return newProject(t, initial).start() }

// start passes the rules through JSON, as a run's log does.
func (p *project) start() *project {
	p.is.Helper()
	rules, err := ReadRules(p.t.Context(), p.cfg.Root)
	p.is.NoErr(err)
	encoded, err := json.Marshal(rules)
	p.is.NoErr(err)
	p.cfg.Rules = Rules{}
	p.is.NoErr(json.Unmarshal(encoded, &p.cfg.Rules))
	p.Workspace = Open(p.cfg)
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

func (p *project) checkpoint() Checkpoint {
	p.is.Helper()
	testenv.Program(p.t, "git")
	c, err := p.Checkpoint(p.t.Context(), Span{})
	p.is.NoErr(err)
	return c
}

// job returns the span of some work.
func (p *project) job(work func()) Span {
	from := p.checkpoint().Tree
	work()
	return Span{from, p.checkpoint().Tree}
}

// stored lists the paths in a new checkpoint, as git reads them.
func (p *project) stored() []string {
	store, err := p.store()
	p.is.NoErr(err)
	return records(p.git("--git-dir", string(store), "ls-tree", "-rz", "--name-only", p.checkpoint().Tree))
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

// child runs this test binary as another process, in the role that TestMain gives it.
func (p *project) child(role string) *exec.Cmd {
	self, err := os.Executable()
	p.is.NoErr(err)
	cmd := exec.Command(self, p.cfg.Root, p.cfg.Home, p.cfg.Key)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	return cmd
}

func (p *project) Exists(rel string) bool {
	_, err := os.Lstat(p.path(rel))
	return err == nil
}
