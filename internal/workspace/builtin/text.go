package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// maxFileBytes is the largest file that the lanes and file checks open.
const maxFileBytes = 32 << 20

// unreadableByte is shown for a NUL, and for each byte that is not UTF-8.
const unreadableByte = "\uFFFD"

var errBinary = errors.New("a binary file, not text")

// A charset is an encoding that a file announces with a byte order mark. No
// other encoding is guessed: a file without a mark is taken byte for byte.
type charset struct {
	mark string
	encoding.Encoding
}

func charsetOf(data []byte) charset {
	for _, c := range []charset{
		{"\xef\xbb\xbf", encoding.Nop},
		{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	} {
		if bytes.HasPrefix(data, []byte(c.mark)) {
			return c
		}
	}
	return charset{"", encoding.Nop}
}

// decode returns even a binary file's content, beside errBinary. Source code
// with a NUL in a string is still text.
func (c charset) decode(data []byte) (string, error) {
	const bytesPerNUL = 32
	data = data[len(c.mark):]
	var err error
	if c.Encoding != encoding.Nop {
		data, err = c.NewDecoder().Bytes(data)
	}
	if nuls := bytes.Count(data, []byte{0}); err != nil || nuls > 0 && (nuls*bytesPerNUL > len(data) || !utf8.Valid(data)) {
		err = errBinary
	}
	return string(data), err
}

func (c charset) encode(text string) ([]byte, error) {
	encoded, err := c.NewEncoder().String(text)
	return []byte(c.mark + encoded), err
}

// printable replaces what cannot be shown, one character for one byte, so that a
// place in the result can be found in text by counting characters.
func printable(text string) string {
	if !utf8.ValidString(text) {
		text = strings.Map(func(r rune) rune { return r }, text)
	}
	return strings.ReplaceAll(text, "\x00", unreadableByte)
}

// cutLineEnd counts carriage returns as part of a line's end.
func cutLineEnd(line string) (text, end string) {
	text = strings.TrimRight(line, "\r\n")
	return text, line[len(text):]
}

// splitLines returns the lines of text without their ends.
func splitLines(text string) []string {
	lines := make([]string, 0, strings.Count(text, "\n")+1)
	for line := range strings.Lines(text) {
		line, _ = cutLineEnd(line)
		lines = append(lines, line)
	}
	return lines
}

// joinLines ends every line with "\n".
func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// unixLines makes every line end in "\n", the last one too.
func unixLines(text string) string {
	if strings.HasSuffix(text, "\n") && !strings.Contains(text, "\r") {
		return text
	}
	return joinLines(splitLines(text))
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// clip shortens a line to about limit bytes, and says so.
func clip(line string, limit int) string {
	if len(line) <= limit {
		return line
	}
	end := runeStart(line, limit)
	return fmt.Sprintf("%s[... %d more bytes]", line[:end], len(line)-end)
}

// runeStart returns the start of the character that holds byte i.
func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// commonPrefix and commonSuffix count bytes, of whole characters.
func commonPrefix(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return runeStart(a, n)
}

func commonSuffix(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	for n > 0 && !utf8.RuneStart(a[len(a)-n]) {
		n--
	}
	return n
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
