package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
)

func change(name, from, to string) string {
	return name + "\n<<<<<<< SEARCH\n" + from + "=======\n" + to + ">>>>>>> REPLACE\n"
}

func whole(name, text string) string { return name + "\n<<<<<<< WRITE\n" + text + ">>>>>>> END\n" }

func TestEditOneFile(t *testing.T) {
	for name, tc := range map[string]struct{ before, task, after string }{
		"lines":                {"a\nb\nc\n", change("f", "b\n", "x\ny\n"), "a\nx\ny\nc\n"},
		"part of a line":       {"f(a, b)\n", change("f", "a, b\n", "b, a\n"), "f(b, a)\n"},
		"whole line first":     {"ab\nb\n", change("f", "b\n", "x\n"), "ab\nx\n"},
		"remove lines":         {"a\r\nb\r\nc\r\n", change("f", "b\n", ""), "a\r\nc\r\n"},
		"remove the last":      {"a\r\nb", change("f", "b\n", ""), "a"},
		"remove all":           {"a\n", change("f", "a\n", ""), ""},
		"blank a line":         {"a\nb\nc\n", change("f", "b\n", "\n"), "a\n\nc\n"},
		"no final newline":     {"a\nb", change("f", "b\n", "x\ny\n"), "a\nx\ny"},
		"CRLF file":            {"a\r\nb\r\nc\r\n", change("f", "a\nb\n", "x\ny\nz\n"), "x\r\ny\r\nz\r\nc\r\n"},
		"CRLF task":            {"a\nb\n", strings.ReplaceAll(change("f", "a\n", "x\ny\n"), "\n", "\r\n"), "x\ny\nb\n"},
		"mixed line ends":      {"a\r\nb\nc\r\nd\n", change("f", "c\n", "x\n"), "a\r\nb\nx\r\nd\n"},
		"BOM":                  {"\xef\xbb\xbfa\n", change("f", "a\n", "b\n"), "\xef\xbb\xbfb\n"},
		"UTF-16":               {"\xff\xfea\x00\r\x00\n\x00", change("f", "a\n", "é\n"), "\xff\xfe\xe9\x00\r\x00\n\x00"},
		"Latin-1":              {"caf\xe9\na\n", change("f", "a\n", "b\n"), "caf\xe9\nb\n"},
		"blocks build up":      {"a\n", change("f", "a\n", "b\n") + change("", "b\n", "c\n") + change("./f", "c\n", "d\n"), "d\n"},
		"write keeps style":    {"\xef\xbb\xbfa\r\n", whole("f", "x\ny\n"), "\xef\xbb\xbfx\r\ny\r\n"},
		"write over binary":    {"\xff\xfe\x00\x00", whole("f", "=======\n"), "=======\n"},
		"write nothing":        {"a", whole("f", ""), ""},
		"write without an end": {"a\n", "f\n<<<<<<< WRITE\nx\n>>>>>>> END WITHOUT NEWLINE", "x"},
		"markers as text": {
			"<<<<<<< HEAD\na\n=======\n", "f\n<<<<<<<<< SEARCH\n<<<<<<< HEAD\na\n=======\n=========\n>>>>>>> REPLACE\n>>>>>>>>> REPLACE", ">>>>>>> REPLACE\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := started(t, files{"f": tc.before})
			_, err := p.Edit(t.Context(), "job", ".", tc.task, nil)
			p.is.NoErr(err)
			p.is.Equal(p.files(), files{"f": tc.after})
		})
	}
}

func TestAnEmptySearchCreatesAFile(t *testing.T) {
	p := started(t, nil)
	_, err := p.Edit(t.Context(), "job", ".", change("new", "", "x\n"), nil)
	p.is.NoErr(err)
	p.is.Equal(p.files(), files{"new": "x\n"})
}

func TestEditSeveralFiles(t *testing.T) {
	p := started(t, files{"d/private": "a\n", "d/target": "a\n", "d/link": "-> target", "d/unlink": "-> /", "d/same": "a\n"})
	p.is.NoErr(os.Chmod(p.path("d/private"), 0o710))
	task := change("private", "a\n", "b\n") + change("link", "a\n", "c\n") + "unlink\n<<<<<<< DELETE\n" + whole("same", "a\n") +
		`"new/ odd\n"` + "\n<<<<<<< WRITE EXECUTABLE\nx\n>>>>>>> END"
	got, err := p.Edit(t.Context(), "job", "d", task, []string{"d"})
	p.is.NoErr(err)
	p.is.Equal(got, `modified private: 1 line replaced by 1 at line 1
modified target: 1 line replaced by 1 at line 1
deleted unlink
unchanged same
added "new/ odd\n": 1 line written
`)
	p.is.Equal(p.files(), files{"d/private": "b\n", "d/target": "c\n", "d/link": "-> target", "d/same": "a\n", "d/new/ odd\n": "x\n"})
	p.is.Equal(p.perm("d/private"), fs.FileMode(0o710))
	p.is.True(p.perm("d/new/ odd\n")&0o100 != 0)
}

