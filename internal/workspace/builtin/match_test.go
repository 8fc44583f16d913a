package builtin

import (
	"strings"
	"testing"
)

func TestSearchAtAnotherDepth(t *testing.T) {
	const py = "def f(xs):\n    for x in xs:\n        t += x\n    return t\n"
	const goCode = "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n"
	added := strings.Replace(py, "x\n    return", "x\n        seen(x)\n    return", 1)
	runEditCases(t, map[string]editCase{
		"none":              {py, change("f", "t += x\n", "t += x\nseen(x)\n"), added},
		"too little":        {py, change("f", "    t += x\n", "    t += x\n    seen(x)\n"), added},
		"too much":          {py, change("f", "            t += x\n", "            t += x\n            seen(x)\n"), added},
		"first line only":   {py, change("f", "t += x\n", "t += x\n        seen(x)\n"), added},
		"first of two only": {py, change("f", "for x in xs:\n        t += x\n", "for x in xs:\n        t += x\n        seen(x)\n"), added},
		"half the step":     {py, change("f", "  for x in xs:\n    t += x\n", "  for x in xs:\n    t += x\n    seen(x)\n"), added},
		"tabs for spaces":   {py, change("f", "\tfor x in xs:\n\t\tt += x\n", "\tfor x in xs:\n\t\tt += x\n\t\tseen(x)\n"), added},
		"opens a block":     {py, change("f", "return t\n", "if t:\n    return t\n"), strings.Replace(py, "return", "if t:\n        return", 1)},
		"YAML item":         {"a:\n  - b: 1\n", change("f", "- b: 1\n", "- b: 1\n  c: 2\n"), "a:\n  - b: 1\n    c: 2\n"},
		"spaces for tabs":   {goCode, change("f", "        b()\n", "        for {\n            b()\n        }\n"), "func f() {\n\tif a {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n}\n"},
		"two for a tab":     {goCode, change("f", "if a {\n  b()\n", "if a {\n  c()\n"), strings.Replace(goCode, "b()", "c()", 1)},
		"fewer tabs":        {goCode, change("f", "\tb()\n", "\tb(1,\n\t     2)\n"), strings.Replace(goCode, "b()", "b(1,\n\t\t     2)", 1)},
		"trailing spaces":   {"a  \n \nb\n", change("f", "a\n\nb\n", "a\n\nc\n"), "a  \n \nc\n"},
		"removes the line":  {py, change("f", "t += x\n", ""), strings.Replace(py, "        t += x\n", "", 1)},
		"exact comes first": {"x\n  x\n", change("f", "  x\n", "  y\n"), "x\n  y\n"},
		"two depths":        {"  x\n    x\n", change("f", "x\n", "y\n"), "refused: more than once, at lines 1, 2"},
		"other nesting":     {py, change("f", "  t += x\n  return t\n", "  pass\n"), "refused: changes the nesting"},
		"left of the edge":  {"a\n", change("f", "    a\n", "b\n"), "refused: changes the nesting"},
	})
}

func TestSearchWithinLines(t *testing.T) {
	runEditCases(t, map[string]editCase{
		"end of a name":     {"max = 1\n", change("f", "x = 1\n", "x = 2\n"), "refused: part of a longer word"},
		"start of a number": {"x = 10\n", change("f", "x = 1\n", "x = 2\n"), "refused: part of a longer word"},
		"of a decimal":      {"x = 1.5\n", change("f", "x = 1\n", "x = 2\n"), "refused: part of a longer word"},
		"of an operator":    {"a >= 1\n", change("f", "a >\n", "a <\n"), "refused: part of a longer word"},
		"the one word":      {"max = f(x)\n", change("f", "x\n", "y\n"), "max = f(y)\n"},
		"Chinese":           {"请输入密码\n", change("f", "密码\n", "口令\n"), "请输入口令\n"},
		"over two lines":    {"f(a,\n  b) + c\n", change("f", "a,\n  b\n", "z\n"), "f(z) + c\n"},
		"adds a line above": {"func F(a) {\n", change("f", "func F(\n", "// F is.\nfunc F(\n"), "// F is.\nfunc F(a) {\n"},
		"removes a word":    {"static int a;\n", change("f", "static \n", ""), "int a;\n"},
		"leaves a stump":    {"import os.path\n", change("f", "import os\n", ""), "refused: would stay behind"},
		"tears off the end": {"x = 1 + z\n", change("f", "x = 1\n", "x = 1\ny = 2\n"), "refused: after the added lines"},
		"uncomments":        {"# run()\n", change("f", "run()\n", "init()\nrun()\n"), "refused: before the added lines"},
		"loses the depth":   {"    if a: b()\n", change("f", "b()\n", "b()\nc()\n"), "refused: depth of the added lines"},
	})
}

func TestAFailedSearchNamesWhatIsInvisible(t *testing.T) {
	for file, tc := range map[string][2]string{
		"Price:\u00a010 euros\n":                      {"Price: 10 euros", "line 1 has U+00A0 (no-break space)"},
		"Price: 10 euros\n":                           {"Price:\u00a010", "your text has U+00A0 (no-break space)"},
		"a\nsome\u200bname = 1\n":                     {"somename = 1", "line 2 has U+200B (zero width space)"},
		"cafe\u0301 au lait\n":                        {"café au lait", "U+0301 (combining acute accent)"},
		"x\u00a0=\u00a01\n":                           {"x = 1", "U+00A0"},
		"it’s here\n":                                 {"it's here", "U+2019 (right single quotation mark)"},
		"p\u0430ssword = 1\n":                         {"password = 1", "U+0430 (cyrillic small letter a)"},
		strings.Repeat("word ", 99) + "10\u202fkm.\n": {"word 10 km", "U+202F"},
		"name\tvalue\n":                               {"name value", `between its words: "name\tvalue"`},
		"caf\xe9 au lait\n":                           {"café au lait", "bytes that are not UTF-8"},
		"token: " + token + "\n":                      {"token: ghp_", "secrets masked"},
		"the access token: " + token + "\n":           {"the access token: ghp_", "holds a masked secret"},
	} {
		started(t, files{"f": file}).expect(editCase{file, change("f", tc[0]+"\n", "x\n"), "refused: " + tc[1]})
	}
}

func TestAFailedSearchShowsTheCurrentText(t *testing.T) {
	blank := strings.Repeat("\n", 30)
	text := "top\n" + blank + "return total + 1\n" + blank + "twice\n" + blank + "twice\n"
	p := started(t, files{"f": text})
	for task, want := range map[string]string{
		change("f", "return total - 2\n", ""):                                     "f:22-42",
		change("f", "top\n", "1\n2\n3\n") + change("f", "return total - 2\n", ""): "f:22-42", // numbered as on disk
		change("f", "twice\n", ""):                                                "f:59-67 f:90-94",
		change("f", "nothing of the sort\n", "") + change("f", "twice\n", ""):     "f:1-94",
	} {
		got, err := p.edit(task)
		p.fails(err, "no file was changed")
		p.is.Equal(headings(got.Output), want)
		p.is.Equal(got.Output, p.read(strings.ReplaceAll(want, " ", "\n")))
		p.is.Equal(got.Versions, map[string]string{"f": Version([]byte(text))})
	}
	_, err := p.edit(change("f", "return total\n\n", "return total + 1\n"))
	p.fails(err, "may have been made already")
}
