package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"sync"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/cli/argv"
)

// notifyTimeout is how long the --notify program may take.
const notifyTimeout = 10 * time.Second

// A notifier runs the --notify program, beside the run and never in its way.
type notifier struct {
	argv    []string
	dir     string
	warn    func(string)
	running sync.WaitGroup
}

// newNotifier returns a notifier that is silent if program is empty.
func newNotifier(program, dir string, warn func(string)) *notifier {
	words, _ := argv.Split(program)
	return &notifier{argv: words, dir: dir, warn: warn}
}

func (n *notifier) send(e cueline.Event) {
	if len(n.argv) == 0 {
		return
	}
	n.running.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
		defer cancel()
		line, err := json.Marshal(e)
		if err == nil {
			cmd := exec.CommandContext(ctx, n.argv[0], n.argv[1:]...)
			cmd.Dir, cmd.Stdin, cmd.WaitDelay = n.dir, bytes.NewReader(append(line, '\n')), time.Second
			err = cmd.Run()
		}
		if err != nil {
			n.warn("the --notify program failed: " + err.Error())
		}
	})
}

// sendIfUnrecorded tells of a pause that a failing store could not record.
func (n *notifier) sendIfUnrecorded(state *cueline.State, err error) {
	stopped, ok := errors.AsType[*cueline.Error](err)
	if !ok || state == nil || stopped.Code != controller.CodeStoreFailed {
		return
	}
	payload, _ := json.Marshal(stopped) // it holds only strings
	n.send(cueline.Event{
		Event: eventlog.Event{Timestamp: time.Now().UTC(), Type: controller.EventRunPaused, Payload: payload},
		RunID: state.RunID, Round: state.Round, Status: cueline.Paused, Summary: "run paused: " + stopped.Error(),
	})
}

func (n *notifier) wait() { n.running.Wait() }

// notifyOfEnd runs the run's own --notify program.
func (a *app) notifyOfEnd(run *cueline.State, ended cueline.Event) {
	n := newNotifier(run.Labels[labelPrefix+"notify"], run.Labels[dirLabel], a.warn)
	n.send(ended)
	n.wait()
}
