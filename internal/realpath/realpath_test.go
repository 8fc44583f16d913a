package realpath_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/realpath"
)

func TestOfFollowsLinksPastWhatIsMissing(t *testing.T) {
	is := is.New(t)
	root, err := filepath.EvalSymlinks(t.TempDir())
	is.NoErr(err)
	t.Chdir(root)
	is.NoErr(os.MkdirAll("a/b", 0o700))
	for link, target := range map[string]string{"deep": "a/b", "dangling": "a/missing", "loop": "loop"} {
		is.NoErr(os.Symlink(target, link))
	}
	for name, want := range map[string]string{
		"":             ".",
		"deep/new/x":   "a/b/new/x",
		"deep/..":      "a",
		"dangling/new": "a/missing/new",
		"loop":         "loop",
	} {
		is.Equal(realpath.Of(name), filepath.Join(root, want))
	}
	is.True(realpath.Contains(root, realpath.Of("deep")))
	is.True(!realpath.Contains(root, root+"-twin"))
}
