package core_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/runner"
)

// TestTranscripts plays the files in testdata, whose README explains them.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if !strings.HasSuffix(path, ".txt") {
			return
		}
		var d *driver
		datadriven.RunTest(t, path, func(t *testing.T, step *datadriven.TestData) string {
			if step.Cmd == "start" {
				d = newDriver(t)
			}
			d.t = t
			d.out.Reset()
			d.play(step)
			d.settle()
			d.checkReplay()
			return d.out.String()
		})
	})
}

// play brings one thing that has happened to the run.
func (d *driver) play(step *datadriven.TestData) {
	is := is.New(d.t)
	arg := func(name string) string {
		found, _ := step.Arg(name)
		return strings.Join(found.Vals, " ")
	}
	signal := func(event core.Payload, err error) {
		is.NoErr(err)
		d.record(event)
	}
	switch step.Cmd {
	case "start":
		d.start(step.Input)
	case "sent":
		d.record(finish[core.GetReply](d, "").Opened("https://chat.example/1"))
	case "reply":
		turn := finish[core.GetReply](d, "")
		identity, err := json.Marshal(turn.Identity)
		is.NoErr(err)
		text := fmt.Sprintf("<CueLineControl>%s,%s}</CueLineControl>", identity[:len(identity)-1], step.Input)
		d.record(turn.Replied(core.Reply{Text: text}, noMask))
	case "no-reply":
		d.record(finish[core.GetReply](d, "").Failed(core.FailureKind(arg("kind")), errors.New(arg("kind")), noMask))
	case "end":
		d.endJob(arg("job"), runner.Status(arg("status")), strings.Fields(arg("writes")), step.Input)
	case "user-edits":
		d.files.write(strings.Fields(arg("files")))
	case "note":
		signal(core.Note(step.Input))
	case "approve", "deny":
		signal(core.Decision(d.run.State().Approval.CommandHash, step.Cmd == "approve", step.Input))
	case "cancel":
		signal(d.run.Cancel(arg("job"), ""))
	case "interrupt":
		signal(d.run.Interrupt(arg("job"), step.Input))
	case "wait":
		duration, err := time.ParseDuration(arg("for"))
		is.NoErr(err)
		d.in.Now = d.in.Now.Add(duration)
	case "crash", "continue":
		d.takeOver()
	case "prompt":
		d.showPrompt()
	default:
		step.Fatalf(d.t, "unknown command %q", step.Cmd)
	}
}

// showPrompt prints the notices and jobs of the open turn.
func (d *driver) showPrompt() {
	prompt := d.run.State().Turn.Prompt
	_, body, _ := strings.Cut(prompt[strings.LastIndex(prompt, "<CueLineObservation>"):], ">")
	var seen struct {
		Notices []string
		Jobs    []struct {
			Key    string `json:"job_key"`
			Status runner.Status
		}
	}
	is.New(d.t).NoErr(json.NewDecoder(strings.NewReader(body)).Decode(&seen))
	for _, notice := range seen.Notices {
		d.print("notice", "%s", notice)
	}
	for _, job := range seen.Jobs {
		d.print("job", "%s %s", job.Key, job.Status)
	}
}

// checkReplay holds the log, and a snapshot, to the run that the driver has.
func (d *driver) checkReplay() {
	is := is.New(d.t)
	want := string(d.run.Snapshot())
	is.Equal(string(d.replay().Snapshot()), want)
	restored := core.Restore([]byte(want))
	is.True(core.SameJSON(restored.State(), d.run.State()))
	if d.run.Status() == runstate.Running {
		is.True(core.SameJSON(restored.Next(d.in).Record, d.run.Next(d.in).Record))
	}
}
