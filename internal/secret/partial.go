package secret

import "strings"

// maxUnfinished is how far from the end of a text an unfinished token or URL may begin.
const maxUnfinished = 4 << 10

// MaskUnfinished is Mask for a text that is still being written. It also holds back
// an end that may be the first half of a secret. For example, "token: ghp_4f"
// becomes "token: ", and "Testing...." stays whole.
func (m *Masker) MaskUnfinished(text string) string {
	text = m.Mask(text)
	end := len(text)
	for _, value := range m.known() {
		for at := max(0, len(text)-len(value)+1); at < end; at++ {
			if strings.HasPrefix(value, text[at:]) {
				end = at
			}
		}
	}

	word := max(len(text)-maxUnfinished, strings.LastIndexAny(text, " \t\r\n")+1)
	for at := word; at < end; at++ {
		if opensToken(text, at) || opensPassword(text[at:]) {
			end = at
		}
	}

	// A key's line is recognised only once it is long enough.
	if line := strings.LastIndexByte(text, '\n') + 1; strings.Contains(text[max(0, line-maxKeyGap):line], dashes+"BEGIN ") {
		end = min(end, line)
	}
	return text[:end]
}

// opensToken reports whether all the text from at could be the start of a token.
func opensToken(text string, at int) bool {
	for _, s := range shapes {
		if body, ok := strings.CutPrefix(text[at:], s.prefix); ok && startsWord(text, at) && leading(body, s.extra) == body {
			return true
		}
	}
	return false
}

// opensPassword reports whether text could be the start of ://user:password@.
func opensPassword(text string) bool {
	authority, ok := strings.CutPrefix(text, "://")
	return ok && strings.Contains(authority, ":") && !strings.ContainsAny(authority, "/?#")
}
