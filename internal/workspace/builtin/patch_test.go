package builtin

import (
	"strings"
	"testing"
)

func patch(sections string) string { return "*** Begin Patch\n" + sections + "*** End Patch\n" }

func update(hunks string) string { return patch("*** Update File: f\n" + hunks) }

func TestPatchHunks(t *testing.T) {
	const class = "    def get(self):\n        return 1\n\n    def get_all(\n        self,\n    ):\n        return 1\n"
	const py = "class A:\n" + class + "class B:\n" + class
	nth := func(n int) string {
		parts := strings.SplitAfter(py, "return 1")
		parts[n] = strings.TrimSuffix(parts[n], "1") + "2"
		return strings.Join(parts, "")
	}
	const hunk = "-        return 1\n+        return 2\n"
	runEditCases(t, map[string]editCase{
		"without @@":           {"a\nb\n", update(" a\n-b\n+c\n"), "a\nc\n"},
		"CRLF":                 {"a\r\nb\r\n", strings.ReplaceAll(update("@@\n a\n+x\n"), "\n", "\r\n"), "a\r\nx\r\nb\r\n"},
		"bare blank lines":     {"a\n\nb\nc\n", update("\n@@\n a\n\n-b\n+x\n\n@@\n-c\n+y\n\n"), "a\n\nx\ny\n"},
		"nested anchors":       {py, update("@@ class B\n@@ \t def get(self):\n" + hunk), nth(2)},
		"part of a name":       {py, update("@@ class A:\n@@ def get\n" + hunk), nth(0)},
		"long signature":       {py, update("@@ class A: @@\n@@ def get_all(\n" + hunk), nth(1)},
		"anchor in context":    {py, update("@@ class B:\n class B:\n     def get(self):\n" + hunk), nth(2)},
		"context above it":     {"x\n@deco\ndef f():\n", update("@@ def f():\n-@deco\n def f():\n"), "x\ndef f():\n"},
		"below the anchor":     {"x\nimport a\nx\n", update("@@ import a\n-x\n+y\n"), "x\nimport a\ny\n"},
		"after the last hunk":  {"x\na\nx\n", update("-a\n+b\n@@\n-x\n+y\n"), "x\nb\ny\n"},
		"out of order":         {"a\nb\n", update("-b\n+y\n@@\n-a\n+x\n"), "x\ny\n"},
		"end of file":          {py, update("@@\n" + hunk + "*** End of File\n"), nth(3)},
		"appends":              {"a\n", update("@@\n+b\n"), "a\nb\n"},
		"unified numbers":      {"a\n", update("@@ -7,1 +7,1 @@ func f\n-a\n+b\n"), "b\n"},
		"at the file's depth":  {"\ta\n\tb\n", update(" a\n+x\n b\n"), "\ta\n\tx\n\tb\n"},
		"in a shell":           {"a\n", "```sh\napply_patch <<'EOF'\n" + update("-a\n+b\n") + "EOF\n```", "b\n"},
		"beside blocks":        {"a\n", update("-a\n+b\n") + change("f", "b\n", "c\n") + update("-c\n+d\n"), "d\n"},
		"holds a patch":        {"*** End Patch\n", update(" *** End Patch\n+*** Begin Patch\n"), "*** End Patch\n*** Begin Patch\n"},
		"keeps a secret":       {"t: " + token + "\n", update(" t: [masked]\n+u: 1\n"), "t: " + token + "\nu: 1\n"},
		"insists":              {"a\n", update("*** Verbatim\n-a\n+[masked]\n"), "[masked]\n"},
		"placeholder":          {"a\n", update("-a\n+[masked]\n"), "refused: put the line *** Verbatim"},
		"ambiguous":            {py, update(hunk), "refused: more than once"},
		"ambiguous anchor":     {py, update("@@ def get(self):\n" + hunk), "refused: at lines 3, 11"},
		"unknown anchor":       {"a\n", update("@@ class C\n-a\n+b\n"), "refused: its @@ line"},
		"above the anchor":     {"a\nb\n", update("@@ b\n-a\n+x\n"), "refused: not where its @@"},
		"part of a line":       {"a b\n", update("-a\n+x\n"), "refused: not in the file"},
		"nowhere in its block": {py, update("@@ class A:\n+    x = 1\n"), "refused: give a line of context"},
		"cut short":            {"a\n", "*** Begin Patch\n*** Update File: f\n-a\n", "refused: never closed"},
		"no prefix":            {"a\n", update("a\n+b\n"), "refused: line 3 of the task"},
		"no hunk":              {"a\n", update(""), "refused: changes nothing"},
		"no plus":              {"a\n", patch("*** Add File: g\nx\n"), "refused: starts with +"},
		"no section":           {"a\n", patch("--- a/f\n"), "refused: section starts with"},
		"no beginning":         {"a\n", "*** Update File: f\n-a\n", "refused: must start with *** Begin Patch"},
	})
}

func TestPatchOfSeveralFiles(t *testing.T) {
	p := started(t, files{"a": "1\n", "b": "", "c": "3\n"})
	got := p.mustEdit(patch("*** Add File: d/new\n+x\n\n+y\n\n*** Update File: a\n*** Move to: d/a\n@@\n-1\n+2\n*** Delete File: b\n*** Update File: c\n*** Move to: e\n"))
	p.is.Equal(got, "added d/new: 3 lines written\nmoved a to d/a: 1 line replaced by 1 at line 1\ndeleted b\nmoved c to e\n")
	p.is.Equal(p.files(), files{"d/new": "x\n\ny\n", "d/a": "2\n", "e": "3\n"})
}
