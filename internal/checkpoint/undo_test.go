package checkpoint

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func (p *project) undo(steps ...Step) []filetree.Change {
	p.is.Helper()
	plan, err := p.PlanUndo(p.t.Context(), steps)
	p.is.NoErr(err)
	p.is.NoErr(p.Undo(p.t.Context(), plan))
	return plan.Changes
}

func TestPatchAppliesAndUndoRestores(t *testing.T) {
	p := started(t, awkward())
	step := p.job(func() {
		p.remove("a", "a0", "link", "a.b", "new\nline")
		p.write(files{
			"a": "folder to file\n", "a0/deep/x": "file to folder\n", "link": "link to file\n", "a.b": "-> a",
			"bin": "\x00\x02", "tab\t\"é\xff": "diff --git a/x b/x\n", "new/dir/file": "",
		})
		p.is.NoErr(os.Chmod(p.path("run.sh"), 0o644))
	})
	lists, err := Open(p.cfg).Changes(t.Context(), step.span())
	p.is.NoErr(err)
	changes := lists[0]
	p.is.Equal(changes, []filetree.Change{
		change("a", filetree.Added, 1, 0), change("a.b", filetree.Modified, 1, 1), change("a/b", filetree.Deleted, 0, 1), change("a0", filetree.Deleted, 0, 1), change("a0/deep/x", filetree.Added, 1, 0),
		change("bin", filetree.Modified, 0, 0), change("link", filetree.Modified, 1, 1), change("new\nline", filetree.Deleted, 0, 1), change("new/dir/file", filetree.Added, 0, 0),
		change("run.sh", filetree.Modified, 0, 0), change("tab\t\"é\xff", filetree.Modified, 1, 1),
	})
	var patch bytes.Buffer
	p.is.NoErr(p.Patch(t.Context(), &patch, step.span(), ""))

	p.is.Equal(len(p.undo(step)), len(changes))
	p.is.Equal(p.files(), awkward())
	p.is.Equal(p.checkpoint().Tree, step.Before.Tree)
	p.is.True(!p.exists("new"))
	p.is.Equal(len(p.undo(step)), 0)

	name := filepath.Join(t.TempDir(), "patch")
	p.is.NoErr(os.WriteFile(name, patch.Bytes(), 0o600))
	p.git("apply", name)
	p.is.Equal(p.checkpoint().Tree, step.After.Tree)
}

func TestUndoRestoresRandomWork(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	paths := []string{"a", "a/a", "a/b", "a/b/c", "b", "b/a"}
	p := started(t, nil)
	work := func() {
		for range 3 {
			rel := paths[random.IntN(len(paths))]
			for dir := filepath.Dir(rel); dir != "."; dir = filepath.Dir(dir) {
				if info, err := os.Lstat(p.path(dir)); err == nil && !info.IsDir() {
					p.remove(dir)
				}
			}
			p.remove(rel)
			if text := []string{"", "one", "two", "#!x", "-> nowhere"}[random.IntN(5)]; text != "" {
				p.write(files{rel: text})
			}
		}
	}
	for range 15 {
		work()
		before := p.files()
		steps := []Step{p.job(work), p.job(work), p.job(work)}
		if random.IntN(2) == 0 {
			p.undo(steps[2])
		}
		done := p.files()
		if len(p.undo(steps...)) > 0 {
			_, err := p.Redo(t.Context())
			p.is.NoErr(err)
			p.is.Equal(p.files(), done)
			p.undo(steps...)
		}
		p.is.Equal(p.files(), before)
		p.is.Equal(p.checkpoint(), steps[0].Before)
	}
}

func TestUndoKeepsOtherPeoplesEdits(t *testing.T) {
	for name, tc := range map[string]struct {
		between, after files
		refused        string
	}{
		"later":            {after: files{"a": "mine"}, refused: `"a"`},
		"between":          {between: files{"a": "mine"}, refused: `"a"`},
		"recreated":        {after: files{"dir/gone": "mine"}, refused: `"dir/gone"`},
		"folder in place":  {after: files{"dir/gone/x": "mine"}, refused: `"dir/gone"`},
		"link on the way":  {after: files{"dir": "-> other"}, refused: `"dir"`},
		"in unrelated way": {between: files{"c": "mine"}, after: files{"d": "mine"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := started(t, files{"a": "0\n", "dir/gone": "", "other/x": ""})
			p.is.NoErr(os.Chmod(p.path("a"), 0o600))
			first := p.job(func() { p.write(files{"a": "1\n", "b": "new\n"}); p.remove("dir") })
			p.write(tc.between)
			second := p.job(func() { p.write(files{"a": "2\n"}) })
			p.write(tc.after)
			before := p.files()
			plan, err := p.PlanUndo(t.Context(), []Step{first, second})
			if tc.refused == "" {
				p.is.NoErr(errors.Join(err, p.Undo(t.Context(), plan)))
				p.is.Equal(p.files(), files{"a": "0\n", "dir/gone": "", "other/x": "", "c": "mine", "d": "mine"})
				p.is.Equal(p.perm("a"), fs.FileMode(0o600))
				return
			}
			p.is.True(errors.Is(err, ErrEditedSince))
			p.fails(err, tc.refused)
			p.is.Equal(p.files(), before)
		})
	}
}

