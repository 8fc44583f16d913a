package core

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/filetree"
)

// Gated says whether completion needs proof, and so checkpoints.
func Gated(p runstate.Policy) bool { return len(p.Checks) > 0 || len(p.Protect) > 0 || p.Review != "" }

func findCheck(p runstate.Policy, name string) (runstate.Check, bool) {
	i := slices.IndexFunc(p.Checks, func(c runstate.Check) bool { return c.Name == strings.TrimSpace(name) })
	if i < 0 {
		return runstate.Check{}, false
	}
	return p.Checks[i], true
}

// Watched returns what checkpoints must hold even if git ignores it.
func (s Setup) Watched() []filetree.Pattern {
	patterns := slices.Clone(s.Patterns)
	for _, c := range s.Policy.Checks {
		if c.Changed {
			patterns = append(patterns, filetree.Pattern{Text: c.Path})
		}
	}
	return patterns
}

// checkArgv returns the check's argv with a relative program anchored in workdir.
func checkArgv(c runstate.Check, workdir string) []string {
	argv := slices.Clone(c.Argv)
	if !filepath.IsAbs(argv[0]) && filepath.Base(argv[0]) != argv[0] {
		argv[0] = filepath.Join(workdir, argv[0])
	}
	return argv
}
