package dashboard

import (
	"regexp"
	"strings"

	"github.com/cueline-go/cueline/internal/display"
)

// Single stars and underscores are left alone, so that "rm *.o a*.c" and
// "__init__.py" keep their meaning.
var (
	frontMatter = regexp.MustCompile(`(?s)^---\s*\n.*?\n---\s*\n`)
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	lineMarks   = regexp.MustCompile(`^(?:#{1,6} |> ?|[-*+] |\d+[.)] |\[[ xX]\] )+`)
	ruleOrFence = regexp.MustCompile("^(?:[-=*_ ]*|(?:```|~~~).*)$")
	inlineMarks = regexp.MustCompile("`([^`]+)`" + `|\*\*([^*/\s][^*]*)\*\*|\[([^\]]+)\]\(https?://[^)]*\)`)
)

// title returns the start of a Markdown text as one plain line. Many requests begin
// with the same heading, so one as short as "# Task" is dropped, and a longer one
// is followed by the text under it.
func title(text string) string {
	start := display.Plain(display.Clip(strings.TrimPrefix(text, "\uFEFF"), 4000))
	var parts []string
	var label string
	for line := range strings.Lines(htmlComment.ReplaceAllString(frontMatter.ReplaceAllString(start, ""), "")) {
		if line = strings.TrimSpace(line); ruleOrFence.MatchString(line) {
			continue
		}
		marks := lineMarks.FindString(line)
		words := strings.Fields(inlineMarks.ReplaceAllString(line[len(marks):], "$1$2$3"))
		line = strings.Join(words, " ")
		isHeading := strings.Contains(marks, "#") || strings.HasSuffix(line, ":")
		if isHeading && len(words) < 3 && len(line) < 20 {
			label = line
			continue
		}
		if parts = append(parts, strings.TrimSuffix(line, ":")); !isHeading || len(parts) > 1 {
			break
		}
	}
	if len(parts) == 0 && label == "" {
		return display.Headline(text)
	} else if len(parts) == 0 {
		return label
	}
	return display.Clip(strings.Join(parts, ": "), 200)
}
