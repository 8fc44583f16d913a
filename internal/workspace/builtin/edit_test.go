package builtin

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/internal/workspace"
)

func change(name, from, to string) string {
	return name + "\n<<<<<<< SEARCH\n" + from + "=======\n" + to + ">>>>>>> REPLACE\n"
}

func whole(name, text string) string { return name + "\n<<<<<<< WRITE\n" + text + ">>>>>>> END\n" }

func move(from, to string) string { return from + "\n<<<<<<< MOVE " + to + "\n" }

func TestEditOneFile(t *testing.T) {
	for name, tc := range map[string]struct{ before, task, after string }{
		"lines":                       {"a\nb\nc\n", change("f", "b\n", "x\ny\n"), "a\nx\ny\nc\n"},
		"part of a line":              {"f(a, b)\n", change("f", "a, b\n", "b, a\n"), "f(b, a)\n"},
		"whole line first":            {"ab\nb\n", change("f", "b\n", "x\n"), "ab\nx\n"},
		"remove lines":                {"a\r\nb\r\nc\r\n", change("f", "b\n", ""), "a\r\nc\r\n"},
		"remove the last":             {"a\r\nb", change("f", "b\n", ""), "a"},
		"remove all":                  {"a\n", change("f", "a\n", ""), ""},
		"blank a line":                {"a\nb\nc\n", change("f", "b\n", "\n"), "a\n\nc\n"},
		"no final newline":            {"a\nb", change("f", "b\n", "x\ny\n"), "a\nx\ny"},
		"CRLF file":                   {"a\r\nb\r\nc\r\n", change("f", "a\nb\n", "x\ny\nz\n"), "x\r\ny\r\nz\r\nc\r\n"},
		"CRLF task":                   {"a\nb\n", strings.ReplaceAll(change("f", "a\n", "x\ny\n"), "\n", "\r\n"), "x\ny\nb\n"},
		"mixed line ends":             {"a\r\nb\nc\r\nd\n", change("f", "c\n", "x\n"), "a\r\nb\nx\r\nd\n"},
		"BOM":                         {"\xef\xbb\xbfa\n", change("f", "a\n", "b\n"), "\xef\xbb\xbfb\n"},
		"UTF-16":                      {"\xff\xfea\x00\r\x00\n\x00", change("f", "a\n", "é\n"), "\xff\xfe\xe9\x00\r\x00\n\x00"},
		"Latin-1":                     {"caf\xe9\na\n", change("f", "a\n", "b\n"), "caf\xe9\nb\n"},
		"blocks build up":             {"a\n", change("f", "a\n", "b\n") + change("", "b\n", "c\n") + change("./f", "c\n", "d\n"), "d\n"},
		"write keeps style":           {"\xef\xbb\xbfa\r\n", whole("f", "x\ny\n"), "\xef\xbb\xbfx\r\ny\r\n"},
		"write over binary":           {"\xff\xfe\x00\x00", whole("f", "=======\n"), "=======\n"},
		"write nothing":               {"a", whole("f", ""), ""},
		"write without an end":        {"a\n", "f\n<<<<<<< WRITE\nx\n>>>>>>> END WITHOUT NEWLINE", "x"},
		"write keeps each line's end": {"a\r\nb\nc\r\nd", whole("f", "x\nb\nc\nd\n"), "x\r\nb\nc\r\nd"},
		"write adds a last newline":   {"a", verbatim(whole("f", "a\n")), "a\n"},
		"markers as text": {
			"<<<<<<< HEAD\na\n=======\n", "f\n<<<<<<<<< SEARCH\n<<<<<<< HEAD\na\n=======\n=========\n>>>>>>> REPLACE\n>>>>>>>>> REPLACE", ">>>>>>> REPLACE\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := started(t, files{"f": tc.before})
			_, err := p.edit(tc.task)
			p.is.NoErr(err)
			p.is.Equal(p.files(), files{"f": tc.after})
		})
	}
}

