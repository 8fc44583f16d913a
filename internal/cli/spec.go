package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
)

// A runSpec is all that a driver needs, in this process or a detached one.
type runSpec struct {
	// Resume continues the run RunID. Otherwise Request starts one, which follows up
	// the run Parent if that is set.
	Resume  bool
	RunID   string
	Request string
	Parent  string

	Workdir  string
	Worktree *cueline.WorktreeOptions
	Policy   cueline.Policy
	Routing  *routing.Config
	Uploads  []string

	NewConversation, RefreshEnv, RequireSecrets bool
	// Commit commits the run once it is complete.
	Commit bool
	// Detached says that the driver runs in the background.
	Detached bool

	Chosen settings.Choices
	// LeftOut describes the saved checks and patterns that a flag has left out.
	LeftOut []string
	// Dir is where the controller's program and --notify run.
	Dir   string
	Store string
}

// specFor reads the flags and the settings into a runSpec: to continue a run, or if
// that is nil to start one in f.Workdir, with the checks that are saved for it.
func (a *app) specFor(f *runFlags, run *cueline.State) (o runSpec, err error) {
	if o, err = a.specAfter(f, run); err != nil || run == nil {
		return o, err
	}
	if len(f.unprotect) > 0 && run.Routing != nil {
		return o, failure(controller.CodePolicyFixed, "let it end, and then add the flag to `cueline followup`", "a run keeps the protected paths that it started with")
	}
	o.Resume, o.RunID, o.Commit = true, run.RunID, f.wantsCommit(run)
	dropRepeatedGates(&o.Policy, run.Policy)
	return o, nil
}

// followUpSpec is specFor for a new run that follows parent up.
func (a *app) followUpSpec(f *runFlags, parent *cueline.State) (o runSpec, err error) {
	if o, err = a.specAfter(f, parent); err != nil {
		return o, err
	}
	o.Parent = parent.RunID
	if parent.Adapter == "command" && o.controller() != "command" {
		o.Policy.Context = cmp.Or(o.Policy.Context, parent.Policy.Context, cueline.ContextAuto)
	}
	addInheritedGates(&o.Policy, parent.Policy)
	o.LeftOut, err = f.unprotectInherited(&o.Policy)
	return o, err
}

// specAfter makes the spec of a run that builds on an earlier one, or if that is nil
// of a new one. After an earlier run, its policy holds only what flags ask for.
func (a *app) specAfter(f *runFlags, earlier *cueline.State) (o runSpec, err error) {
	o, o.Store = f.runSpec, a.connected
	workdir := o.Workdir
	if earlier != nil {
		workdir = cmp.Or(earlier.Workdir, workdir)
	}
	if o.Dir, err = os.Getwd(); err != nil {
		return o, failure(controller.CodeWorkdirInvalid, "change to a folder that exists", "%w", err)
	}
	if o.Chosen, err = a.choose(f.FlagSet, workdir); err != nil {
		return o, err
	}
	o.Chosen.InferController()
	// A run of CueLine for Node has yet to record what a start does.
	begun := earlier != nil && earlier.Routing != nil
	if begun {
		err = cmp.Or(f.checkNothingIsLifted(earlier.Policy), a.useRecordedSettings(&o, earlier))
	} else {
		o.LeftOut, err = f.leaveOutSavedGates(o.Chosen)
	}
	if err != nil {
		return o, err
	}
	if err := o.Chosen.CheckAllRead(); err != nil {
		return o, misuse{err}
	}
	o.recordBaseURL()
	if !begun || o.Chosen.Value("config") != "" {
		if o.Routing, err = a.loadRouting(o.Chosen); err != nil {
			return o, err
		}
	}
	if o.Policy, err = f.policy(o.Chosen, cmp.Or(workdir, ".")); err != nil {
		return o, err
	}
	if begun && earlier.Policy.Evidence == cueline.EvidencePlain && earlier.Adapter != "command" && o.controller() == "command" {
		o.Policy.Evidence = cmp.Or(o.Policy.Evidence, cueline.EvidenceJSON) // a program now reads the prompts
	}
	return o, nil
}

