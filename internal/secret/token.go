package secret

import "strings"

// A shape is a family of tokens: a prefix, then a body of at least minBody
// letters, digits and the characters in extra.
type shape struct {
	prefix  string
	minBody int
	extra   string
	// likely tells the start of a token's body from a name in source code.
	likely func(body string) bool
}

// There is room for 64 shapes.
var shapes = [...]shape{
	{"sk-", 32, "-_", hasRandomWord}, // OpenAI, Anthropic and their imitators
	{"sk_live_", 16, "", isMixed},    // Stripe
	{"sk_test_", 16, "", isMixed},
	{"rk_live_", 16, "", isMixed},
	{"whsec_", 24, "+/=", isMixed},
	{"ghp_", 30, "", isMixed}, // GitHub
	{"gho_", 30, "", isMixed},
	{"ghu_", 30, "", isMixed},
	{"ghs_", 30, "", isMixed},
	{"ghr_", 30, "", isMixed},
	{"github_pat_", 40, "_", hasRandomWord},
	{"glpat-", 20, "-_.", isMixed},    // GitLab
	{"xoxb-", 20, "-", hasRandomWord}, // Slack
	{"xoxp-", 20, "-", hasRandomWord},
	{"xapp-", 20, "-", hasRandomWord},
	{"hooks.slack.com/services/", 40, "/", hasRandomWord},
	{"AKIA", 16, "", isAWSKeyID},
	{"ASIA", 16, "", isAWSKeyID},
	{"AIza", 35, "-_", isMixed}, // Google
	{"ya29.", 30, "-_.", isMixed},
	{"GOCSPX-", 24, "-_", isMixed},
	{"npm_", 36, "", isMixed},
	{"pypi-AgE", 40, "-_", isMixed},
	{"hf_", 34, "", isMixed},    // Hugging Face
	{"gsk_", 40, "", isMixed},   // Groq
	{"xai-", 40, "", isMixed},   // xAI
	{"hvs.", 24, "-_", isMixed}, // Vault
	{"dckr_pat_", 24, "-_", isMixed},
	{"AGE-SECRET-KEY-1", 50, "", isMixed},
	{"eyJ", 30, "-_.", isJWT},
}

// lookAhead bounds the work spent on a prefix that turns out to open no token.
const lookAhead = 256

func findTokens(text string) []span {
	// Bit i says that shape i has this first or second byte.
	var first, second [256]uint64
	for i := range shapes {
		first[shapes[i].prefix[0]] |= 1 << i
		second[shapes[i].prefix[1]] |= 1 << i
	}
	var found []span
	for at := 0; at+1 < len(text); at++ {
		if first[text[at]]&second[text[at+1]] == 0 || !startsWord(text, at) {
			continue
		}
		for i := range shapes {
			if n := shapes[i].match(text[at:]); n > 0 {
				found = append(found, span{at, at + n})
				at += n - 1
				break
			}
		}
	}
	return found
}

// startsWord also accepts the place after an escape such as \n, %3D or a colour.
func startsWord(text string, at int) bool {
	return at == 0 || !isAlnum(text[at-1]) ||
		at >= 2 && text[at-2] == '\\' ||
		at >= 3 && text[at-3] == '%' ||
		text[at-1] == 'm' && strings.Contains(text[max(0, at-16):at], "\x1b[")
}

// match returns the length of the token that text opens with, or zero.
func (s *shape) match(text string) int {
	if !strings.HasPrefix(text, s.prefix) {
		return 0
	}
	rest := text[len(s.prefix):]
	if start := leading(rest[:min(len(rest), lookAhead)], s.extra); len(start) < s.minBody || !s.likely(start) {
		return 0
	}
	return len(s.prefix) + len(strings.TrimRight(leading(rest, s.extra), "."))
}

// leading returns the letters, digits and extra characters that text opens with.
func leading(text, extra string) string {
	n := 0
	for n < len(text) && (isAlnum(text[n]) || strings.IndexByte(extra, text[n]) >= 0) {
		n++
	}
	return text[:n]
}

func isAlnum(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func census(text string) (upper, lower, digits int) {
	for i := range len(text) {
		switch c := text[i]; {
		case 'A' <= c && c <= 'Z':
			upper++
		case 'a' <= c && c <= 'z':
			lower++
		case '0' <= c && c <= '9':
			digits++
		}
	}
	return upper, lower, digits
}

// isMixed asks for two of the three classes of character.
func isMixed(text string) bool {
	upper, lower, digits := census(text)
	return min(upper, 1)+min(lower, 1)+min(digits, 1) >= 2
}

// hasRandomWord tells a token from words joined by dashes or underscores.
func hasRandomWord(body string) bool {
	for body != "" {
		word := leading(body, "")
		if len(word) >= 16 && isMixed(word) {
			return true
		}
		body = body[min(len(word)+1, len(body)):]
	}
	return false
}

func isAWSKeyID(body string) bool { return len(body) == 16 && body == strings.ToUpper(body) }

// isJWT looks for the second object, unless the first fills the look-ahead.
func isJWT(body string) bool {
	return strings.Contains(body, ".eyJ") || len(body) == lookAhead && (strings.HasPrefix(body, "hbGci") || strings.HasPrefix(body, "0eXAi"))
}
