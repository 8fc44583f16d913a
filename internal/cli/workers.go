package cli

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/routing"
)

// bundled stands where the path of a routing file would.
const bundled = "(bundled)"

// loadRouting returns the user's routing file, or else the bundled lanes with the
// run lane. It prints the file's warnings.
func (a *app) loadRouting(chosen settings.Choices) (*routing.Config, error) {
	path := chosen.Value("config")
	if path == "" {
		return routing.Default().WithRunLane(), nil
	}
	config, err := routing.Load(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range config.Warnings() {
		a.warn(warning)
	}
	return config, nil
}

// A lane is a line of the routing command.
type lane struct {
	Name string `json:"lane"`
	// Status is "available", "disabled" or "unavailable".
	Status string `json:"status"`
	// Candidate is who would take a job now.
	Candidate string         `json:"candidate,omitempty"`
	Error     *cueline.Error `json:"error,omitempty"`
}

// surveyLanes asks each lane who would take a job, and counts those with an answer.
func (a *app) surveyLanes(ctx context.Context, config *routing.Config) (lanes []lane, available int) {
	dir, _ := os.Getwd() // only a relative program needs it
	config = config.Anchored(dir)
	for _, name := range slices.Sorted(maps.Keys(config.Lanes)) {
		choose := func(mode envelope.Mode) (routing.Candidate, error) {
			spec := envelope.JobSpec{Lane: name, Mode: mode, Task: "probe"}
			return config.Choose(ctx, routing.Request{Spec: spec, Workspace: dir}, a.process.Available)
		}
		candidate, err := choose(envelope.Advise)
		if err != nil {
			if worker, workErr := choose(envelope.Work); workErr == nil {
				candidate, err = worker, nil
			}
		}
		switch {
		case config.Lanes[name].Disabled:
			lanes = append(lanes, lane{Name: name, Status: "disabled"})
		case err != nil:
			lanes = append(lanes, lane{Name: name, Status: "unavailable", Error: coded(err)})
		default:
			lanes = append(lanes, lane{Name: name, Status: "available", Candidate: candidate.ID})
			available++
		}
	}
	return lanes, available
}

// checkWorkers refuses a routing in which no job could run.
func (a *app) checkWorkers(ctx context.Context, config *routing.Config) error {
	return needWorker(a.surveyLanes(ctx, config))
}

func needWorker(lanes []lane, available int) error {
	if available > 0 {
		return nil
	}
	var why []string
	for _, l := range lanes {
		if l.Error != nil {
			why = append(why, l.Error.Message)
		} else {
			why = append(why, "lane "+l.Name+" is disabled")
		}
	}
	return failure(codeNoWorker, "install a worker, fix the routing file, or do without it to get the built-in lanes",
		"no worker can take a job: %s", strings.Join(why, "; "))
}

func (a *app) routingCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "routing", Short: "List the lanes, which are the kinds of job, and the worker that each would use"}
	return a.withJSON(a.withChoices(cmd, routingSetting, func(ctx context.Context, chosen settings.Choices) error {
		config, err := a.loadRouting(chosen)
		if err != nil {
			return err
		}
		lanes, available := a.surveyLanes(ctx, config)
		if a.json {
			err = a.out.PrintJSON(lanes)
		} else {
			a.printLanes(lanes)
		}
		if err == nil && available == 0 {
			return exitError
		}
		return err
	}))
}

func (a *app) printLanes(lanes []lane) {
	for _, l := range lanes {
		switch {
		case l.Error != nil:
			a.out.Fields(l.Name, "-", "unavailable ("+l.Error.Error()+")")
		case l.Candidate == "":
			a.out.Fields(l.Name, "-", l.Status)
		default:
			a.out.Fields(l.Name, l.Candidate, l.Status)
		}
	}
}