func TestAnEmptySearchCreatesAFile(t *testing.T) {
	p := started(t, nil)
	_, err := p.edit(change("new", "", "x\n"))
	p.is.NoErr(err)
	p.is.Equal(p.files(), files{"new": "x\n"})
}

func TestEditSeveralFiles(t *testing.T) {
	p := started(t, files{"d/private": "a\n", "d/target": "a\n", "d/link": "-> target", "d/unlink": "-> /", "d/same": "a\n"})
	p.is.NoErr(os.Chmod(p.path("d/private"), 0o710))
	task := change("private", "a\n", "b\n") + change("link", "a\n", "c\n") + "unlink\n<<<<<<< DELETE\n" + whole("same", "a\n") +
		`"new/ odd\n"` + "\n<<<<<<< WRITE EXECUTABLE\nx\n>>>>>>> END"
	got, err := p.Edit(t.Context(), EditJob{ID: "job", Dir: "d", Task: task, Owns: []string{"d"}})
	p.is.NoErr(err)
	p.is.Equal(got.Output, `modified private: 1 line replaced by 1 at line 1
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
		change("f", "x\n", ""):                       "SEARCH block at line 8 of the task: f: the text matches more than once, at lines 1, 5",
		change("f", "return a-b\n", ""):              "The nearest is at lines 3-3",
		change("f", "something else entirely\n", ""): "nothing there is like it",
		change("f", "", "x\n"):                       "use <<<<<<< WRITE",
		change("f", "x\n=======\n", ""):              "markers longer",
		change("ff", "x\n", ""):                      "did you mean f?",
		change("bin", "x\n", ""):                     "binary",
		"none\n<<<<<<< DELETE":                       "does not exist",
		".\n<<<<<<< DELETE":                          "a folder",
		whole("pipe", ""):                            "not a regular file",
		whole("f/x", ""):                             "f is not a folder",
		whole("n", "") + whole("n/x", ""):            "both a file and a folder",
		whole("link", ""):                            "not among the paths that the job owns (d)",
		"f\n<<<<<<< WRITE\nx":                        "end it with the line >>>>>>> END",
		"f\n<<<<<<< SEARCH\nx\n>>>>>>> REPLACE":      "no ======= line",
		"f\n<<<<<<< WRITE\n" + whole("g", ""):        "another block opens",
		whole("f", ">>>>>>> END\n"):                  "no <<<<<<< block follows",
		move("none", "x"):                            "does not exist",
		move("f", "../x"):                            "the new path ../x: not among the paths",
		move("f", "new/"):                            "a folder",
		move("f", "bin"):                             "it exists and would be replaced",
		"f\n<<<<<<< MOVE":                            "give the new path",
		"Please fix\nthe bug":                        "a path must be followed by",
		// These two fail only on the disk, after other files were changed.
		move("f", "new/g") + "bin\n<<<<<<< DELETE\n" + whole("new/x", "") + whole("new/"+strings.Repeat("n", 300), ""): "too long",
		whole("new/"+strings.Repeat("n", 300)+"/x", ""):                                                                "too long",
	} {
		_, err := p.Edit(t.Context(), EditJob{ID: "job", Dir: "d", Task: change("ok", "a\n", "b\n") + task, Owns: []string{"d"}})
		p.fails(err, want)
		p.fails(err, "no file was changed")
		p.is.Equal(p.files(), initial)
		p.is.True(!p.Exists("d/new"))
		_, err = p.FinishEdit(t.Context(), "job")
		p.is.Equal(err, workspace.ErrNotStarted)
	}
}

func TestTheExamplesInHelpWork(t *testing.T) {
	p := started(t, files{"src/app.go": "package a\nfunc Open() {\n\treturn a - b\n}\n", "src/db.go": strings.Repeat("\n", 50), "docs/a.md": "", "old.txt": "", "a.txt": ""})
	example := func(builtin string) string {
		_, task, _ := strings.Cut(Help(builtin), "Example:\n")
		return task
	}
	p.is.Equal(strings.Count(p.read(example("read")), "==>"), 3)
	p.is.True(strings.Contains(p.search(example("search")), "src/app.go:2:func Open() {\n"))
	p.is.Equal(strings.Count(p.mustEdit(example("edit")), "\n"), 4)
}

func TestMove(t *testing.T) {
	for name, tc := range map[string]struct {
		task, report string
		want         files
	}{
		"into a new folder": {move("a", "d/e"), "moved a to d/e\n", files{"d/e": "A\n", "b": "\x00"}},
		"binary":            {"b\n<<<<<<< MOVE TO `c`\n>>>>>>> END", "moved b to c\n", files{"a": "A\n", "c": "\x00"}},
		"and edit":          {move("a", "c") + change("", "A\n", "C\n"), "moved a to c: 1 line replaced by 1 at line 1\n", files{"c": "C\n", "b": "\x00"}},
		"twice":             {move("a", "c") + move("c", "d"), "moved a to d\n", files{"d": "A\n", "b": "\x00"}},
		"and back":          {move("a", "c") + move("c", "a"), "unchanged a\n", files{"a": "A\n", "b": "\x00"}},
		"and leave another": {move("a", "c") + whole("a", "see c\n"), "modified a: 1 line written\nmoved a to c\n", files{"a": "see c\n", "c": "A\n", "b": "\x00"}},
		"in a chain":        {move("a", "c") + move("b", "a"), "moved b to a\nmoved a to c\n", files{"c": "A\n", "a": "\x00"}},
		"swap":              {move("a", "t") + move("b", "a") + move("t", "b"), "moved b to a\nmoved a to b\n", files{"b": "A\n", "a": "\x00"}},
		"over a deleted":    {"b\n<<<<<<< DELETE\n" + move("a", "b"), "moved a to b\n", files{"b": "A\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := started(t, files{"a": "A\n", "b": "\x00"})
			p.is.NoErr(os.Chmod(p.path("a"), 0o750))
			p.is.Equal(p.mustEdit(tc.task), tc.report)
			p.is.Equal(p.files(), tc.want)
			for name, text := range tc.want {
				p.is.Equal(p.perm(name) == 0o750, len(text) == 2) // the mode goes with the file
			}
		})
	}
}

func TestEditsKeepHardLinks(t *testing.T) {
	p := started(t, files{"a": "1\n2\n", "c": ""})
	p.is.NoErr(os.Link(p.path("a"), p.path("link")))
	_, err := p.edit(change("a", "1\n", "x\n") + change("link", "2\n", "y\n"))
	p.fails(err, "a and link are the same file")
	p.mustEdit(move("a", "b") + change("b", "1\n", "x\n") + move("c", "a"))
	p.is.Equal(p.files(), files{"a": "", "b": "x\n2\n", "link": "x\n2\n"})
}

func TestAWriteAfterDeletingALinkLeavesItsTargetAlone(t *testing.T) {
	p := started(t, files{"target": "a\n", "link": "-> target", "other": "-> target"})
	p.mustEdit("link\n<<<<<<< DELETE\n" + whole("link", "b\n") + move("other", "moved"))
	p.is.Equal(p.files(), files{"target": "a\n", "link": "b\n", "moved": "-> target"})
}

func TestMarkupAroundAPath(t *testing.T) {
	for _, line := range []string{
		"# a.py", "**a.py**", "File: a.py", "a.py:", "'a.py'", "`a.py`", "### **File:** `a.py`:", "- a.py", "1. a.py", "// a.py", "<!-- a.py -->",
		"[a.py](sandbox:/a.py)", "==> a.py (lines 1-9 of 9) <==", "“a.py”", "```\na.py", "a.py\n```python", "\ufeffa.py",
	} {
		p := started(t, nil)
		p.mustEdit(whole(line, "x\n") + "```\n")
		p.is.Equal(p.files(), files{"a.py": "x\n"})
	}
	p := started(t, files{"what?/# odd:": "a\n"})
	for _, line := range []string{
		"```python", "```python a.py", "*a.py*", "a.py (new file)", "Create a.py", "Here is the file:", "a.py:10-20", "<path>a.py</path>", "---", "~/a.py", "a\u200b.py",
	} {
		_, err := p.edit(whole(line, "x\n"))
		p.fails(err, "path")
	}
	_, err := p.edit(whole("a.py", "x\n") + "```\n" + whole("", "y\n"))
	p.fails(err, "put the file's path on a line before it")
	names := []string{"what?/# odd:", "what?/new", "__init__.py", "docs/User Guide.md", "app/[id]/(shop)/+page.ts", "v1.2 notes.txt"}
	for _, name := range append(names, `"really *this*"`) {
		p.mustEdit(whole(name, "x\n"))
		p.is.Equal(p.files()[strings.Trim(name, `"`)], "x\n")
	}
	p.is.Equal(len(p.files()), len(names)+1)
}

