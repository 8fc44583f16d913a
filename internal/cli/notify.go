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
)

// notifyTimeout is how long the --notify program may take.
const notifyTimeout = 10 * time.Second

// A bell runs the --notify program, beside the run and never in its way.
type bell struct {
	argv    []string
	dir     string
	warn    func(string)
	ringing sync.WaitGroup
}

// newBell returns a bell that is silent if program is empty.
func newBell(program, dir string, warn func(string)) *bell {
	argv, _ := splitProgram(program)
	return &bell{argv: argv, dir: dir, warn: warn}
}

func (b *bell) ring(e cueline.Event) {
	if len(b.argv) == 0 {
		return
	}
	b.ringing.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
		defer cancel()
		line, err := json.Marshal(e)
		if err == nil {
			cmd := exec.CommandContext(ctx, b.argv[0], b.argv[1:]...)
			cmd.Dir, cmd.Stdin, cmd.WaitDelay = b.dir, bytes.NewReader(append(line, '\n')), time.Second
			err = cmd.Run()
		}
		if err != nil {
			b.warn("the --notify program failed: " + err.Error())
		}
	})
}

// ringIfUnrecorded tells of a pause that a failing store could not record.
func (b *bell) ringIfUnrecorded(state *cueline.State, err error) {
	stopped, ok := errors.AsType[*cueline.Error](err)
	if !ok || state == nil || stopped.Code != controller.CodeStoreFailed {
		return
	}
	payload, _ := json.Marshal(stopped) // it holds only strings
	b.ring(cueline.Event{
		Event: eventlog.Event{Timestamp: time.Now().UTC(), Type: controller.EventRunPaused, Payload: payload},
		RunID: state.RunID, Round: state.Round, Status: cueline.Paused, Summary: "run paused: " + stopped.Error(),
	})
}

func (b *bell) wait() { b.ringing.Wait() }