func (o runSpec) controller() string { return o.Chosen.Value("controller") }

// recordBaseURL makes OPENAI_BASE_URL a setting, so that the run keeps it.
func (o runSpec) recordBaseURL() {
	if o.controller() == "openai" && o.Chosen.Value("base-url") == "" {
		o.Chosen["base-url"] = settings.Choice{Value: os.Getenv("OPENAI_BASE_URL"), Source: settings.FromEnv}
	}
}

// policy returns the policy that the flags and the settings ask for.
func (f *runFlags) policy(chosen settings.Choices, workdir string) (p cueline.Policy, err error) {
	p = f.Policy
	// The values were checked when they were chosen, and an empty one gives zero.
	p.MaxRounds, _ = settings.Positive(chosen.Value("max-rounds"))
	p.MaxDuration, _ = settings.Duration(chosen.Value("max-duration"))
	p.MaxConcurrent, _ = settings.JobsAtOnce(chosen.Value("profile"))
	p.MaxCheckWait, _ = settings.Duration(chosen.Value("check-wait"))
	p.PromptBudget, _ = settings.Positive(chosen.Value("prompt-budget"))
	if p.MaxCheckWait == 0 && chosen.Value("check-wait") != "" {
		p.MaxCheckWait = 1 // zero would mean the default
	}
	if len(p.Include) == 0 || chosen["context"].Source == settings.FromFlag {
		p.Context = controller.ContextPolicy(chosen.Value("context"))
	}
	p.Evidence = controller.EvidenceFormat(chosen.Value("evidence"))
	p.Work, p.Network = controller.WorkPolicy(chosen.Value("work")), controller.NetworkPolicy(chosen.Value("network"))
	p.NoQuestions, p.SandboxChecks = chosen.On("no-questions"), chosen.On("sandbox-checks")
	p.Env, p.AllowRead, p.AllowWrite = chosen.Values("env"), chosen.Values("allow-read"), chosen.Values("allow-write")
	if p.SandboxChecks && p.UnconfinedChecks && chosen["sandbox-checks"].Source != settings.FromFlag {
		return p, misusef("your settings run checks in the sandbox; to run them unconfined, add --sandbox-checks=false")
	}
	p.Protect = protectedPatterns(chosen, workdir)
	p.Checks, err = f.checks(chosen, workdir)
	return p, err
}

// options returns the library's options for the run.
func (o runSpec) options(opts cueline.Options) cueline.Options {
	opts.RunID, opts.Workdir, opts.Worktree, opts.Policy, opts.Routing = o.RunID, o.Workdir, o.Worktree, o.Policy, o.Routing
	opts.Labels, opts.Uploads = o.labels(), o.Uploads
	opts.NewConversation, opts.RefreshEnv, opts.RequireSecrets = o.NewConversation, o.RefreshEnv, o.RequireSecrets
	if o.Parent != "" && len(o.LeftOut) > 0 { // an empty list, unlike none, replaces the parent's
		opts.Policy.Protect = append([]string{}, o.Policy.Protect...)
	}
	if !o.Resume && o.Parent == "" && o.controller() != "command" {
		opts.Policy.Context = cmp.Or(opts.Policy.Context, cueline.ContextAuto)
	}
	return opts
}

// resumed returns the spec that continues the run which o has driven until it paused.
func (o runSpec) resumed(runID string) runSpec {
	return runSpec{Resume: true, RunID: runID, Commit: o.Commit, Chosen: o.Chosen, Dir: o.Dir, Store: o.Store}
}

// check refuses a new run that could not do what it is asked to.
func (o runSpec) check() error {
	if slices.Contains([]string{latestRun, latestRunHere}, strings.TrimSpace(o.RunID)) {
		return failure(controller.CodeRunIDInvalid, "choose another id", "%q cannot be a run's id, since it stands for the latest run", o.RunID)
	}
	if _, inRepo := git.Around(realpath.Of(o.Workdir)); o.Commit && o.Parent == "" && !inRepo {
		return failure(controller.CodeCommitRefused, "run `git init` first, or leave out --commit", "%s is in no git repository", realpath.Of(o.Workdir))
	}
	return nil
}
