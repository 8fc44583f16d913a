package relevant

import (
	"iter"
	"strings"
	"unicode/utf8"
)

func isUpper(c byte) bool { return c-'A' < 26 }
func isLower(c byte) bool { return c-'a' < 26 }

func isNameByte(c byte) bool { return isLower(c|0x20) || c == '_' || c-'0' < 10 }

// names yields each identifier or word of text, with its offset. Text outside
// ASCII makes names of its own, since Chinese puts no space around an identifier.
func names(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := 0; i < len(text); {
			start := i
			for i < len(text) && isNameByte(text[i]) {
				i++
			}
			if i == start {
				for i < len(text) && text[i] >= utf8.RuneSelf {
					i++
				}
			}
			if i == start {
				i++
			} else if i-start > 1 && i-start <= 80 && !yield(start, text[start:i]) {
				return
			}
		}
	}
}

// cutWord takes the first word off a name: those of "parseHTTPHeader_v2" are
// parse, HTTP, Header and v2. It gives "" if there is none.
func cutWord(name string) (word, rest string) {
	for name != "" && name[0] == '_' {
		name = name[1:]
	}
	for i := 1; i < len(name); i++ {
		if c := name[i]; c <= '_' && (c == '_' || isUpper(c) && (!isUpper(name[i-1]) || i+2 < len(name) && isLower(name[i+1]))) {
			return name[:i], name[i:]
		}
	}
	return name, ""
}

func wordsOf(name string) (words []string) {
	for word, rest := cutWord(name); word != ""; word, rest = cutWord(rest) {
		words = append(words, strings.ToLower(word))
	}
	return words
}

// stem makes "parse", "parses", "parsed", "parser" and "parsing" the same.
func stem(word string) string {
	cut := func(endings ...string) bool {
		for _, ending := range endings {
			if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= 3 {
				word = rest
				return true
			}
		}
		return false
	}
	if !strings.HasSuffix(word, "ss") {
		cut("s")
	}
	if cut("ing", "ed") || len(word) > 5 && cut("er", "or", "ion") {
		if n := len(word); n > 3 && word[n-1] == word[n-2] && word[n-1] != 's' && word[n-1] != 'l' {
			word = word[:n-1]
		}
	}
	cut("ie", "e", "y", "i")
	return word
}

// A nameKey is the same for parse_file, parseFile and ParseFile.
type nameKey uint64

func keyOf(name string) nameKey {
	key := nameKey(14695981039346656037) // FNV-1a
	for i := range len(name) {
		if name[i] != '_' {
			key = (key ^ nameKey(name[i]|0x20)) * 1099511628211
		}
	}
	return key
}

// isFiller recognises the words of a request that say nothing about where to look.
func isFiller(word string) bool {
	switch word {
	case "the", "an", "of", "to", "in", "on", "at", "by", "as", "is", "are", "was", "were", "be", "been", "being", "it", "its", "this", "that", "these", "those",
		"and", "or", "but", "if", "so", "for", "from", "with", "when", "while", "which", "what", "why", "how", "there", "here", "then", "than", "also", "just",
		"we", "you", "my", "me", "our", "your", "they", "them", "their", "do", "does", "did", "doesn", "don", "didn", "isn", "has", "have", "had", "not", "no",
		"can", "could", "should", "would", "will", "may", "might", "some", "such", "very", "like", "into", "about", "because", "however", "instead", "now",
		"please", "thanks", "think", "seems", "see", "following", "currently", "actual", "expected", "behavior", "behaviour", "reproduce", "problem",
		"bug", "fix", "fixes", "fixed", "issue", "https", "www", "github", "com":
		return true
	}
	return len(word) < 2
}
