package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/cueline-go/cueline/internal/disk"
)

// maxTextBytes is the largest file that the built-ins and file checks open.
const maxTextBytes = 32 << 20

var errBinary = errors.New("a binary file, not text")

// A charset is an encoding that a file announces with a byte order mark.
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

// decode returns even a binary file's content, beside errBinary.
func (c charset) decode(data []byte) (string, error) {
	data, err := c.NewDecoder().Bytes(data[len(c.mark):])
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		err = errBinary
	}
	return string(data), err
}

func (c charset) encode(text string) ([]byte, error) {
	encoded, err := c.NewEncoder().String(text)
	return []byte(c.mark + encoded), err
}

// readText returns a file as text whose lines end in "\n".
func readText(root *os.Root, rel string) (string, error) {
	data, err := disk.Read(root.OpenFile, rel, maxTextBytes)
	if err != nil {
		return "", err
	}
	text, err := charsetOf(data).decode(data)
	return unixLines(text), err
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func countLines(text string) int {
	n := strings.Count(text, "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		n++
	}
	return n
}

// clip shortens a line to about limit bytes, and says so.
func clip(line string, limit int) string {
	if len(line) <= limit {
		return line
	}
	end := wordEdge(line, limit)
	return fmt.Sprintf("%s[... %d more bytes]", line[:end], len(line)-end)
}

// wordEdge returns a place to cut at or shortly before i. It avoids the middle
// of a word, since half a secret would no longer be recognised and masked.
func wordEdge(line string, i int) int {
	if edge := strings.LastIndexAny(line[:i], " \t\"'`,;()<>{}"); edge >= 0 && i-edge <= 200 {
		return edge + 1
	}
	for i > 0 && !utf8.RuneStart(line[i]) {
		i--
	}
	return i
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
