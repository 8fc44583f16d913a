// Package argv turns a command that was typed as one text into a program's
// arguments, and refuses command lines that would not do what they seem to say.
// cueline runs no shell, so a check of "true && false" must never start.
package argv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"mvdan.cc/sh/v3/syntax"

	"github.com/cueline-go/cueline/internal/home"
)

// Split splits text into words by a shell's rules for quotes. It refuses an operator
// that stands alone, such as &&. Any other character is just part of a word.
func Split(text string) ([]string, error) {
	words, err := splitQuoted(text)
	bare := strings.Fields(text)
	for _, operator := range []string{"&&", "||", "|", ";", ">", ">>", "<", "2>&1"} {
		if slices.Contains(words, operator) && slices.Contains(bare, operator) {
			return nil, needsShell(text, operator)
		}
	}
	return words, err
}

func splitQuoted(text string) ([]string, error) {
	words, err := shellquote.Split(text)
	if err != nil {
		return nil, fmt.Errorf("cannot split %q into words: %w", text, err)
	}
	if len(words) == 0 || words[0] == "" {
		return nil, errors.New("it names no program")
	}
	return words, nil
}

// SplitExact is Split for a command whose result is relied on. It refuses all that
// a shell would treat as more than a program and its arguments, however it is spaced.
// That includes a glob that matches a file in dir, unless dir is empty.
func SplitExact(text, dir string) ([]string, error) {
	text = strings.TrimSpace(text)
	words, err := splitQuoted(text)
	if err != nil {
		return nil, err
	}
	call, err := simpleCommand(text)
	if err != nil {
		return nil, err
	}
	if len(call.Assigns) > 0 {
		return nil, fmt.Errorf("only a shell sets a variable in that way, and none is used: write %s", Quote("env "+text))
	}
	for i, word := range call.Args {
		// In sh -c "test $X", the shell that is named expands the variable.
		if part := expansion(word.Parts, isShellScript(words[:min(i, len(words))])); part != nil {
			return nil, needsShell(text, text[part.Pos().Offset():part.End().Offset()])
		}
	}
	if len(call.Args) != len(words) {
		return nil, needsShell(text, "this")
	}
	for i, word := range call.Args {
		if dir != "" && matchesFiles(word, words[i], dir) {
			return nil, fmt.Errorf("%w, or put the pattern in quotes if the program expands it", needsShell(text, words[i]))
		}
		if i > 0 && strings.HasPrefix(text[word.Pos().Offset():], "~/") {
			if words[i], err = home.Expand(words[i]); err != nil {
				return nil, err
			}
		}
	}
	return words, nil
}

// simpleCommand parses text, which must be one call of a program and nothing else.
func simpleCommand(text string) (*syntax.CallExpr, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	switch {
	case err != nil:
		return nil, fmt.Errorf("a shell would not accept it (%w): put characters such as ( | & ; < in quotes, or use bash -c '...'", err)
	case len(file.Last) > 0 || len(file.Stmts) == 0 || len(file.Stmts[0].Comments) > 0:
		return nil, needsShell(text, "a # comment")
	}
	stmt := file.Stmts[0]
	switch {
	case stmt.Background:
		return nil, needsShell(text, "&")
	case stmt.Semicolon.IsValid():
		return nil, needsShell(text, ";")
	case len(file.Stmts) > 1:
		return nil, needsShell(text, "a second line")
	case stmt.Negated:
		return nil, needsShell(text, "!")
	case len(stmt.Redirs) > 0:
		return nil, needsShell(text, stmt.Redirs[0].Op.String())
	}
	switch command := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return command, nil
	case *syntax.BinaryCmd:
		return nil, needsShell(text, command.Op.String())
	}
	return nil, needsShell(text, "this")
}

func needsShell(text, what string) error {
	return fmt.Errorf("%s needs a shell, and none is used: write %s", what, Quote("sh -c "+singleQuoted(text)))
}

// expansion returns the first part of a word that a shell would replace.
func expansion(parts []syntax.WordPart, allowQuoted bool) syntax.WordPart {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			if inner := expansion(part.Parts, false); inner != nil && !allowQuoted {
				return inner
			}
		default:
			return part
		}
	}
	return nil
}

// isShellScript reports whether the word after these is a shell's script.
func isShellScript(before []string) bool {
	if len(before) < 2 {
		return false
	}
	option := before[len(before)-1]
	return strings.HasPrefix(option, "-") && strings.HasSuffix(option, "c") && slices.ContainsFunc(before, func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh", "fish"}, filepath.Base(word))
	})
}

// matchesFiles reports whether a shell in dir would replace the word with file names.
func matchesFiles(word *syntax.Word, value, dir string) bool {
	unquotedGlob := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		literal, ok := part.(*syntax.Lit)
		return ok && strings.ContainsAny(literal.Value, "*?[") && !strings.Contains(literal.Value, `\`)
	})
	if !unquotedGlob {
		return false
	}
	matches, _ := fs.Glob(os.DirFS(dir), path.Clean(value)) // a malformed pattern matches nothing
	return len(matches) > 0
}

// Quote writes text as one word of a shell command, in the form that is easiest to read.
func Quote(text string) string {
	switch {
	case text != "" && shellquote.Join(text) == text && text[0] != '#':
		return text
	case strings.Contains(text, "'") && !strings.ContainsAny(text, "\"$`\\!"):
		return `"` + text + `"`
	}
	return singleQuoted(text)
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Join is the reverse of [Split] and [SplitExact].
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