func TestUndoSkipsAFileThatTheStepsPutBack(t *testing.T) {
	p := started(t, nil)
	steps := []Step{p.job(func() { p.write(files{"a": "", "b": ""}) }), p.job(func() { p.remove("a") })}
	p.write(files{"a": "mine"})
	p.undo(steps...)
	p.is.Equal(p.files(), files{"a": "mine"})
}

func TestUndoReportsWhatItChanged(t *testing.T) {
	p := started(t, files{"a": "0\n"})
	first := p.job(func() { p.write(files{"a": "0\n1\n", "b": "new\n"}) })
	second := p.job(func() { p.write(files{"a": "0\n1\n2\n3\n"}) })
	p.is.Equal(p.undo(first, second), []filetree.Change{change("a", filetree.Modified, 0, 3), change("b", filetree.Deleted, 0, 1)})
}

func change(path, kind string, insertions, deletions int) filetree.Change {
	return filetree.Change{Path: path, Kind: kind, Insertions: insertions, Deletions: deletions}
}

func TestUndoRestoresWhatATreeDoesNotHold(t *testing.T) {
	for name, tc := range map[string]struct{ setUp, job, holds string }{
		"private key":     {"mkdir -m 700 keys; echo k >keys/id; chmod 600 keys/id", "rm -r keys", `[ $(stat -c %a keys)$(stat -c %a keys/id) = 700600 ]`},
		"chmod alone":     {"echo a >a; chmod 640 a", "chmod 666 a", `[ $(stat -c %a a) = 640 ]`},
		"setgid folder":   {"mkdir d; echo a >d/a; chmod 2750 d", "rm -r d", `[ $(stat -c %a d) = 2750 ]`},
		"empty folders":   {"mkdir kept gone", "rmdir gone; echo x >kept/x; mkdir -p new/deep", "[ -d kept -a -d gone -a ! -e new -a ! -e kept/x ]"},
		"link to outside": {"ln -s /usr lib", "rm lib; mkdir lib; echo x >lib/x", `[ $(readlink lib) = /usr ]`},
		"edited in place": {"echo a >a; ln a b", "echo more >>a", `[ a -ef b -a $(cat b) = a ]`},
		"link replaced":   {"echo a >a; ln a b", "sed -i s/a/x/ a", `[ a -ef b -a $(cat a) = a ]`},
		"links deleted":   {"echo a >a; ln a b", "rm a b", `[ a -ef b ]`},
		"link added":      {"echo a >a; echo b >b", "ln -f a b", `[ $(cat a)$(cat b) = ab ]`},
		"read-only":       {"", "mkdir -p d/e; echo x >d/e/x; chmod -R a-w d", "[ ! -e d ]"},
		"unreadable":      {"echo a >a; chmod 644 a", "chmod 0 a", `[ $(stat -c %a a) = 644 ]`},
		"FIFO added":      {"", "mkfifo p", "[ ! -e p ]"},
		"ACL":             {"echo a >a; setfacl -m u:1234:rw a", "rm a", "getfacl -n a | grep user:1234:rw"},
		"Python's cache":  {"", "mkdir -p p/__pycache__; touch p/a.py p/__pycache__/a.pyc", "[ ! -e p ]"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Program(t, "setfacl")
			p := started(t, files{"other": "", "others": ""})
			p.sh(tc.setUp)
			p.undo(p.job(func() { p.sh(tc.job) }))
			p.sh(tc.holds)
		})
	}
}

func TestUndoSaysFirstWhatItCannotRestore(t *testing.T) {
	p := started(t, files{".gitignore": "ignored", "ignored": "x"})
	p.sh("mkfifo pipe; ln ignored linked")
	plan, err := p.PlanUndo(t.Context(), []Step{p.job(func() { p.remove("pipe", "linked") })})
	p.is.NoErr(err)
	p.is.Equal(plan.Limits, []string{
		`"pipe" was a special file, such as a FIFO`,
		`"linked" was a hard link to a file that checkpoints do not hold, and comes back as a copy`,
	})
}

func TestUndoLeavesAFileThatWasMovedOutFromUnderAnIgnoreRule(t *testing.T) {
	p := started(t, files{".gitignore": "/cfg/local.db", "cfg/local.db": "the only copy", "cfg/a": "a\n"})
	p.commit(".") // by its end the files are older than the clock's tick
	steps := []Step{
		p.job(func() { p.sh("mv cfg config; echo more >>config/a; echo new >config/new") }),
		p.job(func() { p.sh("mv config conf") }),
	}
	p.undo(steps...)
	p.is.Equal(p.files(), files{".gitignore": "/cfg/local.db", "conf/local.db": "the only copy", "cfg/a": "a\n"})
}

func TestRedoKeepsALaterEdit(t *testing.T) {
	p := started(t, files{"a": "0"})
	p.undo(p.job(func() { p.write(files{"a": "1"}) }))
	p.write(files{"a": "mine"})
	_, err := p.Redo(t.Context())
	p.is.True(errors.Is(err, ErrEditedSince))
	p.is.Equal(p.Undos(), 1)
}

func TestALargeFileComesBackWhole(t *testing.T) {
	large := strings.Repeat("0123456789abcde\n", 600_000)
	p := started(t, files{"large": large})
	p.undo(p.job(func() { p.remove("large") }))
	p.is.True(p.files()["large"] == large)
}