func TestAFileThatChangedSinceItWasSeenIsNotLost(t *testing.T) {
	const mine = "a\nmy own line\n"
	for name, task := range map[string]string{
		"write": whole("f", "x\n"), "insist": verbatim(whole("f", "x\n")), "delete": "f\n<<<<<<< DELETE", "move": move("f", "new"), "move onto": move("g", "f"),
		"add": patch("*** Add File: f\n+x\n"), "patch delete": patch("*** Delete File: f\n"), "edit, then write": change("f", "a\n", "b\n") + whole("f", "x\n"),
	} {
		for _, seen := range []bool{true, false} {
			t.Run(fmt.Sprint(name, seen), func(t *testing.T) {
				p := started(t, files{"f": "a\n", "g": ""})
				if seen {
					p.read("f")
				} else {
					p.changed["f"] = true
				}
				p.write(files{"f": mine})
				got, err := p.edit(task)
				p.fails(err, "the output has its current text")
				p.is.Equal(got, Result{"==> f (lines 1-2 of 2) <==\n" + mine, map[string]string{"f": Version([]byte(mine))}})
				p.is.Equal(p.files()["f"], mine)
				p.mustEdit(task)
			})
		}
	}
}

func TestVersionsAfterAnEdit(t *testing.T) {
	p := started(t, files{"known": "a\n", "stale": "a\n", "unseen": "a\n", "gone": "a\n", "moves": "m\n"})
	p.read("known\nstale\nmoves")
	p.write(files{"stale": "a\nmine\n"})
	got, err := p.edit(change("known", "a\n", "b\n") + change("stale", "a\n", "b\n") + change("unseen", "a\n", "b\n") +
		whole("new", "b\n") + "gone\n<<<<<<< DELETE\n" + move("moves", "moved"))
	p.is.NoErr(err)
	b := Version([]byte("b\n"))
	p.is.Equal(got.Versions, map[string]string{"known": b, "new": b, "gone": "", "moves": "", "moved": Version([]byte("m\n"))})
	_, err = p.edit(whole("stale", "x\n"))
	p.fails(err, "changed since you saw it")

	p.is.NoErr(os.Remove(p.path("new")))
	_, err = p.edit(whole("new", "x\n"))
	p.fails(err, "deleted after you saw it")
	p.mustEdit(whole("new", "x\n") + whole("known", "x\n"))
}

func TestAFailedSearchInAChangedFileShowsAllOfIt(t *testing.T) {
	text := "first line\n" + strings.Repeat("\n", 50)
	p := started(t, files{"f": text})
	p.read("f")
	p.write(files{"f": text + "mine\n"})
	got, err := p.edit(change("f", "first lime\n", ""))
	p.fails(err, "changes that you have not seen")
	p.is.True(strings.HasSuffix(got.Output, "mine\n"))
}
