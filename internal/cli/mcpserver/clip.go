package mcpserver

import "strings"

// The bytes that outside text may take in a result.
const (
	maxLine = 300
	maxText = 2_000
)

const cutMark = "[...]"

func opening(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + cutMark
}

// ending keeps the end of an output, where a program sums up.
func ending(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return cutMark + strings.ToValidUTF8(text[len(text)-limit:], "")
}
