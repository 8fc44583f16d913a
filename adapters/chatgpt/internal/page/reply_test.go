package page

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/matryer/is"
)

func TestMarkdown(t *testing.T) {
	const (
		written = `<CueLineControl>{"task": "__init__.py"}</CueLineControl>`
		drawn   = `<CueLineControl>{"task": "init.py"}</CueLineControl>`
		inFence = "```\n" + written + "\n```"
	)
	code, prose := Part{Text: written, Code: true}, Part{Text: drawn, Formatted: true}
	clipped := Part{Text: "<CueLineControl>{\n}</CueLineControl>", Code: true, Windowed: true, Clipped: true}
	for name, c := range map[string]struct {
		reply Reply
		want  string // empty if the reply must be refused
	}{
		"prose from Copy":              {Reply{[]Part{prose}, written}, written},
		"prose without Copy":           {Reply{[]Part{prose}, ""}, ""},
		"prose copied as drawn":        {Reply{[]Part{prose}, drawn}, ""},
		"Copy of another message":      {Reply{[]Part{prose}, "That is all."}, ""},
		"Copy that alters code":        {Reply{[]Part{code}, "```\n" + drawn + "\n```"}, inFence},
		"a tag mentioned beside code":  {Reply{[]Part{{Text: "See <CueLineControl>:"}, code}, ""}, "See <CueLineControl>:\n\n" + inFence},
		"a later command in prose":     {Reply{[]Part{code, prose}, ""}, ""},
		"a command with no tags":       {Reply{[]Part{{Text: `{"request_id": "x"}`}}, ""}, ""},
		"a fence inside code":          {Reply{[]Part{{Text: "a ``` b", Code: true}}, ""}, "````\na ``` b\n````"},
		"clipped code from Copy":       {Reply{[]Part{clipped}, inFence}, inFence},
		"clipped code copied as drawn": {Reply{[]Part{clipped}, "```json\n" + clipped.Text + "\n```"}, ""},
		"a viewer without its tail":    {Reply{[]Part{{Text: "<CueLineControl>\n{\n\"a\": 1,", Code: true, Windowed: true}}, ""}, ""},
		"a citation":                   {Reply{[]Part{{Text: "Yes."}}, `Yes.:chatgpt-content-reference{index="12"}`}, "Yes."},
		"prose that is all bold":       {Reply{[]Part{{Text: "Yes.", Formatted: true}}, "**Yes.**"}, "**Yes.**"},
		"a heading":                    {Reply{[]Part{{Text: "Yes", Formatted: true}}, "# Yes"}, "# Yes"},
		"as drawn, after a star":       {Reply{[]Part{{Text: "See *"}, prose}, "See *\n" + drawn}, ""},
		"clipped code copied as drawn, beside bold prose": {
			Reply{[]Part{{Text: "Do it now.", Formatted: true}, clipped}, "**Do** **it** **now**.\n```\n" + clipped.Text + "\n```"}, "",
		},
		"a citation's mark in code": {
			Reply{[]Part{{Text: `:chatgpt-content-reference{index="0"}`, Code: true}}, "```\n:chatgpt-content-reference{index=\"0\"}\n```"},
			"```\n:chatgpt-content-reference{index=\"0\"}\n```",
		},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			text, ok := c.reply.Markdown()
			is.Equal(text, c.want)
			is.Equal(ok, c.want != "")
		})
	}
}

