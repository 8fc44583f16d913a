package checkpoint

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func TestARunOfFormat1CanBeJoinedToItsFollowUp(t *testing.T) {
	testenv.Program(t, "git")
	is, cfg := is.New(t), Config{Root: realpath.Of(t.TempDir()), Home: t.TempDir(), Run: "old", Format1: true}
	// change returns the history of a run that writes one file.
	change := func(w *Folder, name string) filetree.History {
		start, err := w.Take(t.Context(), Options{})
		is.NoErr(err)
		is.NoErr(os.WriteFile(filepath.Join(cfg.Root, name), []byte(name), 0o644))
		end, err := w.Take(t.Context(), Options{})
		is.NoErr(err)
		return filetree.History{Start: start, Latest: end, OwnBase: start.Tree, Source: end.Tree}
	}
	is.NoErr(os.WriteFile(filepath.Join(cfg.Root, "first"), []byte("before"), 0o644))
	old := Open(cfg)
	earlier := change(old, "first")
	cfg.Run, cfg.Project, cfg.Format1 = "new", "project", false
	followUp := Open(cfg)
	later := change(followUp, "second")

	is.NoErr(followUp.Import(t.Context(), old, earlier))
	joined, err := followUp.Join(t.Context(), earlier, later)
	is.NoErr(err)
	is.Equal(filetree.Paths(joined.Own), []string{"first", "second"})
}
