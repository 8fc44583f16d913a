package dashboard

import (
	"html/template"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/cueline-go/cueline/internal/display"
)

// maxMarkdown is the most bytes of a controller's text that are typeset. Deeply
// nested Markdown takes quadratic time to parse.
const maxMarkdown = 16 << 10

// markdown typesets a controller's text, or shows a very long one as it is.
func markdown(text string) (template.HTML, error) {
	if text = display.Plain(text); len(text) > maxMarkdown {
		return template.HTML(`<p class="verbatim">` + template.HTMLEscapeString(text) + "</p>"), nil
	}
	return typeset(text)
}

// typeset has no parser for HTML, links or images, so those stay the text that
// they were written as.
func typeset(text string) (template.HTML, error) {
	converter := goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(
				util.Prioritized(parser.NewThematicBreakParser(), 200),
				util.Prioritized(parser.NewListParser(), 300),
				util.Prioritized(parser.NewListItemParser(), 400),
				util.Prioritized(parser.NewCodeBlockParser(), 500),
				util.Prioritized(parser.NewATXHeadingParser(), 600),
				util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
				util.Prioritized(parser.NewBlockquoteParser(), 800),
				util.Prioritized(parser.NewParagraphParser(), 1000),
			),
			parser.WithInlineParsers(
				util.Prioritized(parser.NewCodeSpanParser(), 100),
				util.Prioritized(parser.NewEmphasisParser(), 500),
			),
		)),
		// The content policy forbids the style attributes that would align cells.
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(html.WithHardWraps()),
	)
	var out strings.Builder
	err := converter.Convert([]byte(text), &out)
	return template.HTML(out.String()), err
}
