package envelope

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// BlockInvalid is the code of a raw block that is missing, unclosed, doubled or unused.
const BlockInvalid = "CONTROL_BLOCK_INVALID"

const blockTag = "CueLineBlock"

// wrap puts text between two lines that name it and carry the request's id, which
// no file's content can know in advance.
func wrap(tag, name, requestID, text string) string {
	return fmt.Sprintf("<%[1]s %[2]s %[3]s>\n%[4]s\n</%[1]s %[2]s %[3]s>", tag, name, requestID, text)
}

// cutBlocks takes what wrap wrote out of a text, and returns it by name. What
// stands inside one block is never read as another.
func cutBlocks(text, tag, requestID string) (rest string, blocks map[string]string, faults []Fault) {
	var outside strings.Builder
	blocks = map[string]string{}
	for {
		before, after, found := strings.Cut(text, "<"+tag+" ")
		if outside.WriteString(before); !found {
			return outside.String(), blocks, faults
		}
		// The opening tag ends its line, so a mention in prose or in JSON is text.
		line, _, _ := strings.Cut(after[:min(len(after), 200)], "\n")
		name, opens := strings.CutSuffix(strings.TrimSpace(line), " "+requestID+">")
		if !opens || strings.ContainsAny(name, " <>") {
			outside.WriteString("<" + tag + " ")
			text = after
			continue
		}
		closing := fmt.Sprintf("</%s %s %s>", tag, name, requestID)
		content, following, closed := strings.Cut(after[len(line):], closing)
		if !closed {
			// A prompt's text can hold no tag, so this one is described.
			const unclosed = "the block %q is never closed, so the reply may have been cut short; it must end with a line that holds just the tag %s, in angle brackets"
			return outside.String(), blocks, append(faults, Fault{BlockInvalid, fmt.Sprintf(unclosed, name, strings.Trim(closing, "<>"))})
		}
		if _, doubled := blocks[name]; doubled {
			faults = append(faults, Fault{BlockInvalid, fmt.Sprintf("two blocks are named %q", name)})
		}
		blocks[name], text = strings.TrimSuffix(strings.TrimPrefix(content, "\n"), "\n"), following
	}
}

// fillTasks copies each block into the job that names it.
func fillTasks(jobs []JobSpec, names []string, blocks map[string]string, requestID string) (faults []Fault) {
	for i, name := range names {
		text, found := blocks[name]
		switch text = unfence(text); {
		case name == "":
		case !found:
			faults = append(faults, Fault{BlockInvalid, fmt.Sprintf("there is no block %q; it must open with a line that holds just the tag %s %s %s, in angle brackets", name, blockTag, name, requestID)})
		case isBlank(text):
			faults = append(faults, Fault{BlockInvalid, fmt.Sprintf("the block %q is empty", name)})
		default:
			jobs[i].Task = text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(blocks)) {
		if !slices.Contains(names, name) {
			faults = append(faults, Fault{BlockInvalid, fmt.Sprintf("no job has the task_block %q, so that block would not run", name)})
		}
	}
	return faults
}

// unfence drops a code fence around a whole block. No task begins with one.
func unfence(text string) string {
	first, rest, _ := strings.Cut(text, "\n")
	fence := first[:len(first)-len(strings.TrimLeft(first, "`"))]
	if inside, closed := strings.CutSuffix(strings.TrimRight(rest, "\n"), "\n"+fence); closed && len(fence) >= 3 {
		return inside
	}
	return text
}

// isBlank reports whether a text shows nothing, as one of zero-width spaces does.
func isBlank(text string) bool {
	const braillePattern = '\u2800'
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r != braillePattern && !unicode.In(r, unicode.White_Space, unicode.C, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	})
}
