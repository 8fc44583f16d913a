package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/settings"
)

// runFlags are the flags of the commands that start or continue runs.
type runFlags struct {
	*pflag.FlagSet
	runSpec
	exists, changed, contains, unprotect        []string
	noSavedGates, worktree, uncommitted, detach bool
	file                                        string
}

// newRunFlags defines the flags that say what a run may do and must prove.
func newRunFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{FlagSet: cmd.Flags()}
	settings.AddFlags(f.FlagSet, anySetting)
	f.StringVar(&f.Workdir, "workdir", "", "the `FOLDER` that jobs work in (default: the current one, or its project's)")
	f.BoolVar(&f.Commit, "commit", false, "commit what the run changed, once it is complete")
	f.StringArrayVar(&f.Policy.Include, "include", nil, "put the files of this `PATH` or quoted glob in the first prompt; repeats")
	f.StringArrayVar(&f.exists, "check-exists", nil, "complete only if `PATH` exists; repeats")
	f.StringArrayVar(&f.changed, "check-changed", nil, "complete only if `PATH` has changed; repeats")
	f.StringArrayVar(&f.contains, "check-contains", nil, "complete only if a file holds a text, given as `PATH=TEXT`; repeats")
	f.StringVar(&f.Policy.Review, "review", "", "complete only if an independent worker of this `LANE` approves")
	f.StringArrayVar(&f.unprotect, "unprotect", nil, "let this run add or change files of a protected `PATTERN`, as to add a test; repeats")
	f.BoolVar(&f.noSavedGates, "no-saved-gates", false, "leave out the saved checks and protected patterns")
	f.StringArrayVar(&f.Policy.CheckWritable, "check-writable", nil, "let checks write to `PATH` too; repeats")
	f.BoolVar(&f.Policy.UnconfinedChecks, "unconfined-checks", false, "let checks write anywhere")
	f.BoolVar(&f.Policy.RequireConfinement, "require-confinement", false, "refuse workers and checks whose writes cannot be confined")
	return f
}

// drivingFlags adds the flags of a command that drives a run and prints its result.
func (a *app) drivingFlags(cmd *cobra.Command) *runFlags {
	f := newRunFlags(cmd)
	f.BoolVar(&f.detach, "detach", false, "leave the run going in the background, and print its id")
	a.withJSON(cmd)
	return f
}

// addRequestFlags adds the flags of a command that takes a request.
func (f *runFlags) addRequestFlags() {
	f.StringVarP(&f.file, "file", "f", "", "read the request from `FILE`")
	f.StringVar(&f.RunID, "run-id", "", "name the run with this `ID`")
	f.StringArrayVar(&f.Uploads, "upload", nil, "attach a `FILE`, such as a screenshot or a PDF, to the first prompt; repeats")
}

// addResumeFlags adds the flags of a command that builds on an earlier run.
func (f *runFlags) addResumeFlags() {
	f.BoolVar(&f.NewConversation, "new-conversation", false, "leave the run's conversation, and start a new one from a summary")
	f.BoolVar(&f.RefreshEnv, "refresh-env", false, "use this shell's PATH and variables, in place of those that the run started with")
	f.hide("workdir", "setup", "no-saved-gates")
}

// hideFixed leaves out of the help what continuing a run cannot change. Those flags
// are still accepted with the values that the run has.
func (f *runFlags) hideFixed() {
	f.hide("check", "protect", "check-exists", "check-changed", "check-contains", "check-timeout", "unprotect", "review", "sandbox-checks",
		"unconfined-checks", "require-confinement", "include", "context", "check-wait", "no-questions", "env", "work", "profile")
}

func (f *runFlags) hide(names ...string) {
	for _, name := range names {
		f.Lookup(name).Hidden = true
	}
}

// wantsCommit reports whether --commit holds for a run: as it is given now, or else as
// it was given before.
func (f *runFlags) wantsCommit(run *cueline.State) bool {
	return f.Commit || !f.Changed("commit") && run.Labels[commitLabel] == "true"
}
