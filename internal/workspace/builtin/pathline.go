package builtin

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// pathMarkup matches the ways in which models decorate a path. Each captures the path.
var pathMarkup = []*regexp.Regexp{
	regexp.MustCompile(`^(?:#{1,6}|[-*+]|\d+[.)]|//|--)\s+(.+)$`),
	regexp.MustCompile(`(?i)^(?:\*\*)?(?:new )?(?:file|path|file ?name)(?::\*\*|\*\*:|:)\s*(.+)$`),
	regexp.MustCompile(`^\*\*([^/*].*)\*\*$`),
	regexp.MustCompile("^`([^`]+)`$"),
	regexp.MustCompile(`^['‘“](.+)['’”]$`),
	regexp.MustCompile(`^(.+):$`),
	regexp.MustCompile(`^\[([^\]]+)\]\(.+\)$`),
	regexp.MustCompile(`^(?:<!--|/\*)\s+(.+?)\s+(?:-->|\*/)$`),
	regexp.MustCompile(`^==> (.+?)(?: \((?:lines \d+-\d+ of \d+(?:, in .+)?|empty)\))? <==$`),
}

// fence matches a line that opens or closes a Markdown code block.
var fence = regexp.MustCompile("^\\s*(?:`{3,}|~{3,})[\\w+#-]*\\s*$")

// pathIn reads a path from a line of a task, without any markup around it. A path
// in double quotes is exact.
func (l *Lanes) pathIn(dir, line string) (name string, exact bool) {
	const mostLayers = 8
	name = strings.TrimSpace(line)
	for range mostLayers {
		if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			return unquoted, true
		}
		inner := withoutMarkup(name)
		if inner == name || l.named(dir, name) {
			break
		}
		name = inner
	}
	return name, false
}

func withoutMarkup(name string) string {
	for _, markup := range pathMarkup {
		if m := markup.FindStringSubmatch(name); m != nil {
			return strings.TrimSpace(m[1])
		}
	}
	return name
}

// unlikelyName matches what is more likely markup or a sentence than a file's name.
var unlikelyName = compileOnUse("[*`|<>\"?:\\p{C}\\p{Zl}\\p{Zp}\u00a0\uFFFD]" + // not allowed on Windows, or invisible
	`|^~/|^[-=_#~]+$|^['‘“]|^[-=+#]+ |[.,;'’”]$` +
	`|\.[A-Za-z]\w* [^/]*$` + // words after the extension: "app.py (new file)"
	`|(?i)^(?:add|and|create|edit|file|finally|here|here's|in|modify|new file|next|now|the|then|update|write),? `)

// checkNewName refuses a name that should not be created unless it is quoted.
func checkNewName(name string) error {
	if unlikelyName().MatchString(name) {
		return errors.New("this looks like markup or a sentence; put the path alone on its line, or in double quotes if the file really has this name")
	}
	return nil
}

// taskLines returns the lines of a read or search task that say something.
func taskLines(task string) (lines []string) {
	for line := range strings.Lines(task) {
		if !isBlank(line) && !fence.MatchString(line) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}
