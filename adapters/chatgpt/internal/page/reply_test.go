package page

import (
	"testing"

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
