package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/secret"
)

// A run keeps the command's settings in labels with this prefix.
const (
	labelPrefix   = "cli."
	dirLabel      = labelPrefix + "dir"
	commitLabel   = labelPrefix + "commit"
	detachedLabel = labelPrefix + "detached"
)

// labels returns what a run records of the spec, without its secrets.
func (o runSpec) labels() map[string]string {
	ifTrue := map[bool]string{true: "true"}
	labels := map[string]string{dirLabel: o.Dir, commitLabel: ifTrue[o.Commit], detachedLabel: ifTrue[o.Detached]}
	for _, s := range settings.All() {
		if !s.Fixed && s.Name != "controller" && s.Serves(o.controller()) {
			labels[labelPrefix+s.Name] = masked(o.Chosen.Value(s.Name))
		}
	}
	return labels
}

// useRecordedSettings puts what a run has recorded before every source but a flag.
func (a *app) useRecordedSettings(o *runSpec, run *cueline.State) error {
	if o.Chosen["controller"].Source != settings.FromFlag {
		if !slices.Contains(settings.Controllers(), run.Adapter) {
			return failure(codeSetting, "name one with --controller", "the run's controller, %s, belongs to another program", run.Adapter)
		}
		o.Chosen["controller"] = settings.Choice{Value: run.Adapter, Source: settings.FromRun}
	}
	for _, s := range settings.All() {
		recorded, now := run.Labels[labelPrefix+s.Name], o.Chosen[s.Name]
		switch {
		case s.Kind == settings.List:
			o.Chosen.Keep(s.Name, func(item settings.Choice) bool { return item.Source == settings.FromFlag })
		case now.Source == settings.FromFlag && strings.Contains(strings.ReplaceAll(now.Value, `\`, ""), secret.Masked):
			return misusef("--%s still holds %s; put the secret in its place", s.Name, secret.Masked)
		case now.Source == settings.FromFlag:
		case s.Fixed:
			delete(o.Chosen, s.Name)
		case recorded == "" || !s.Serves(o.controller()) || s.Name == "model" && o.controller() != run.Adapter:
		case !strings.Contains(recorded, secret.Masked):
			o.Chosen[s.Name] = settings.Choice{Value: recorded, Source: settings.FromRun}
		case masked(now.Value) != recorded:
			command := a.commandOn("continue", run.RunID) + secretFlags(run)
			if run.Status.Final() {
				command = a.commandOn("followup", run.RunID) + secretFlags(run) + ` "REQUEST"`
			}
			return failure(codeSetting, "put it in place of "+secret.Masked+" in `"+command+"`", "the run's --%s held a secret, which was not recorded", s.Name)
		}
	}
	if o.Chosen["controller-cmd"].Source != settings.FromFlag && o.Chosen["notify"].Source != settings.FromFlag {
		o.Dir = cmp.Or(run.Labels[dirLabel], o.Dir)
	}
	return nil
}

// secretFlags returns the flags that a person must give again, with [masked] where
// the secret goes.
func secretFlags(run *cueline.State) (flags string) {
	for _, s := range settings.All() {
		if recorded := run.Labels[labelPrefix+s.Name]; s.Serves(run.Adapter) && strings.Contains(recorded, secret.Masked) {
			flags += " --" + s.Name + " " + argv.Quote(display.Line(recorded))
		}
	}
	return flags
}

func masked(text string) string {
	if text == "" {
		return ""
	}
	return secret.NewMasker(os.Environ(), nil).Mask(text)
}
