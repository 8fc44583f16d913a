package argv

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cueline-go/cueline/internal/disk"
)

// A Flag is one use of a flag on a command line whose other words make up a request.
type Flag struct {
	Name, Value string
	// IsCommand says that the value is a command, and not a path.
	IsCommand bool
	// Start and End delimit the words that follow the value, up to the next flag or "--".
	Start, End int
}

// CheckStray refuses words that seem to belong to the flag before them. After
// --check make test "Fix it", the check would be plain make, and after an unquoted
// --protect *_test.go only the first file would be protected.
//
// A request may be wholly unquoted, as in --check pytest fix the parser.
func CheckStray(flag Flag, words []string, dir string) error {
	if flag.Start >= flag.End {
		return nil
	}
	next := words[flag.Start]
	stray := words[flag.Start:flag.End]
	switch quoted := slices.IndexFunc(stray, hasSpace); {
	case quoted == 0 && len(words) == 1:
		return nil
	case quoted > 0:
		stray = stray[:quoted]
	case flag.Start > 0: // the request came before the flag
	case slices.ContainsFunc(words, hasSpace),
		flag.IsCommand && continuesCommand(flag.Value, next, dir),
		!flag.IsCommand && exists(".", flag.Value) && exists(".", next):
		stray = stray[:1]
	default:
		return nil
	}

	spelling := fmt.Sprintf("put a glob in quotes, as in --%[1]s '*%[2]s', or repeat the flag: --%[1]s %[3]s --%[1]s %[4]s",
		flag.Name, commonEnd(flag.Value, next), Quote(flag.Value), Quote(next))
	if flag.IsCommand {
		spelling = fmt.Sprintf("put the whole command in quotes: --%s %s", flag.Name, Quote(flag.Value+" "+Join(stray)))
	}
	return fmt.Errorf("%q follows --%s %s, but would become part of the request; %s (if it is part of the request, put all of that in quotes)",
		next, flag.Name, Quote(flag.Value), spelling)
}

func hasSpace(word string) bool { return strings.ContainsFunc(word, unicode.IsSpace) }

func exists(dir, name string) bool {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	_, err := os.Lstat(name)
	return err == nil
}

// continuesCommand reports whether next is more likely an argument of the command
// than the first word of a request.
func continuesCommand(command, next, dir string) bool {
	if strings.HasPrefix(next, "./") {
		return true
	} else if hasSpace(command) {
		return false
	}
	// None of these checks anything without an argument.
	needArguments := strings.Fields(`bash bun bundle cargo cmake composer deno docker dotnet env go gradle gradlew mix mvn mvnw
		node npm npx php pnpm poetry python python3 ruby sh swift timeout uv yarn zig`)
	return slices.Contains(needArguments, filepath.Base(command)) || exists(dir, next) ||
		slices.Contains(strings.Fields("test tests check lint build vet run ci all"), next) ||
		filepath.Base(command) == "make" && isMakeTarget(next, dir)
}

func isMakeTarget(name, dir string) bool {
	rule := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `\s*:`)
	return slices.ContainsFunc([]string{"GNUmakefile", "makefile", "Makefile"}, func(file string) bool {
		text, _ := disk.Read(os.OpenFile, filepath.Join(dir, file), 1<<20) // without the file there is no target
		return rule.Match(text)
	})
}

// commonEnd guesses the glob from two names that it matched: "_test.go" for
// a_test.go and b_test.go.
func commonEnd(first, second string) string {
	for i, r := range first {
		if strings.ContainsRune("._-", r) && strings.HasSuffix(second, first[i:]) {
			return first[i:]
		}
	}
	return "_test.go"
}
