package builtin

import (
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/internal/workspace"
)

// Secrets are made at run time, so that no scanner takes one for real.
var (
	token      = "ghp_" + strings.Repeat("Ab3", 12)
	otherToken = "ghp_" + strings.Repeat("Cd4", 12)
	privateKey = func() string {
		body := make([]byte, 144) // three lines
		_, _ = rand.NewChaCha8([32]byte{}).Read(body)
		return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: body}))
	}()
)

// files maps paths to content. "-> x" is a link to x.
type files map[string]string

// A project is a scratch workspace, with what a run would remember about it.
type project struct {
	*Lanes
	t       testing.TB
	is      *is.I
	config  workspace.Config
	ownMask func(string) string

	seen    map[string]string
	changed map[string]bool
	jobs    int
}

func started(t testing.TB, initial files) *project {
	for _, name := range []string{"XDG_CONFIG_HOME", "GOMODCACHE", "GOPATH", "GOENV", "VIRTUAL_ENV"} {
		t.Setenv(name, "")
	}
	home := realpath.Of(t.TempDir())
	t.Setenv("HOME", home)
	p := &project{t: t, is: is.New(t), seen: map[string]string{}, changed: map[string]bool{}}
	p.config = workspace.Config{Root: filepath.Join(home, "project"), Home: filepath.Join(home, ".cueline"), Key: "run"}
	p.is.NoErr(os.Mkdir(p.config.Root, 0o755))
	p.write(initial)
	return p.reopen()
}

// reopen stands for a new process, which reads the ignore rules again.
func (p *project) reopen() *project {
	var err error
	p.config.Rules, err = workspace.ReadRules(p.t.Context(), p.config.Root)
	p.is.NoErr(err)
	p.Lanes = New(workspace.Open(p.config), secret.NewMasker(nil, nil).With(secret.NewEnvFiles(p.config.Root).Values).Then(p.ownMask))
	return p
}

func (p *project) path(rel string) string { return filepath.Join(p.config.Root, rel) }

func (p *project) write(all files) {
	for rel, text := range all {
		p.is.NoErr(os.MkdirAll(p.path(path.Dir(rel)), 0o755))
		if strings.HasPrefix(text, "-> ") {
			p.is.NoErr(os.Symlink(text[3:], p.path(rel)))
		} else {
			p.is.NoErr(os.WriteFile(p.path(rel), []byte(text), 0o644))
		}
	}
}

func (p *project) files() files {
	all, tree := files{}, os.DirFS(p.config.Root)
	p.is.NoErr(fs.WalkDir(tree, ".", func(rel string, d fs.DirEntry, err error) error {
		if target, notLink := fs.ReadLink(tree, rel); notLink == nil {
			all[rel] = "-> " + target
		} else if err == nil && d.Type().IsRegular() {
			data, err := fs.ReadFile(tree, rel)
			all[rel] = string(data)
			return err
		}
		return err
	}))
	return all
}

func (p *project) perm(rel string) fs.FileMode {
	info, err := os.Lstat(p.path(rel))
	p.is.NoErr(err)
	return info.Mode().Perm()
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
	if !strings.Contains(fmt.Sprint(err), want) {
		p.t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func (p *project) succeeds(result Result, err error) string {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
	maps.Copy(p.seen, result.Versions)
	return result.Output
}

func (p *project) read(task string) string {
	p.t.Helper()
	return p.succeeds(p.Read(p.t.Context(), ".", task))
}

func (p *project) search(task string) string {
	p.t.Helper()
	return p.succeeds(p.Search(p.t.Context(), ".", task))
}

func (p *project) edit(task string) (Result, error) {
	p.jobs++
	result, err := p.Edit(p.t.Context(), EditJob{ID: fmt.Sprint(p.jobs), Dir: ".", Task: task, Seen: p.seen, ChangedByOthers: p.changed})
	maps.Copy(p.seen, result.Versions)
	return result, err
}

func (p *project) mustEdit(task string) string {
	p.t.Helper()
	return p.succeeds(p.edit(task))
}

func verbatim(task string) string {
	return regexp.MustCompile(`(?m)^(<+ (?:SEARCH|WRITE))$`).ReplaceAllString(task, "$1 VERBATIM")
}

// An editCase edits the file f. after is its new content or, following "refused: ",
// part of the error.
type editCase struct{ before, task, after string }

func runEditCases(t *testing.T, cases map[string]editCase) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) { started(t, files{"f": tc.before}).expect(tc) })
	}
}

func (p *project) expect(tc editCase) {
	p.t.Helper()
	_, err := p.edit(tc.task)
	if reason, refused := strings.CutPrefix(tc.after, "refused: "); refused {
		p.fails(err, reason)
		tc.after, err = tc.before, nil
	}
	if got := p.files()["f"]; err != nil || got != tc.after {
		p.t.Fatalf("got %q and error %v, want %q", got, err, tc.after)
	}
}
