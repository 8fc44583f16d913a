package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func (p *project) undo(spans ...Span) []Change {
	p.is.Helper()
	changes, err := p.Undo(p.t.Context(), spans)
	p.is.NoErr(err)
	return changes
}

func TestPatchAppliesAndUndoRestores(t *testing.T) {
	p := started(t, awkward())
	span := p.job(func() {
		p.remove("a", "a0", "link", "a.b", "new\nline")
		p.write(files{
			"a": "folder to file\n", "a0/deep/x": "file to folder\n", "link": "link to file\n", "a.b": "-> a",
			"bin": "\x00\x02", "tab\t\"é\xff": "diff --git a/x b/x\n", "new/dir/file": "",
		})
		p.is.NoErr(os.Chmod(p.path("run.sh"), 0o644))
	})
	changes, err := Open(p.cfg).Changes(t.Context(), span)
	p.is.NoErr(err)
	p.is.Equal(changes, []Change{
		changeOf("a", Added, 1, 0), changeOf("a.b", Modified, 1, 1), changeOf("a/b", Deleted, 0, 1), changeOf("a0", Deleted, 0, 1), changeOf("a0/deep/x", Added, 1, 0),
		changeOf("bin", Modified, 0, 0), changeOf("link", Modified, 1, 1), changeOf("new\nline", Deleted, 0, 1), changeOf("new/dir/file", Added, 0, 0),
		changeOf("run.sh", Modified, 0, 0), changeOf("tab\t\"é\xff", Modified, 1, 1),
	})
	var patch bytes.Buffer
	p.is.NoErr(p.Patch(t.Context(), &patch, span))

	p.is.Equal(len(p.undo(span)), len(changes))
	p.is.Equal(p.files(), awkward())
	p.is.Equal(p.checkpoint().Tree, span.From)
	p.is.True(!p.Exists("new"))
	p.is.Equal(len(p.undo(span)), 0)

	name := filepath.Join(t.TempDir(), "patch")
	p.is.NoErr(os.WriteFile(name, patch.Bytes(), 0o600))
	p.git("apply", name)
	p.is.Equal(p.checkpoint().Tree, span.To)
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
		spans := []Span{p.job(work), p.job(work), p.job(work)}
		if random.IntN(2) == 0 {
			p.undo(spans[2])
		}
		p.undo(spans...)
		p.is.Equal(p.files(), before)
		p.is.Equal(p.checkpoint().Tree, spans[0].From)
	}
}

func TestUndoKeepsOtherPeoplesEdits(t *testing.T) {
	for name, tc := range map[string]struct {
		between, after files
		refused        string
	}{
		"later":            {after: files{"a": "mine"}, refused: "a;"},
		"between":          {between: files{"a": "mine"}, refused: "a;"},
		"recreated":        {after: files{"dir/gone": "mine"}, refused: "dir/gone;"},
		"folder in place":  {after: files{"dir/gone/x": "mine"}, refused: "dir/gone;"},
		"link on the way":  {after: files{"dir": "-> other"}, refused: "dir/gone;"},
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
			_, err := p.Undo(t.Context(), []Span{first, second})
			if tc.refused == "" {
				p.is.NoErr(err)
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

func TestUndoSkipsAFileThatTheSpansPutBack(t *testing.T) {
	p := started(t, nil)
	spans := []Span{p.job(func() { p.write(files{"a": "", "b": ""}) }), p.job(func() { p.remove("a") })}
	p.write(files{"a": "mine"})
	p.undo(spans...)
	p.is.Equal(p.files(), files{"a": "mine"})
}

func TestUndoReportsWhatItChanged(t *testing.T) {
	p := started(t, files{"a": "0\n"})
	first := p.job(func() { p.write(files{"a": "0\n1\n", "b": "new\n"}) })
	second := p.job(func() { p.write(files{"a": "0\n1\n2\n3\n"}) })
	p.is.Equal(p.undo(first, second), []Change{changeOf("a", Modified, 0, 3), changeOf("b", Deleted, 0, 1)})
}

func changeOf(path, kind string, insertions, deletions int) Change {
	return Change{Path: path, Kind: kind, Insertions: insertions, Deletions: deletions}
}
