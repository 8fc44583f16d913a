package settings

import (
	"path/filepath"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func TestTheSettingsOfFormat2Open(t *testing.T) {
	is, home, project := is.New(t), filepath.Join(testenv.Root(t), "testdata", "format2"), "/tmp/project"
	is.Equal(Projects(home), []string{project})
	controller, err := OfUser(home).Get(Setting{Name: "controller"})
	is.NoErr(err)
	is.Equal(controller, []string{"relay"})
	if realpath.Of(project) != project {
		t.Skip("a project is known by its real path, which is another on this system")
	}
	checks, err := OfProject(home, project).Get(Setting{Name: "check", Kind: List})
	is.NoErr(err)
	is.Equal(checks, []string{"sh tests/run.sh"})
}
