package page

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	// blockTag matches a line that opens or closes a raw block, even one that a
	// model indented or decorated.
	blockTag = regexp.MustCompile("(?i)^([ \t]*)[>*_` \t]*<(/?)CueLineBlock[ \t]+([^<>]+)>[*_` \t\r\n]*$")
	// tagInProse matches what is left of a raw block that was drawn as prose,
	// where its lines may have run together.
	tagInProse = regexp.MustCompile(`(?im)</CueLineBlock\s|^\s*<CueLineBlock\s`)
	// citation matches the mark that layout C's Copy puts for a citation, and
	// anyCitation the start of every form that Copy is known to give.
	citation    = regexp.MustCompile(`:chatgpt-content-reference\{index="\d*"\}`)
	anyCitation = regexp.MustCompile(`:chatgpt-content-reference\{|:contentReference\[|[\x{e200}-\x{e206}]|【[^】\n]*†`)
)

// A rawBlock is the text from a <CueLineBlock NAME REQUEST_ID> line to its closing line.
type rawBlock struct {
	label  string // the name and the request's id
	indent string // of its first line
	text   string
	closed bool
}

// cutBlocks returns the raw blocks in a text, and the text without them.
func cutBlocks(source string) (blocks []rawBlock, rest string) {
	var outside strings.Builder
	var open *rawBlock
	start, end := 0, 0
	for line := range strings.Lines(source) {
		end += len(line)
		var label string
		tag := blockTag.FindStringSubmatch(line)
		if tag != nil {
			label = strings.Join(strings.Fields(tag[3]), " ")
		}
		switch {
		case open == nil && tag != nil && tag[2] == "":
			open, start = &rawBlock{label: label, indent: tag[1]}, end-len(line)
		case open == nil:
			outside.WriteString(line)
		case tag != nil && tag[2] == "/" && label == open.label:
			open.text, open.closed = strings.TrimSuffix(source[start:end], "\n"), true
			blocks, open = append(blocks, *open), nil
		}
	}
	if open != nil {
		open.text = source[start:]
		blocks = append(blocks, *open)
	}
	return blocks, outside.String()
}

// dedented returns the block without the indentation of a list that it is in.
func (b rawBlock) dedented() string {
	return strings.ReplaceAll("\n"+b.text, "\n"+b.indent, "\n")[1:]
}

// codeIn returns the content of the fenced and of the indented code blocks in
// markdown. Like the site, it takes a tag for text.
func codeIn(markdown string) (fenced, indented []string) {
	source := []byte(markdown)
	blocks := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1), util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(parser.NewListParser(), 3), util.Prioritized(parser.NewListItemParser(), 4),
		util.Prioritized(parser.NewCodeBlockParser(), 5), util.Prioritized(parser.NewATXHeadingParser(), 6),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 7), util.Prioritized(parser.NewBlockquoteParser(), 8),
		util.Prioritized(parser.NewParagraphParser(), 9),
	))
	_ = ast.Walk(blocks.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		content := func() string { return strings.TrimSuffix(string(node.Lines().Value(source)), "\n") }
		if entering && node.Kind() == ast.KindFencedCodeBlock {
			fenced = append(fenced, content())
		} else if entering && node.Kind() == ast.KindCodeBlock {
			indented = append(indented, content())
		}
		return ast.WalkContinue, nil
	})
	return fenced, indented
}

// inFence puts code in a fence that is longer than any inside it.
func inFence(code string) string {
	longest, run := 2, 0
	for _, r := range code {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + code + "\n" + fence
}

func withoutCitations(markdown string) string { return citation.ReplaceAllString(markdown, "") }

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
