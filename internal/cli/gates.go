package cli

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
)

// checks returns the saved checks, and then those of the flags.
func (f *runFlags) checks(chosen settings.Choices, workdir string) (checks []cueline.Check, _ error) {
	timeout, _ := settings.Duration(chosen.Value("check-timeout")) // checked when it was chosen
	for _, command := range chosen.Values("check") {
		words, err := argv.SplitExact(command, workdir)
		if err != nil {
			return nil, misusef("the check %q: %w", command, err)
		}
		checks = addNew(checks, sameCheck, cueline.Check{Argv: words, Timeout: timeout})
	}
	for _, path := range f.exists {
		checks = append(checks, cueline.Check{Path: path})
	}
	for _, path := range f.changed {
		checks = append(checks, cueline.Check{Path: path, Changed: true})
	}
	for _, demand := range f.contains {
		path, text, _ := strings.Cut(demand, "=")
		if path == "" || text == "" {
			return nil, misusef("--check-contains: %q is not PATH=TEXT", demand)
		}
		checks = append(checks, cueline.Check{Path: path, Contains: text})
	}
	return checks, nil
}

func sameCheck(a, b cueline.Check) bool {
	return slices.Equal(a.Argv, b.Argv) && samePath(a.Path, b.Path) && a.Changed == b.Changed && a.Contains == b.Contains
}

func samePath(a, b string) bool { return filepath.Clean(a) == filepath.Clean(b) }

// addNew appends the values that the list does not have yet.
func addNew[T any](list []T, same func(T, T) bool, values ...T) []T {
	list = slices.Clone(list)
	for _, value := range values {
		if !slices.ContainsFunc(list, func(other T) bool { return same(value, other) }) {
			list = append(list, value)
		}
	}
	return list
}

// protectedPatterns returns the patterns as they count from the workdir.
func protectedPatterns(chosen settings.Choices, workdir string) (patterns []string) {
	for _, item := range chosen["protect"].Items {
		if pattern, inside := patternBelow(item.Value, wayDown(item.Project, workdir)); inside {
			patterns = addNew(patterns, samePath, pattern)
		}
	}
	return patterns
}

// wayDown returns the path from a project's folder to dir, if dir lies below it in the
// same git repository. A setting that is saved above a repository is meant for it as it is.
func wayDown(project, dir string) string {
	dir = realpath.Of(dir)
	repo, inRepo := git.Around(dir)
	if project == "" || project == dir || !inRepo || !realpath.Contains(repo.Top, project) {
		return ""
	}
	return strings.TrimSuffix(git.Repo{Top: project}.Prefix(dir), "/")
}

// patternBelow returns a project's pattern as it counts from a folder of that project:
// web/tests is tests from web, and cannot match inside docs.
func patternBelow(pattern, folder string) (_ string, inside bool) {
	if folder == "" || filepath.IsAbs(pattern) {
		return pattern, true
	}
	whole := filetree.Pattern{Text: path.Clean(filepath.ToSlash(pattern)), Glob: strings.ContainsAny(pattern, "*?[{")}
	if whole.Matches(folder) {
		return ".", true
	} else if whole.Glob && !strings.Contains(whole.Text, "/") {
		return pattern, true // it matches in every folder
	}
	rest := whole.Text
	for name := range strings.SplitSeq(folder, "/") {
		first, below, _ := strings.Cut(rest, "/")
		if first == "**" || strings.Count(first, "{") != strings.Count(first, "}") {
			break
		} else if first != name && !doublestar.MatchUnvalidated(first, name) {
			return "", false
		}
		rest = below
	}
	return rest, true
}

// leaveOutSavedGates removes what --no-saved-gates and --unprotect name, and describes it.
func (f *runFlags) leaveOutSavedGates(chosen settings.Choices) (leftOut []string, _ error) {
	saved := chosen.Values("protect")
	for _, pattern := range f.unprotect {
		if !slices.ContainsFunc(chosen["protect"].Items, func(item settings.Choice) bool { return item.IsSaved() && samePath(item.Value, pattern) }) {
			return nil, notProtected(pattern, "saved", saved)
		}
	}
	for _, name := range []string{"check", "protect"} {
		for _, item := range chosen.Keep(name, func(item settings.Choice) bool {
			named := name == "protect" && slices.ContainsFunc(f.unprotect, func(pattern string) bool { return samePath(item.Value, pattern) })
			return !item.IsSaved() || !f.noSavedGates && !named
		}) {
			leftOut = append(leftOut, name+" "+argv.Quote(item.Value))
		}
	}
	return leftOut, nil
}

