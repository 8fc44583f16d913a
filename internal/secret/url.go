package secret

import "strings"

// findPasswords finds the password in scheme://user:password@host and in a
// query's password parameter.
func findPasswords(text string) []span {
	var found []span
	add := func(start, end int) {
		if !isStandIn(text[start:end]) {
			found = append(found, span{start, end})
		}
	}
	eachField(text, "://", "/?#", func(start, end int) {
		authority := text[start:end]
		colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		if 0 <= colon && colon < at {
			add(start+colon+1, start+at)
		}
	})
	eachField(text, "?password=", "&#", add)
	eachField(text, "&password=", "&#", add)
	return found
}

// eachField visits the text after each opening, up to one of the stops or a
// character that ends a URL.
func eachField(text, opening, stops string, visit func(start, end int)) {
	for end := 0; ; {
		i := strings.Index(text[end:], opening)
		if i < 0 {
			return
		}
		start := end + i + len(opening)
		end = start
		for end < len(text) && text[end] > ' ' && strings.IndexByte("\"'`\\<>", text[end]) < 0 && strings.IndexByte(stops, text[end]) < 0 {
			end++
		}
		visit(start, end)
	}
}

// isStandIn recognises what source code and examples put where a password goes.
func isStandIn(password string) bool {
	switch {
	case password == Masked, isCommonWord(password), strings.Trim(password, "*x.") == "":
		return true
	case password[0] == '%':
		return len(password) == 2 || strings.HasPrefix(password, "%(")
	case password[0] == '$':
		name := password[1:]
		return strings.HasPrefix(name, "{") || strings.HasPrefix(name, "(") || LooksSecret(name)
	}
	return password[0] == '{'
}
