package relevant_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/relevant"
	"github.com/cueline-go/cueline/internal/testing/plainfiles"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

type files map[string]string

func (fs files) writeTo(t testing.TB, root string) string {
	for name, text := range fs {
		name = filepath.Join(root, name)
		is.New(t).NoErr(os.MkdirAll(filepath.Dir(name), 0o755))
		is.New(t).NoErr(os.WriteFile(name, []byte(text), 0o644))
	}
	return root
}

func (fs files) write(t testing.TB) string { return fs.writeTo(t, realpath.Of(t.TempDir())) }

// functions returns Go functions that have nothing to do with any request.
func functions(prefix string, n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, "// %[1]s%[2]d is filler.\nfunc %[1]s%[2]d(n int) int {\n%[3]s\treturn n\n}\n\n", prefix, i, strings.Repeat("\tif n > 100 {\n\t\tn = n*3 + 1\n\t}\n", 6))
	}
	return out.String()
}

// crowded adds far more code than a budget holds, and more files than are read closely.
func (fs files) crowded() files {
	for i := range 60 {
		fs[fmt.Sprintf("area%d/file%d.go", i%6, i)] = "package area\n\n" + functions(fmt.Sprintf("step%dx", i), 10)
	}
	return fs
}

func runGit(t testing.TB, root string, args ...string) {
	testenv.Program(t, "git")
	_, err := git.Command{Dir: root, Private: true, Config: []string{"user.name=test", "user.email=test@example.com", "gc.auto=0"}}.Output(t.Context(), args...)
	is.New(t).NoErr(err)
}

func commitAll(t testing.TB, root, subject string) {
	runGit(t, root, "init", "--quiet")
	runGit(t, root, "add", ".")
	runGit(t, root, "commit", "--quiet", "--message", subject)
}

type choice struct {
	relevant.Choice
	text string
}

// choose also checks what must hold of every choice: it fits, and each section
// is exactly the lines that its heading says, none of them twice.
func choose(t testing.TB, in relevant.Input) choice {
	t.Helper()
	is := is.New(t)
	source := plainfiles.In(in.Root)
	if in.List = source.List; in.Read == nil {
		in.Read = source.Read
	}
	got, err := relevant.Choose(t.Context(), in)
	is.NoErr(err)
	c := choice{got, relevant.Render(got.Sections)}
	is.True(utf8.RuneCountInString(c.text) <= max(in.Budget, 0))
	shownTo := map[string]int{}
	for _, s := range got.Sections {
		is.True(s.Reason != "")
		if s.Total == 0 {
			continue
		}
		text, err := in.Read(t.Context(), s.Path)
		is.NoErr(err)
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		is.Equal(s.Total, len(lines))
		is.Equal(s.Text, strings.Join(lines[s.First-1:s.Last], "\n")+"\n")
		is.True(s.First > shownTo[s.Path])
		shownTo[s.Path] = s.Last
	}
	return c
}

// paths lists the files of one kind, in order.
func (c choice) paths(kind relevant.Kind) string {
	var paths []string
	for _, s := range c.Sections {
		if s.Kind == kind && (len(paths) == 0 || paths[len(paths)-1] != s.Path) {
			paths = append(paths, s.Path)
		}
	}
	return strings.Join(paths, " ")
}

// shows fails unless one section holds all of the text, and returns its reason.
func (c choice) shows(t *testing.T, text string) string {
	t.Helper()
	for _, s := range c.Sections {
		if strings.Contains(s.Text, text) {
			return s.Reason
		}
	}
	t.Fatalf("%q is not in:\n%s", text, c.text)
	return ""
}

func (c choice) warnsOf(t *testing.T, parts ...string) {
	t.Helper()
	if len(c.Warnings) != len(parts) {
		t.Fatalf("got the warnings %q, want %q", c.Warnings, parts)
	}
	for i, part := range parts {
		if !strings.Contains(c.Warnings[i], part) {
			t.Errorf("got the warning %q, want %q", c.Warnings[i], part)
		}
	}
}
