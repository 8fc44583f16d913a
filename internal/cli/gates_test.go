//go:build unix

package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/routing"
)

func TestASavedPatternGuardsTheSameFilesFromASubfolder(t *testing.T) {
	for pattern, want := range map[string]string{
		"web/app/tests":     "tests",
		"./web/app/tests/":  "tests",
		"web":               ".",
		"w*":                ".",
		"*_test.go":         "*_test.go",
		"**/testdata":       "**/testdata",
		"web/**/*.test.js":  "**/*.test.js",
		"*/app/*.snap":      "*.snap",
		"{web,api}/app/e2e": "e2e",
		"tests":             "",
		"web/other/tests":   "",
	} {
		if got, inside := patternBelow(pattern, "web/app"); got != want || inside != (want != "") {
			t.Errorf("%s: got %q, %t", pattern, got, inside)
		}
	}
}

func TestTheStartWarnsOfWhatCannotBeConfined(t *testing.T) {
	is := is.New(t)
	config := (&routing.Config{Lanes: map[string]routing.Lane{"agents": {Candidates: []routing.Candidate{
		{ID: "installed", Argv: []string{"go"}, Confine: true},
		{ID: "absent", Argv: []string{"no-such-agent"}, Confine: true},
	}}}}).WithRunLane()
	policy := cueline.Policy{Checks: []cueline.Check{{Argv: []string{"true"}}}}
	works, fails := func() error { return nil }, func() error { return errors.New("no kernel support") }

	is.Equal(len(confinementWarnings(policy, config, works, works)), 0)
	warnings := confinementWarnings(policy, config, fails, fails)
	is.True(strings.HasPrefix(warnings[0], "the checks, installed can write wherever you can"))
	is.True(strings.Contains(warnings[1], "the lane run needs your approval"))
}

func TestAWorktreeOfRelease1IsKnownByItsLabel(t *testing.T) {
	run := &cueline.State{Workdir: "/src/shop-cueline/w1/web", Labels: map[string]string{"cli.branch": "cueline/w1"}}
	is := is.New(t)
	is.Equal(*worktreeOf(run), controller.Worktree{Checkout: "/src/shop", Root: "/src/shop-cueline/w1", Branch: "cueline/w1"})
	is.Equal(steer.Project(run), "/src/shop/web")
}
