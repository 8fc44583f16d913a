package core_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func noMask(text string) string { return text }

// A driver prints the core's plans. It does the quick effects at once, on files
// in memory, and leaves turns and jobs for the transcript to end.
type driver struct {
	t   *testing.T
	out strings.Builder

	run     *core.Run
	log     []eventlog.Event
	in      core.Input
	tasks   map[core.TaskID]core.Effect
	stopped map[core.TaskID]error
	wakeAt  time.Time
	files   files
}

func newDriver(t *testing.T) *driver {
	d := &driver{t: t, run: core.NewRun("r1"), files: files{}}
	d.in = core.Input{
		Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Mask: noMask, Help: noMask,
		Detachable: func(runner.Job) bool { return true },
	}
	d.forgetTasks()
	return d
}

func (d *driver) forgetTasks() {
	d.tasks, d.stopped = map[core.TaskID]core.Effect{}, map[core.TaskID]error{}
	d.in.Active, d.in.Started = map[core.TaskID]bool{}, map[core.TaskID]bool{}
}

var chat = core.DriverInfo{Adapter: "chat"}

func (d *driver) start(policy string) {
	is := is.New(d.t)
	setup := core.Setup{
		Format: core.Format, Workdir: "/project", BaseTree: d.files.tree(),
		Facts: core.Facts{Nonce: "1", Start: filetree.Checkpoint{Tree: d.files.tree()}},
		Policy: runstate.Policy{
			MaxRounds: 12, MaxStagnantRounds: 3, MaxConcurrent: 4, MaxRetryWait: time.Hour, MaxCheckWait: time.Minute,
			Work: runstate.WorkAllow, Network: runstate.NetworkAsk,
		},
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
			"tool":  {Candidates: []routing.Candidate{{ID: "tool", Argv: []string{"tool"}, TaskInput: "stdin"}}},
			"agent": {Candidates: []routing.Candidate{{ID: "agent", Argv: []string{"agent"}, ACP: true}}},
		}},
	}
	is.NoErr(json.Unmarshal([]byte("{"+policy+"}"), &setup.Policy))
	for _, name := range setup.Policy.Protect {
		setup.Patterns = append(setup.Patterns, filetree.Pattern{Text: name})
	}
	d.record(core.Created("r1", "Fix it.", nil, setup, chat))
}

func (d *driver) replay() *core.Run {
	run := core.NewRun("r1")
	for _, event := range d.log {
		is.New(d.t).NoErr(run.Apply(&core.Entry{Event: event}))
	}
	return run
}

// takeOver forgets all that is not in the log, as a new process would.
func (d *driver) takeOver() {
	d.run = d.replay()
	d.forgetTasks()
	d.record(d.run.Resume(core.Resumption{Driver: chat}))
	d.in.Epoch = d.run.Epoch()
}

func (d *driver) print(kind, format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ")
	fmt.Fprintf(&d.out, "%-7s%s\n", kind, strings.ReplaceAll(text, " after 0s", ""))
}

func (d *driver) record(event core.Payload) {
	if event == nil {
		return
	}
	entry, err := d.run.NewEntry(d.in.Now, event)
	is.New(d.t).NoErr(err)
	is.New(d.t).NoErr(d.run.Apply(entry))
	d.log = append(d.log, entry.Event)
	d.print("log", "%s", d.run.View(entry).Summary)
}

// settle follows plans until the run waits for the transcript.
func (d *driver) settle() {
	for d.run.Status() == runstate.Running {
		plan := d.run.Next(d.in)
		for _, event := range plan.Record {
			d.record(event)
		}
		for _, effect := range plan.Start {
			id := effect.ID()
			d.tasks[id], d.in.Active[id], d.in.Started[id] = effect, true, true
			d.print("start", "%s", describe(effect))
		}
		busy := len(plan.Record) > 0
		for _, id := range slices.Sorted(maps.Keys(d.tasks)) {
			busy = d.stop(id, plan.Stop[id]) || d.doAtOnce(d.tasks[id]) || busy
		}
		if !busy {
			if !plan.WakeAt.IsZero() && plan.WakeAt != d.wakeAt {
				d.print("wake", "in %s", plan.WakeAt.Sub(d.in.Now))
			}
			d.wakeAt = plan.WakeAt
			return
		}
	}
}

// stop reports whether the task is gone. A job that is told to end goes on until
// the transcript ends it.
func (d *driver) stop(id core.TaskID, cause error) bool {
	if cause == nil || d.stopped[id] != nil {
		return false
	}
	d.print("stop", "%s (%v)", describe(d.tasks[id]), cause)
	if _, ends := errors.AsType[*core.JobStop](cause); ends {
		d.stopped[id] = cause
		return false
	}
	d.drop(id)
	return true
}

