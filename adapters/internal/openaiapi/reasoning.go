package openaiapi

import "strings"

// reasoningTags are the marks that models put around their reasoning, when the
// server leaves it in the reply.
var reasoningTags = [...]struct{ open, end string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|channel|>analysis", "<|channel|>final<|message|>"},
}

// withoutReasoning removes a model's reasoning, so that a command which it only
// considered is never carried out. A tag inside a command or a raw block is
// content, such as a file being edited, and stays.
func withoutReasoning(text string) string {
	var kept []byte
	ends := finder{}
next:
	for text != "" {
		if end := payloadEnd(text); end != "" {
			if n := ends.past(text, end); n > 0 {
				kept, text = append(kept, text[:n]...), text[n:]
				continue
			}
		}
		for _, tag := range reasoningTags {
			switch {
			case isTag(kept, text, tag.end):
				// Many chat templates put the opening tag in the prompt.
				kept, text = kept[:0], text[len(tag.end):]
				continue next
			case isTag(kept, text, tag.open):
				if n := ends.past(text, tag.end); n > 0 {
					text = text[n:]
					continue next
				}
				return string(kept)
			}
		}
		n := 1 + strings.IndexAny(text[1:], "<[◁") // where a tag could begin
		if n == 0 {
			n = len(text)
		}
		kept, text = append(kept, text[:n]...), text[n:]
	}
	return string(kept)
}

// isTag says whether text begins with the tag, and not with a mention of it such
// as `<think>`.
func isTag(before []byte, text, tag string) bool {
	after, found := strings.CutPrefix(text, tag)
	return found && (len(before) == 0 || before[len(before)-1] != '`' || !strings.HasPrefix(after, "`") || strings.HasPrefix(after, "``"))
}

// payloadEnd returns the closing tag of the command or raw block that text begins
// with, if any.
func payloadEnd(text string) string {
	if !strings.HasPrefix(text, "<CueLineControl>") && !strings.HasPrefix(text, "<CueLineBlock ") {
		return ""
	}
	const longestTag = 256
	if name, _, found := strings.Cut(text[1:min(len(text), longestTag)], ">"); found {
		return "</" + name + ">"
	}
	return ""
}

// A finder searches ever shorter ends of one text. It remembers the tags that are
// missing, and gives up after a few, so that the time stays linear.
type finder map[string]bool

// past returns the offset just after the first tag in text, or 0.
func (missing finder) past(text, tag string) int {
	if missing[tag] || len(missing) > 16 {
		return 0
	}
	if i := strings.Index(text, tag); i >= 0 {
		return i + len(tag)
	}
	missing[tag] = true
	return 0
}
