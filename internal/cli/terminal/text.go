package terminal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxInput is the most bytes that are read as one text. The library's limits on a
// request, a note and a reply are lower.
const maxInput = 4 << 20

// ReadText reads text as an editor or a shell saves it: in UTF-8 or, after a byte
// order mark, in UTF-16, with any line ends.
func ReadText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxInput {
		return "", fmt.Errorf("it holds more than %d MiB", maxInput>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark")
	}
	return lineFeeds(string(data)), nil
}

func lineFeeds(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}
