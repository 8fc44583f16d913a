package chatgpttest_test

import (
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// An example cannot skip, so the one that needs a browser is run here.
func TestExample(t *testing.T) {
	is := is.New(t)
	testenv.Chromium(t)
	home := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, home)
	}
	reply, err := oneTurn(t.Context(), t.TempDir())
	is.NoErr(err)
	is.Equal(reply, "**Hello.**")
}
