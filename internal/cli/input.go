package cli

import (
	"bytes"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cueline-go/cueline/internal/cli/terminal"
)

// readText reads text as an editor saves it. The path "-" is standard input.
func (a *app) readText(path string) (string, error) {
	file, name := a.in.File, "standard input"
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return "", failure(codeInput, "check the path", "%w", err)
		}
		defer file.Close()
		name = path
	}
	data, err := io.ReadAll(io.LimitReader(file, terminal.MaxInput+1))
	if err != nil {
		return "", failure(codeInput, "name a text file", "%w", err)
	}
	if len(data) > terminal.MaxInput {
		return "", failure(codeInput, "give less text", "%s holds more than %d MiB", name, terminal.MaxInput>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", failure(codeInput, "save it as UTF-8", "%s is not text in UTF-8, or in UTF-16 with a byte order mark", name)
	}
	return terminal.LineFeeds(string(data)), nil
}

// wordsOrInput returns the arguments as one text, or else standard input.
func (a *app) wordsOrInput(args []string, what string) (string, error) {
	switch text := strings.Join(args, " "); {
	case len(args) == 0 && a.in.IsTerminal:
		return "", misusef("give %s as an argument or on standard input", what)
	case len(args) == 0 || text == "-":
		text, err := a.readText("-")
		return strings.TrimSpace(text), err
	default:
		return text, nil
	}
}