func TestAFaultyEditChangesNothingAndSaysWhatToDo(t *testing.T) {
	initial := files{"d/ok": "a\n", "d/f": "x\nfunc add() {\n\treturn a - b\n}\nx\n", "d/bin": "\x00", "d/link": "-> ../other", "other": ""}
	p := started(t, initial)
	p.fifo("d/pipe")
	for task, want := range map[string]string{
		change("f", "x\n", ""):                              "SEARCH block at line 8 of the task: f: the text matches more than once, at lines 1, 5",
		change("f", "func add() {\n    return a - b\n", ""): "The nearest is at lines 2-3:\nfunc add() {\n\treturn a - b",
		change("f", "return a-b\n", ""):                     "The nearest is at lines 3-3",
		change("f", "something else entirely\n", ""):        "nothing there is like it",
		change("f", "", "x\n"):                              "use <<<<<<< WRITE",
		change("f", "x\n=======\n", ""):                     "markers longer",
		change("ff", "x\n", ""):                             "did you mean f?",
		change("bin", "x\n", ""):                            "binary",
		"none\n<<<<<<< DELETE":                              "does not exist",
		".\n<<<<<<< DELETE":                                 "a folder",
		whole("pipe", ""):                                   "not a regular file",
		whole("f/x", ""):                                    "f is not a folder",
		whole("n", "") + whole("n/x", ""):                   "both a file and a folder",
		whole("link", ""):                                   "not among the paths that the job owns (d)",
		"f\n<<<<<<< WRITE\nx":                               "end it with the line >>>>>>> END",
		"f\n<<<<<<< SEARCH\nx\n>>>>>>> REPLACE":             "no ======= line",
		"f\n<<<<<<< WRITE\n" + whole("g", ""):               "another block opens",
		whole("f", ">>>>>>> END\n"):                         "no <<<<<<< block follows",
		"Please fix\nthe bug":                               "a path must be followed by",
		// These two fail only on the disk, after other files were changed.
		"f\n<<<<<<< DELETE\n" + whole("new/x", "") + whole("new/"+strings.Repeat("n", 300), ""): "too long",
		whole("new/"+strings.Repeat("n", 300)+"/x", ""):                                         "too long",
	} {
		_, err := p.Edit(t.Context(), "job", "d", change("ok", "a\n", "b\n")+task, []string{"d"})
		p.fails(err, want)
		p.fails(err, "no file was changed")
		p.is.Equal(p.files(), initial)
		p.is.True(!p.Exists("d/new"))
		_, err = p.FinishEdit(t.Context(), "job")
		p.is.Equal(err, ErrNotStarted)
	}
}

func TestFinishEdit(t *testing.T) {
	before, after := files{"a": "0\n", "b": "0\n"}, files{"a": "1\n", "c/d": "1\n"}
	task := "b\n<<<<<<< DELETE\n" + change("a", "0\n", "1\n") + whole("c/d", "1\n")
	crashAfter := func(steps int) (*project, string) {
		p := started(t, before)
		root, err := os.OpenRoot(p.cfg.Root)
		p.is.NoErr(err)
		defer root.Close()
		j, err := p.planEdit(t.Context(), root, ".", task, nil)
		p.is.NoErr(err)
		p.is.NoErr(p.saveJournal("job", j))
		p.is.NoErr(swapAll(root, j.Swaps[:steps]))
		p.write(files{tempName("a"): "half"})
		return p, j.Result
	}

	p, _ := crashAfter(0)
	_, err := p.FinishEdit(t.Context(), "job")
	p.is.Equal(err, ErrNotStarted)
	p.is.Equal(p.files(), before)

	for steps := 1; steps <= 3; steps++ {
		p, want := crashAfter(steps)
		got, err := p.FinishEdit(t.Context(), "job")
		p.is.NoErr(err)
		p.is.Equal(got, want)
		p.is.Equal(p.files(), after)

		p.write(files{"a": "0\n"}) // a finished edit is never made again
		got, err = p.Edit(t.Context(), "job", ".", task, nil)
		p.is.NoErr(err)
		p.is.Equal(got, want)
		p.is.Equal(p.files()["a"], "0\n")
	}

	p, _ = crashAfter(1)
	p.write(files{"a": "mine"})
	_, err = p.FinishEdit(t.Context(), "job")
	p.is.True(errors.Is(err, ErrEditedSince))
	p.fails(err, "edited since: a; already changed: b")
	p.is.Equal(p.files(), files{"a": "mine"})
}

func TestFinishEditAfterAKill(t *testing.T) {
	p := started(t, nil)
	task, want := "", files{}
	for i := range 100 {
		name := fmt.Sprint("dir/", i)
		task, want[name] = task+whole(name, "x\n"), "x\n"
	}
	child := p.child("edit", task)
	p.is.NoErr(child.Start())
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for !p.Exists("dir/0") && len(ended) == 0 { //nolint:revive // spins, to strike in the middle
	}
	_ = child.Process.Kill()
	t.Log(<-ended)
	t.Logf("killed after %d files", len(p.files()))
	result, err := p.FinishEdit(t.Context(), "job")
	p.is.NoErr(err)
	p.is.Equal(strings.Count(result, "added"), len(want))
	p.is.Equal(p.files(), want)
}

func TestTheExamplesInHelpWork(t *testing.T) {
	p := started(t, files{"src/app.go": "func Open(\n\treturn a - b\n", "src/db.go": strings.Repeat("\n", 50), "docs/a.md": "", "old.txt": ""})
	example := func(builtin string) string {
		_, task, _ := strings.Cut(Help(builtin), "Example:\n")
		return task
	}
	got, err := p.Read(t.Context(), ".", example("read"))
	p.is.NoErr(err)
	p.is.Equal(strings.Count(got, "==>"), 3)
	got, err = p.Search(t.Context(), ".", example("search"))
	p.is.NoErr(err)
	p.is.Equal(got, "src/app.go:1:func Open(\n")
	got, err = p.Edit(t.Context(), "job", ".", example("edit"), nil)
	p.is.NoErr(err)
	p.is.Equal(countLines(got), 3)
}
