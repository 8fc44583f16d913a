package builtin

import (
	"slices"
	"strings"
)

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// A depthMap turns the indentation of a block into that of the file.
type depthMap struct {
	tabWidth     int
	times, over  int // scales the block's columns, as from 2 spaces a level to 4
	shift        int
	fileUsesTabs bool
}

// wideTab keeps tabs and spaces apart when both sides indent with tabs.
const wideTab = 1000

func (m depthMap) columns(line string) int {
	indent := indentOf(line)
	return len(indent) + strings.Count(indent, "\t")*(m.tabWidth-1)
}

func (m depthMap) depth(line string) int { return m.columns(line)*m.times/m.over + m.shift }

func (m depthMap) apply(line string) (string, bool) {
	depth := m.depth(line)
	if isBlank(line) || depth < 0 {
		return "", isBlank(line)
	}
	indent := strings.Repeat(" ", depth)
	if m.fileUsesTabs {
		indent = strings.Repeat("\t", depth/m.tabWidth) + strings.Repeat(" ", depth%m.tabWidth)
	}
	return indent + strings.TrimLeft(line, " \t"), len(indent) < wideTab/2
}

// reindent moves text to the depth of the file's lines at found, which equal
// search but for spacing. It fails if the two are nested differently.
func reindent(file []string, found span, search, text []string) ([]string, bool) {
	lines := file[found.first:found.end]
	m, ok := fitDepths(file, lines, search, text)
	if !ok {
		return nil, false
	}
	if len(search) == 1 && len(text) > 1 && indentOf(search[0]) == "" && indentOf(text[0]) == "" && atFileDepth(indentOf(lines[0]), text) {
		// Only the indentation at the very start was left off.
		return slices.Concat([]string{indentOf(lines[0]) + text[0]}, text[1:]), true
	}
	var result []string
	done := 0
	for _, d := range diffLines(search, text) {
		result, done = append(result, lines[done:d.before.first]...), d.before.end
		for _, line := range text[d.after.first:d.after.end] {
			if line, ok = m.apply(line); !ok {
				return nil, false
			}
			result = append(result, line)
		}
	}
	return append(result, lines[done:]...), true
}

// fitDepths finds a depthMap that takes each line of search to its line in the file.
func fitDepths(file, lines, search, text []string) (depthMap, bool) {
	quoted := slices.Concat(search, text)
	fileUsesTabs := usesTabs(lines)
	if !slices.ContainsFunc(lines, isIndented) {
		fileUsesTabs = usesTabs(file) || !slices.ContainsFunc(file, isIndented) && usesTabs(quoted)
	}
	widths := []int{indentStep(quoted), 4, 2, 8}
	if usesTabs(quoted) && fileUsesTabs {
		widths = []int{wideTab}
	} else if usesTabs(quoted) {
		widths[0] = indentStep(file)
	}
	reference := slices.IndexFunc(search, func(line string) bool { return !isBlank(line) })
	for _, scale := range [][2]int{{1, 1}, {2, 1}, {1, 2}} {
		for _, width := range widths {
			m := depthMap{tabWidth: width, times: scale[0], over: scale[1], fileUsesTabs: fileUsesTabs}
			m.shift = m.columns(lines[reference]) - m.depth(search[reference])
			if slices.EqualFunc(search, lines, func(quote, line string) bool { return isBlank(quote) || m.depth(quote) == m.columns(line) }) {
				return m, true
			}
		}
	}
	return depthMap{}, false
}

func isIndented(line string) bool { return !isBlank(line) && indentOf(line) != "" }

// usesTabs reports whether at least half of the indented lines start with a tab.
func usesTabs(lines []string) bool {
	tabs, all := 0, 0
	for _, line := range lines {
		if isIndented(line) {
			if all++; line[0] == '\t' {
				tabs++
			}
		}
	}
	return tabs > 0 && 2*tabs >= all
}

// indentStep returns how many spaces one level most often is in lines.
func indentStep(lines []string) int {
	var votes [9]int
	best, last := 4, -1
	for _, line := range lines {
		if isBlank(line) {
			continue
		}
		depth := len(indentOf(line))
		if step := max(depth-last, last-depth); last >= 0 && 2 <= step && step < len(votes) {
			if votes[step]++; votes[step] > votes[best] {
				best = step
			}
		}
		last = depth
	}
	return best
}

// opensBlock matches a line after which the next is expected to be deeper.
var opensBlock = compileOnUse(`(?:[:{(\[=\\]|[=-]>|&&|\|\||\b(?:do|then|else|begin))\s*(?:(?:#|//).*)?$|\([^)]*$|^[-*] |^(?:if|elif|elsif|for|while|unless|when|def|class|module)\b[^;]*$|^<\w[^/]*>$`)

// atFileDepth reports whether the lines after text's first are written at their
// real depth, given that the first line goes at indent.
func atFileDepth(indent string, text []string) bool {
	later := slices.DeleteFunc(slices.Clone(text[1:]), isBlank)
	if len(later) == 0 || indent == "" {
		return true
	}
	if slices.ContainsFunc(later, func(line string) bool { return !strings.HasPrefix(line, indent) }) {
		return false
	}
	// In "if x:" and "    y()" the second line is one level deeper, not at depth 4.
	return indentOf(later[0]) != indent || !opensBlock().MatchString(trimSpacing(text[0]))
}
