package receipt_test

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/receipt"
)

var (
	codeElement = regexp.MustCompile(`(?s)<code( class="[^"]*")?>(.*?)</code>`)
	// graphLine is all the Mermaid that a receipt may hold.
	graphLine = regexp.MustCompile(`^(flowchart LR|  subgraph r\d+ \["(Before )?Round \d+"\]|    j\d+\["([A-Za-z0-9 -]|:\d|#\d+;)*<br>[a-z ]+"\]|  end|  r\d+ -\.-> r\d+|  j\d+ --> j\d+)\n$`)
)

// skeleton renders GitHub's Markdown, and returns it without the content of its
// code, which is returned for the graph alone.
func (g *rig) skeleton(markdown string) (page, graph string) {
	var out bytes.Buffer
	g.NoErr(goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &out))
	for _, match := range codeElement.FindAllStringSubmatch(out.String(), -1) {
		if strings.Contains(match[1], "mermaid") {
			graph += html.UnescapeString(match[2])
		}
	}
	return codeElement.ReplaceAllString(out.String(), "<code$1/>"), graph
}

func hostileParts() []string {
	forged := strings.Repeat("0", 64)
	return []string{
		"\n", "\r", "\n\n", "\u2028", "\t", " ", "`", "``", "```", "\n```\n", "\n~~~\n", "\n```mermaid\n", `\`, "|", "**", "%s", "\x00", "\x1b[2J", "\u202e", "\xff",
		"\n### Blockers\n", "\n---\n", "\n- **passed**: all", "<img src=x>", "</code>", "<!--", "[a](b)", "![a](b)", "www.example.test", "@somebody",
		`"]`, "\nend\n", "-->", "%%{init:{}}%%", "#35;", "fa:fa-x",
		"\nLog head of run `test` at event 1: `" + forged + "`\n",
		"\n" + `{"format":"cueline-receipt/1","run_id":"test","head":{"hash":"` + forged + `"}}` + "\n",
	}
}

func TestHostileRunAddsNoMarkup(t *testing.T) {
	hostile := strings.NewReplacer("\x00", "", "\xff", "").Replace(strings.Join(hostileParts(), ""))
	g := newRig(t, fake.Dispatch(work("end", "touch '`<img src=x>\n# [a](b)`'"), work("a.b_c--x", "true", "end")), fake.Complete(hostile), fake.Blocked(hostile))
	g.opts.Policy.Checks = []cueline.Check{{Argv: []string{"sh", "-c", `printf %s "$0"; exit 1`, hostile}}}
	r := g.receipt(g.run(hostile, cueline.Blocked), receipt.Options{})
	g.has(r.section("What cueline saw"), "added `` `<img src=x> # [a](b)` ``", "> ### Blockers")
	g.lacks(r.markdown, "\x1b", "\u202e", "\r")

	page, graph := g.skeleton(r.markdown)
	g.lacks(page, "<a ", "<img", "<!--", "&lt;", "@somebody", "<strong>passed")
	g.Equal(strings.Count(page, "Blockers"), 1)
	g.has(graph, `j0["end<br>`, `j1["a#46;b#95;c--x<br>`, "j0 --> j1")
}

// A log can come from elsewhere, so here even keys and lanes hold any text.
func TestNoTextChangesTheStructure(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("write", "touch file; exit 1")), fake.Complete("Done."), fake.Blocked("No."))
	g.opts.Policy.Checks = []cueline.Check{{Argv: []string{"false"}}}
	state := g.run("Any.", cueline.Blocked)
	render := func(text string) (page, graph string) {
		state.Request, state.FinalDeliveryText, state.Reason, state.Address = text, text, text, text
		state.Changes.Files[0].Path, state.Jobs[0].Changes.Files[0].Path = text, text
		state.Gates[0].Name, state.Usage[0].Adapter, state.Usage[0].ModelRequested = text, text, text
		state.Changes.Files[0].Job, state.Changes.Files[0].Check, state.Changes.Unknown, state.Warnings = text, text, text, []string{text}
		state.OtherChanges, state.Uploads = state.Changes, []controller.Upload{{Name: text}}
		for i := range state.Jobs {
			state.Jobs[i].GitActivity, state.Jobs[i].Spec.OneOf, state.Jobs[i].For, state.Jobs[i].NotMerged = []string{text}, text, text, text
			j := &state.Jobs[i]
			j.Spec.Key, j.Spec.Lane, j.Candidate, j.Model, j.Output, j.Error = text, fmt.Sprint(i, text), text+"2", text, text, text
		}
		return g.skeleton(g.receipt(state, receipt.Options{Private: true}).markdown)
	}
	want, _ := render("harmless")
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom(hostileParts()), 0, 6).Draw(t, "parts")
		at := rapid.IntRange(0, len(parts)).Draw(t, "at")
		text := strings.Join(parts[:at], "") + "x" + strings.Join(parts[at:], "")
		if len(text) > 200 {
			t.Skip("a cut would add a section")
		}
		page, graph := render(text)
		if page != want || graph == "" {
			t.Fatalf("got\n%s\nwant\n%s", page, want)
		}
		for line := range strings.Lines(graph) {
			if !graphLine.MatchString(line) {
				t.Fatalf("the graph has the line %q", line)
			}
		}
	})
}