func TestARawBlockIsExactOrTheReplyFails(t *testing.T) {
	const (
		opening, closing = "<CueLineBlock fix msg_1>\n", "\n</CueLineBlock fix msg_1>"
		block            = opening + "\t__init__ = 'a\\\\b'\n=======\nnew" + closing
		asProse          = opening + "init = 'a\\b'\nnew" + closing
		mark             = `:chatgpt-content-reference{index="0"}`
	)
	fence := func(code string) string { return "````\n" + code + "\n````" }
	code := func(text string) Part { return Part{Text: text, Code: true} }
	prose := func(text string) Part { return Part{Text: text} }
	nested := opening + "```\ninner\n```" + closing
	// A fence of three ends at the block's own fence.
	broken := []Part{code(opening[:len(opening)-1]), prose("inner"), code(closing[1:])}
	clipped := Part{Text: opening + closing, Code: true, Windowed: true, Clipped: true, Message: 1}
	for name, c := range map[string]struct {
		parts        []Part
		copied, want string // want is empty if the reply must be refused
	}{
		"in a fence, no Copy":            {[]Part{code(block)}, "", fence(block)[1 : len(fence(block))-1]},
		"a fence inside, no Copy":        {[]Part{code(nested)}, "", fence(nested)},
		"a fence inside, Copy as drawn":  {[]Part{code(nested)}, "Copy code\n" + nested, fence(nested)},
		"in prose":                       {[]Part{prose(asProse)}, block, block},
		"in prose, no Copy":              {[]Part{prose(asProse)}, "", ""},
		"in prose, Copy as drawn":        {[]Part{prose(asProse)}, asProse, ""},
		"in prose, on one line":          {[]Part{prose("So: " + strings.ReplaceAll(asProse, "\n", " "))}, "", ""},
		"in prose, with indented code":   {[]Part{prose(opening), code("a\nb"), prose(closing)}, opening + "\n\ta\n\tb\n\\_" + closing, opening + "\n\ta\n\tb\n\\_" + closing},
		"in prose, with a citation":      {[]Part{prose(asProse)}, strings.Replace(block, "new", "new "+mark, 1), ""},
		"in prose, cited as a link":      {[]Part{{Text: asProse, Cited: true}}, strings.Replace(block, "new", "new ([a][1])", 1), ""},
		"tags around a fence, no Copy":   {[]Part{prose(opening), code("x"), prose(closing)}, "", ""},
		"a broken fence":                 {broken, "```\n" + nested + "\n```", "```\n" + nested + "\n```"},
		"a broken fence, no Copy":        {broken, "", ""},
		"a broken fence, Copy as drawn":  {broken, "Copy code\n" + opening + "inner\nCopy code" + closing, ""},
		"a viewer without its tail":      {[]Part{{Text: opening + "x", Code: true, Windowed: true}}, "", ""},
		"a tag mentioned in prose":       {[]Part{prose("See <CueLineBlock fix msg_1>."), code(nested)}, "", "See <CueLineBlock fix msg_1>.\n\n" + fence(nested)},
		"another block's tag inside":     {[]Part{code(opening + "</CueLineBlock a b>\n```" + closing)}, "", fence(opening + "</CueLineBlock a b>\n```" + closing)},
		"Copy adds a citation to code":   {[]Part{code(block)}, fence(strings.Replace(block, "new", "new"+mark, 1)), fence(block)},
		"the model writes a citation":    {[]Part{code(opening + mark + "```" + closing)}, fence(opening + mark + "```" + closing), fence(opening + mark + "```" + closing)},
		"the viewer turns tabs to space": {[]Part{code(strings.ReplaceAll(block, "\t", "  "))}, fence(block), ""},
		"the viewer drops a return":      {[]Part{code(block)}, fence(strings.Replace(block, "new", "new\r", 1)), ""},
		"Copy has the system's returns":  {[]Part{code(block)}, strings.ReplaceAll(fence(block), "\n", "\r\n"), fence(block)},
		"in a list":                      {[]Part{code(nested)}, "- " + strings.ReplaceAll(fence(nested), "\n", "\n  "), fence(nested)},
		"clipped, with a fence inside":   {[]Part{clipped}, fence(nested), fence(nested)},
		"clipped, after another message": {[]Part{prose("Looking."), clipped}, fence(block), "Looking.\n\n" + fence(block)},
		"clipped, hiding a citation":     {[]Part{clipped}, fence(opening + "x" + mark + closing), ""},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			text, ok := (&Reply{c.parts, c.copied}).Markdown()
			is.Equal(text, c.want)
			is.Equal(ok, c.want != "")
		})
	}
}

func TestPiecesAreShortWholeAndSafeToTrim(t *testing.T) {
	is := is.New(t)
	for _, unit := range []string{"\tif é {\n\n", "🙂🙂 ", "x"} {
		text := "start" + strings.Repeat(unit, 5000) + "end"
		cut := pieces(text)
		is.Equal(strings.Join(cut, ""), text)
		for _, piece := range cut {
			is.True(len(piece) <= pieceSize && utf8.ValidString(piece) && piece == strings.TrimSpace(piece))
		}
	}
	blank := strings.Repeat("\u3000", 5000)
	is.Equal(strings.Join(pieces(blank), ""), blank)
}