func notProtected(pattern, kind string, patterns []string) error {
	return misusef("--unprotect: %q is not a %s pattern; give a whole one, in quotes so that the shell leaves it alone. The protected ones are: %s",
		pattern, kind, cmp.Or(argv.Join(patterns), "none"))
}

// unprotectInherited takes what --unprotect names out of a follow-up's patterns, and describes it.
func (f *runFlags) unprotectInherited(asked *cueline.Policy) (leftOut []string, _ error) {
	for _, pattern := range addNew(nil, samePath, f.unprotect...) {
		i := slices.IndexFunc(asked.Protect, func(have string) bool { return samePath(have, pattern) })
		if i < 0 {
			return nil, notProtected(pattern, "protected", asked.Protect)
		}
		asked.Protect, leftOut = slices.Delete(asked.Protect, i, i+1), append(leftOut, "protect "+argv.Quote(pattern))
	}
	return leftOut, nil
}

// checkNothingIsLifted refuses flags that would take a limit away from a run or its
// follow-up. The library would ignore them, since they leave a field unset.
func (f *runFlags) checkNothingIsLifted(was cueline.Policy) error {
	turnedOff := func(name string) bool { return f.Changed(name) && f.Lookup(name).Value.String() == "false" }
	if f.noSavedGates || was.SandboxChecks && turnedOff("sandbox-checks") ||
		was.NoQuestions && turnedOff("no-questions") || was.RequireConfinement && turnedOff("require-confinement") {
		return failure(controller.CodePolicyFixed, "leave the flag out, or start a new run", "a run and its follow-ups keep the checks and limits that it started with")
	}
	return nil
}

// dropRepeatedGates lets continue take the flags of the start again, although saved
// settings then added to their lists.
func dropRepeatedGates(asked *cueline.Policy, run cueline.Policy) {
	if len(addNew(run.Checks, sameCheck, asked.Checks...)) == len(run.Checks) {
		asked.Checks = nil
	}
	if len(addNew(run.Protect, samePath, asked.Protect...)) == len(run.Protect) {
		asked.Protect = nil
	}
	if len(addNew(run.Env, samePath, asked.Env...)) == len(run.Env) {
		asked.Env = nil
	}
}

// addInheritedGates makes a follow-up's flags add to its parent's lists, which the
// library would replace.
func addInheritedGates(asked *cueline.Policy, parent cueline.Policy) {
	asked.Checks = addNew(parent.Checks, sameCheck, asked.Checks...)
	asked.Protect = addNew(parent.Protect, samePath, asked.Protect...)
	asked.Env = addNew(parent.Env, samePath, asked.Env...)
	asked.AllowRead = addNew(parent.AllowRead, samePath, asked.AllowRead...)
	asked.AllowWrite = addNew(parent.AllowWrite, samePath, asked.AllowWrite...)
	asked.CheckWritable = addNew(parent.CheckWritable, samePath, asked.CheckWritable...)
}

// moveToProject makes the project's folder the workdir of a run that is started in
// one of its subfolders, since the saved checks are meant to run there.
func (a *app) moveToProject(f *runFlags) error {
	if f.Changed("workdir") || f.noSavedGates {
		return nil
	}
	chosen, err := a.choose(f.FlagSet, ".")
	if err != nil {
		return err
	}
	for _, check := range chosen["check"].Items {
		below := wayDown(check.Project, ".")
		if below == "" {
			continue
		}
		for _, name := range []string{"check", "protect", "check-exists", "check-changed", "check-contains"} {
			if f.Changed(name) {
				return misusef("this project's saved checks run in %s, so it is unclear where --%s counts from; add --workdir %s, or --workdir . to run all checks here",
					check.Project, name, argv.Quote(check.Project))
			}
		}
		for i, pattern := range f.Policy.Include {
			if matchesAnywhere := strings.ContainsAny(pattern, "*?[{") && !strings.Contains(pattern, "/"); !filepath.IsAbs(pattern) && !matchesAnywhere {
				f.Policy.Include[i] = path.Join(below, filepath.ToSlash(pattern))
			}
		}
		f.Workdir = check.Project
		break
	}
	return nil
}
