package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/routing"
)

// A runSpec is all that a driver needs, in this process or a detached one.
type runSpec struct {
	// Resume continues the run RunID. Otherwise Request starts one.
	Resume  bool
	RunID   string
	Request string

	Workdir         string
	Worktree        bool
	Policy          cueline.Policy
	Routing         *routing.Config
	NewConversation bool

	Chosen choices
	// Dir is where the controller's program and --notify run.
	Dir   string
	Store string
}

// labelPrefix marks the labels in which a run keeps the command's settings.
const labelPrefix = "cli."

// runFlags are the flags of the commands that drive.
type runFlags struct {
	*pflag.FlagSet
	runSpec
	checks, exists, changed, contains []string
	checkTimeout                      string
}

func newRunFlags(cmd *cobra.Command) *runFlags {
	f := &runFlags{FlagSet: cmd.Flags()}
	addSettings(f.FlagSet, anySetting)
	f.StringVar(&f.Workdir, "workdir", "", "the `FOLDER` that jobs work in (default: the current one)")
	f.BoolVar(&f.Policy.RequireConfinement, "require-confinement", false, "refuse workers and checks whose writes cannot be confined")
	f.StringArrayVar(&f.checks, "check", nil, "complete only if `\"PROGRAM ARGS\"` succeeds; repeats")
	f.StringArrayVar(&f.exists, "check-exists", nil, "complete only if `PATH` exists; repeats")
	f.StringArrayVar(&f.changed, "check-changed", nil, "complete only if `PATH` has changed; repeats")
	f.StringArrayVar(&f.contains, "check-contains", nil, "complete only if a file holds a text, as `PATH=TEXT`; repeats")
	f.StringVar(&f.checkTimeout, "check-timeout", "10m", "the `TIME` that each --check may take")
	f.StringArrayVar(&f.Policy.CheckWritable, "check-writable", nil, "let checks write to `PATH` too; repeats")
	f.BoolVar(&f.Policy.UnconfinedChecks, "unconfined-checks", false, "let checks write anywhere")
	f.StringArrayVar(&f.Policy.Protect, "protect", nil, "refuse to complete while `PATH` is changed; repeats")
	f.StringVar(&f.Policy.Review, "review", "", "have an independent worker of this `LANE` approve the result")
	return f
}

// specFor reads the flags into a runSpec: to continue a run, or if that is nil
// to start one.
func (a *app) specFor(f *runFlags, run *cueline.State) (o runSpec, err error) {
	o, o.Store = f.runSpec, a.connected
	project := o.Workdir
	if run != nil {
		o.Resume, o.RunID, project = true, run.RunID, cmp.Or(run.Workdir, project)
	}
	if o.Dir, err = os.Getwd(); err != nil {
		return o, failure(controller.CodeWorkdirInvalid, "change to a folder that exists", "%w", err)
	}
	if o.Chosen, err = a.choose(f.FlagSet, project); err != nil {
		return o, err
	}
	if err := o.Chosen.agreeOnController(); err != nil {
		return o, err
	}
	// A run of CueLine for Node has yet to record what a start does.
	begun := run != nil && run.Routing != nil
	if begun {
		if err := o.useRecordedSettings(run); err != nil {
			return o, err
		}
	}
	if o.Chosen.value("controller") == "openai" && o.Chosen.value("base-url") == "" {
		o.Chosen["base-url"] = choice{os.Getenv("OPENAI_BASE_URL"), fromEnv} // so that the run records it
	}
	if !begun || o.Chosen.value("config") != "" {
		if o.Routing, err = a.loadRouting(o.Chosen); err != nil {
			return o, err
		}
	}
	// The values were checked when they were chosen, and an empty one gives zero.
	o.Policy.MaxRounds, _ = positive(o.Chosen.value("max-rounds"))
	o.Policy.MaxDuration, _ = parseDuration(o.Chosen.value("max-duration"))
	o.Policy.MaxConcurrent, _ = jobsAtOnce(o.Chosen.value("profile"))
	o.Policy.Work = controller.WorkPolicy(o.Chosen.value("work"))
	o.Policy.Checks, err = f.readChecks()
	return o, err
}

// agreeOnController lets a flag that only one controller reads stand for
// --controller, and refuses a flag that the named controller would ignore.
func (c choices) agreeOnController() error {
	for _, s := range settings() {
		if c[s.name].Source != fromFlag {
			continue
		}
		if len(s.controllers) == 1 && c["controller"].Source != fromFlag {
			c["controller"] = choice{s.controllers[0], fromFlag}
		}
		if named := c["controller"]; named.Source == fromFlag && !s.serves(named.Value) {
			return misusef("--%s is for the %s controller, not for %s", s.name, strings.Join(s.controllers, " or "), named.Value)
		}
	}
	return nil
}

// useRecordedSettings puts what a run has recorded before every source but a flag.
func (o *runSpec) useRecordedSettings(run *cueline.State) error {
	if o.Chosen["controller"].Source != fromFlag {
		if !slices.Contains(controllers(), run.Adapter) {
			return failure(codeSetting, "name one with --controller", "the run's controller, %s, belongs to another program", run.Adapter)
		}
		o.Chosen["controller"] = choice{run.Adapter, fromRun}
	}
	name := o.Chosen.value("controller")
	for _, s := range settings() {
		recorded, now := run.Labels[labelPrefix+s.name], o.Chosen[s.name]
		switch {
		case now.Source == fromFlag:
		case s.fixed:
			delete(o.Chosen, s.name)
		case recorded == "" || !s.serves(name) || s.name == "model" && name != run.Adapter:
		case !strings.Contains(recorded, secret.Masked):
			o.Chosen[s.name] = choice{recorded, fromRun}
		case masked(now.Value) != recorded:
			return failure(codeSetting, "give --"+s.name+" again", "the run's %s holds a secret, so it was not recorded", s.name)
		}
	}
	if o.Chosen["controller-cmd"].Source != fromFlag && o.Chosen["notify"].Source != fromFlag {
		o.Dir = cmp.Or(run.Labels[labelPrefix+"dir"], o.Dir)
	}
	return nil
}

// labels returns what useRecordedSettings reads.
func (o runSpec) labels() map[string]string {
	labels := map[string]string{labelPrefix + "dir": o.Dir}
	for _, s := range settings() {
		if !s.fixed && s.name != "controller" && s.serves(o.Chosen.value("controller")) {
			labels[labelPrefix+s.name] = masked(o.Chosen.value(s.name))
		}
	}
	return labels
}

func masked(text string) string {
	if text == "" {
		return ""
	}
	return secret.NewMasker(os.Environ(), nil).Mask(text)
}

func (f *runFlags) readChecks() (checks []cueline.Check, err error) {
	timeout, err := parseDuration(f.checkTimeout)
	if err != nil {
		return nil, misusef("--check-timeout: %w", err)
	}
	for _, command := range f.checks {
		argv, err := splitProgram(command)
		if err != nil {
			return nil, misusef("--check: %w", err)
		}
		checks = append(checks, cueline.Check{Argv: argv, Timeout: timeout})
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
