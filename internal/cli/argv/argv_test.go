package argv_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"
	"pgregory.net/rapid"

	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func project(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"a_test.go": "", "b_test.go": "", "Makefile": "all:\nverify: all\n"} {
		is.New(t).NoErr(os.WriteFile(name, []byte(text), 0o644))
	}
}

func TestWhatNeedsAShellIsRefusedWithItsSpelling(t *testing.T) {
	project(t)
	for text, want := range map[string]string{
		"true && false":            `&& needs a shell, and none is used: write "sh -c 'true && false'"`,
		"lint&&test":               "&& needs",
		"lint||true":               "|| needs",
		"go test|tee log":          "| needs",
		"lint; test":               "; needs",
		"lint & test":              "& needs",
		"lint\ntest":               "a second line needs",
		"lint\r\ntest":             "a second line needs",
		"lint>log":                 "> needs",
		"lint 2>/dev/null":         "> needs",
		"! grep TODO file":         "! needs",
		"(cd web)":                 "needs a shell",
		"grep #include file":       "comment needs",
		`test -n "$(gofmt -l .)"`:  "$(gofmt -l .) needs",
		"test -n `gofmt -l .`":     "`gofmt -l .` needs",
		"pytest $FLAGS":            "$FLAGS needs",
		"sh -c $SCRIPT":            "$SCRIPT needs",
		"test ! -e ./*_test.go":    "./*_test.go needs",
		"CI=1 npm test":            `write 'env CI=1 npm test'`,
		"CI=1 npm test && echo ok": "&& needs",
		"go test -run ^(A)$":       "in quotes",
		"diff <(a) <(b)":           "bash -c",
		"echo 'open":               "cannot split",
		"  ":                       "names no program",
	} {
		if words, err := argv.SplitExact(text, "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q and %v, want an error with %q", text, words, err, want)
		}
	}
}

func TestAPlainCommandIsSplit(t *testing.T) {
	project(t)
	user, err := os.UserHomeDir()
	is.New(t).NoErr(err)
	for text, want := range map[string][]string{
		"go test -run 'A|B' ./...\n":   {"go", "test", "-run", "A|B", "./..."},
		`go test -run "^(A|B)$"`:       {"go", "test", "-run", "^(A|B)$"},
		"go test -run Test.*$":         {"go", "test", "-run", "Test.*$"},
		`find . -exec true {} \;`:      {"find", ".", "-exec", "true", "{}", ";"},
		"mocha '*_test.go'":            {"mocha", "*_test.go"},
		"env CI=1 make A=b x#y":        {"env", "CI=1", "make", "A=b", "x#y"},
		`bash -ec "a && test -n $X"`:   {"bash", "-ec", "a && test -n $X"},
		"sh -c 'one\ntwo'":             {"sh", "-c", "one\ntwo"},
		"pytest \\\n  -q":              {"pytest", "-q"},
		"sh ~/test.sh '~/as it is' a~": {"sh", filepath.Join(user, "test.sh"), "~/as it is", "a~"},
	} {
		if words, err := argv.SplitExact(text, "."); err != nil || !slices.Equal(words, want) {
			t.Errorf("%q: got %q and %v", text, words, err)
		}
	}
}

func TestWhatIsAcceptedMeansTheSameToAShell(t *testing.T) {
	sh := testenv.Program(t, "sh")
	project(t)
	pieces := []string{"a", "b_test.go", " ", " ", "'", `"`, `\`, ";", "&", "|", "\n", "#", "*", "$a", "(", ")", "=", "!", "'x y'", `"p|q"`}
	rapid.Check(t, func(t *rapid.T) {
		text := "printf [%s] " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "pieces"), "") + " end"
		words, err := argv.SplitExact(text, ".")
		if err != nil {
			return
		}
		printed, err := exec.Command(sh, "-c", text).Output()
		if want := "[" + strings.Join(words[2:], "][") + "]"; err != nil || string(printed) != want {
			t.Fatalf("a shell gives %q (%v), not %q", printed, err, want)
		}
		if again, err := argv.SplitExact(argv.Join(words), "."); err != nil || !slices.Equal(again, words) {
			t.Fatalf("joined and split again: %q, %v", again, err)
		}
	})
}

func TestStrayWords(t *testing.T) {
	project(t)
	for _, c := range []struct {
		flag, value string
		// words are separated by |, and the flag stands before the one at start.
		words string
		start int
		want  string
	}{
		{"check", "make", "test|Do it.", 0, "--check 'make test'"},
		{"check", "go", "test|./...|Do it.", 0, "--check 'go test ./...'"},
		{"check", "npm", "t|fix|it", 0, "--check 'npm t'"},
		{"check", "make", "verify|fix|it", 0, "--check 'make verify'"},
		{"check", "make", "test", 0, "--check 'make test'"},
		{"check", "go test", "./...|fix|it", 0, "--check 'go test ./...'"},
		{"check", "tool", "Fix|everything", 1, "--check 'tool everything'"},
		{"protect", "a_test.go", "b_test.go|Do it.", 0, "--protect '*_test.go'"},
		{"protect", "a_test.go", "b_test.go|fix|it", 0, "--protect a_test.go --protect b_test.go"},
		{"protect", "a_test.go", "b_test.go", 0, "--protect '*_test.go'"},
		{"check", "make", "Do it.", 0, ""},
		{"check", "npm", "Do it.", 0, ""},
		{"check", "make", "fix|the|test", 0, ""},
		{"check", "go test ./...", "test|the|parser", 0, ""},
		{"protect", "a_test.go", "fix|b_test.go", 0, ""},
		{"protect", "a_test.go", "Rename|a b|now", 3, ""},
	} {
		words := strings.Split(c.words, "|")
		err := argv.CheckStray(argv.Flag{Name: c.flag, Value: c.value, IsCommand: c.flag == "check", Start: c.start, End: len(words)}, words, ".")
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