func (d *driver) drop(id core.TaskID) {
	delete(d.tasks, id)
	delete(d.in.Active, id)
}

func describe(effect core.Effect) string {
	name := strings.TrimPrefix(fmt.Sprintf("%T", effect), "core.")
	switch e := effect.(type) {
	case core.GetReply:
		return name + map[bool]string{true: ": send the prompt", false: ": only wait, since the prompt may have been sent"}[e.Send]
	case core.PrepareJob:
		return name + " " + e.Job.Spec.Key
	case core.RunJob:
		return name + " " + e.Job.Spec.Key + map[bool]string{false: ": first ask the runner, since the job may have been started"}[e.Start]
	}
	return name
}

func (d *driver) doAtOnce(effect core.Effect) bool {
	switch e := effect.(type) {
	case core.GetReply, core.RunJob:
		return false
	case core.RouteJobs:
		var facts []core.RouteFacts
		for _, job := range e.Jobs {
			facts = append(facts, core.RouteFacts{Candidate: job.Spec.Lane, Owns: job.Spec.Owns})
		}
		d.record(e.Routed(facts, noMask))
	case core.PrepareJob:
		d.record(e.After(d.files.look(e.History), noMask).Started())
	case core.Checkpoint:
		d.record(e.Observed(d.files.look(e.History), noMask))
	case core.Glance:
		d.record(e.Observed(d.files.look(e.History), noMask))
	case core.GatherContext:
		d.record(e.Gathered(core.Context{Text: e.Checks}))
	case core.ReadDiff:
		d.record(e.Review("a diff", noMask))
	}
	d.drop(effect.ID())
	return true
}

// finish ends the task of the given type. A job's is found by its key.
func finish[E core.Effect](d *driver, key string) (found E) {
	for id, effect := range d.tasks {
		job, _ := effect.(core.RunJob)
		if e, ok := effect.(E); ok && job.Job.Spec.Key == key {
			d.drop(id)
			return e
		}
	}
	d.t.Fatalf("no %T %s is under way", found, key)
	return found
}

func (d *driver) endJob(key string, status runner.Status, writes []string, output string) {
	e := finish[core.RunJob](d, key)
	facts := core.JobFacts{Outcome: runner.Outcome{Status: cmp.Or(status, runner.Succeeded), Output: output, FinishedAt: d.in.Now}}
	if facts.Stop, _ = errors.AsType[*core.JobStop](d.stopped[e.ID()]); status == "lost" {
		facts.Err = runner.ErrLost
	}
	if e.Job.Spec.Lane == "agent" {
		facts.Outcome.Session = "s1"
	}
	switch {
	case e.Copy != nil:
		private := filesOf(e.Copy.Tree)
		private.write(writes)
		facts.Tree = new(private.look(filetree.History{Latest: filetree.Checkpoint{Tree: e.Job.TreeBefore}}))
	case e.Merge != nil && status == "":
		writes = filetree.Paths(difference(e.Merge.Base, e.Merge.Result))
		fallthrough
	case core.Writes(e.Job):
		d.files.write(writes)
		facts.Tree = new(d.files.look(e.History))
	}
	d.record(e.Ended(facts, noMask))
}

// files is a workspace in which a file is there or not. Its tree is the list of names.
type files map[string]bool

func filesOf(tree string) files {
	f := files{}
	f.write(strings.Split(strings.Trim(tree, "[]"), " "))
	return f
}

func (f files) tree() string { return fmt.Sprint(slices.Sorted(maps.Keys(f))) }

// write adds each file, or deletes one whose name comes after a minus.
func (f files) write(names []string) {
	for _, name := range names {
		if gone, ok := strings.CutPrefix(name, "-"); ok {
			delete(f, gone)
		} else if name != "" {
			f[name] = true
		}
	}
}

func (f files) look(history filetree.History) core.TreeFacts {
	r := filetree.Report{History: history, Step: difference(history.Latest.Tree, f.tree()), All: difference(history.Start.Tree, f.tree())}
	r.Latest.Tree, r.Source, r.Same, r.Own = f.tree(), f.tree(), len(r.Step) == 0, r.All
	return core.TreeFacts{Report: r}
}

func difference(from, to string) (changes []filetree.Change) {
	before, after := filesOf(from), filesOf(to)
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if before[name] != after[name] {
			changes = append(changes, filetree.Change{Path: name, Kind: map[bool]string{true: filetree.Added, false: filetree.Deleted}[after[name]]})
		}
	}
	return changes
}
