package workspace

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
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
