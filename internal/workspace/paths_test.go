package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/filetree"
)

func TestResolve(t *testing.T) {
	p := started(t, files{"a/b/f": "", "deep": "-> a/b", "up": "-> ..", "loop": "-> loop", "dangling": "-> a/new", "escape": "-> ../new"})
	alias := filepath.Join(scratch(t), "alias")
	p.is.NoErr(os.Symlink(p.cfg.Root, alias))
	for _, tc := range [][3]string{
		{"", "", "."}, {".", "a/", "a"}, {"a", "b/f", "a/b/f"}, {"a", "..", "."}, {"a", p.path("x/y"), "x/y"}, {".", alias + "/deep", "a/b"},
		{".", "deep/../g", "a/g"}, {"deep", "f", "a/b/f"}, {".", "dangling/x", "a/new/x"}, {".", "new/../deep", "a/b"}, {".", "..x", "..x"},
	} {
		got, err := p.Resolve(tc[0], tc[1])
		p.is.NoErr(err)
		p.is.Equal(got, tc[2])
	}
	for name, want := range map[string]string{
		"..": "outside", "/": "outside", "up/x": "outside", "escape": "outside", p.cfg.Root + "x": "outside", "new/../up": "outside",
		"loop": "loop", "a\x00": "NUL", strings.Repeat("a/", 3000): "longer than",
	} {
		_, err := p.Resolve(".", name)
		p.fails(err, want)
	}
}

func TestWithin(t *testing.T) {
	is := is.New(t)
	is.True(filetree.Within("a", []string{"b", "a"}))
	is.True(filetree.Within("a/b", []string{"a/"}))
	is.True(filetree.Within("a", []string{"."}))
	is.True(!filetree.Within("ab", []string{"a"}))
	is.True(!filetree.Within("a/../b", []string{"a"}))
	is.True(!filetree.Within("../a", []string{"."}))
	is.True(!filetree.Within("a", nil))
}
