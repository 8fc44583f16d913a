package dashboard

import (
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func TestLinesAreNumbered(t *testing.T) {
	is.New(t).Equal(numberLines([]string{"@@ -7,2 +9,2 @@", " same\r", "--- old", "+++ new", `\ No newline at end of file`}), []diffLine{
		{"hunk", 0, 0, "@@ -7,2 +9,2 @@"},
		{"same", 7, 9, "same"},
		{"del", 8, 0, "-- old"},
		{"ins", 0, 10, "++ new"},
		{"hunk", 0, 0, `\ No newline at end of file`},
	})
}

func TestAChangeOfWhiteSpaceShows(t *testing.T) {
	for raw, want := range map[[2]string][2]string{
		{"a b\r", "a b"}:     {"a b‹CR›", "a b"},
		{"a b", "a b  "}:     {"a b", "a b··"},
		{"\ta b", "  a b"}:   {"→\ta b", "··a b"},
		{"a b", "a\u00a0b"}:  {"a·b", "a‹U+00A0›b"},
		{"\r", ""}:           {"‹CR›", ""},
		{"a b\r", "a  c \r"}: {"a b", "a  c "},
	} {
		lines := numberLines([]string{"-" + raw[0], "+" + raw[1]})
		is.New(t).Equal([2]string{lines[0].Text, lines[1].Text}, want)
	}
}

func TestEveryFileIsListedWithItsTrueCount(t *testing.T) {
	g := newRig(t, fake.Finish("Done.", work("big", `head -c 900000 /dev/urandom >a.png; seq 12000 >b.lock; echo later >c; printf 'one\n' >d`)))
	g.sh(`printf 'one\r\n' >d`)
	g.run("Write a lot.")
	g.True(len(g.get("/runs/test/diff")) < 10_000)
	b := g.open("/runs/test")
	b.click("nav a", "Changes")
	b.see("#changes .file", "binary content")
	b.see("#changes .ins", "later")
	b.see("#changes .del", "one‹CR›")
	b.click("#changes .file:not([open]) summary", "+12000")
	b.see("#changes .problem", "cueline diff test")
	g.Equal(b.count("#changes .ins"), maxFileLines-1+2)
}

func TestAClosedFileStaysClosed(t *testing.T) {
	next, think := held(fake.Finish("Done.", work("second", "echo a >a")))
	g := newRig(t, fake.Dispatch(work("first", "echo z >z")), next)
	g.start("Write two files.")
	b := g.open("/runs/test")
	b.click("nav a", "Changes")
	b.click("#changes summary", "by first")
	think()
	b.see("#changes .file[open]", "by second")
	b.see("#changes .file:not([open])", "by first")
}

func TestWhoChangedWhatIsKeptApart(t *testing.T) {
	next, think := held(fake.Finish("Done.", work("fix", "echo 42 >answer")))
	g := newRig(t, fake.Dispatch(work("first", "touch first")), next)
	g.commitAll("echo 41 >answer; echo mine >notes")
	g.opts.Policy = cueline.Policy{
		Context: cueline.ContextAuto, Protect: []string{"*_test.go"},
		Checks: []cueline.Check{{Name: "tests", Argv: []string{"sh", "-c", "date >coverage.out; grep -q 42 answer"}}},
	}
	g.start("Fix the answer.")
	b := g.open("/runs/test")
	b.see("#round-2", "Prompt")
	g.sh("echo more >>notes")
	think()
	b.see(".badge", "Complete")

	b.see("#round-1 .problem", "matches nothing")
	b.see("#warnings", "matches nothing")
	b.see("#gates [data-tone=matches_nothing]", "*_test.go")
	b.see("#gates [data-tone=passed]", "failed before the run")
	b.see("#round-1 .card", "The checks, before any change")
	b.click(".context summary", "What the first prompt held")
	b.see(".context li", "answer")
	b.see(".context .reason", "starting tree")
	b.click(".context details summary", "Its text")
	b.see(".context pre", "on the starting tree")
	b.see(".notice", "Between jobs: modified notes")
	b.see("#ending", "written before its last jobs")
	g.has(strings.Join(strings.Fields(b.text("#files")), " "), "first Written by checks coverage.out +1 Changed by others notes")

	b.click("nav a", "Changes")
	b.see("#by-checks", "coverage.out")
	b.see("#others", "notes")
	g.lacks(b.text("#run-diff"), "notes")
	g.lacks(b.text("#by-checks"), "answer")
}

func TestRivalsAndTheirPatches(t *testing.T) {
	wrong, right := work("wrong", "echo 43 >answer"), work("right", "echo 42 >answer")
	wrong.OneOf, right.OneOf = "fix", "fix"
	step, think := held(fake.Finish("Done.", wrong, right))
	g := newRig(t, step)
	g.opts.Policy.Checks = []cueline.Check{{Path: "answer", Contains: "42"}}
	g.start("Try both.")
	b := g.open("/runs/test")
	think()
	b.see(".badge", "Complete")
	b.see(".job[data-tone=failed]", "on the copy of wrong")
	b.see(".job", "Merge the changes of right")
	g.has(b.text("#job-"+g.state().Jobs[1].ID), "rival for fix", "1 file · merged")
	b.click(".job summary", "Not merged: it did not pass the checks")
	b.see(".job .ins", "43")
	g.lacks(b.text(".job[open]"), "Undo")
}
