package controller_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matryer/is"
	"pgregory.net/rapid"

	"math/rand/v2"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/runner"
)

var (
	simScenarios = flag.Int("sim.scenarios", 200, "how many scenarios to simulate")
	simCrashes   = flag.Int("sim.crashes", 3, "at how many points to crash each scenario; 0 is at every point")
	simSeed      = flag.Int("sim.seed", 0, "the first scenario's seed; 0 takes a new one")
)

// TestSimulation plays each generated scenario once without a crash, and then again
// for a few of the appends and side effects in it, dying just there.
func TestSimulation(t *testing.T) {
	dir, first, count := realpath.Of(t.TempDir()), cmp.Or(*simSeed, 1+rand.IntN(1<<30)), *simScenarios
	if testing.Short() {
		count /= 5
	}
	t.Logf("the first seed is %d", first)
	crashed, merges, contests, endings := 0, 0, 0, map[controller.Status]int{}
	for seed := first; seed < first+count; seed++ {
		s := scenarios().Example(seed)
		play := func(crashAt int) *world {
			w := simulate(t, dir, s, crashAt, false)
			if len(w.violations) > 0 {
				t.Fatalf("crash at point %d; to repeat: -sim.seed %d -sim.scenarios 1 -sim.crashes %d\n%s\n%s\n%s",
					crashAt, seed, *simCrashes, strings.Join(w.violations, "\n"), asJSON(s), w.timeline())
			}
			return w
		}
		points := rand.New(rand.NewPCG(uint64(seed), 0)).Perm(play(0).points)
		for _, point := range points[:min(cmp.Or(*simCrashes, len(points)), len(points))] {
			if w := play(point + 1); w.crashes > 0 {
				crashed++
				endings[w.final.Status]++
				for _, j := range w.final.Jobs {
					if j.Merged && j.Spec.OneOf != "" {
						contests++
					} else if j.Merged {
						merges++
					}
				}
			}
		}
	}
	t.Logf("%d crashed runs of %d scenarios ended as %v, with %d plain merges and %d contests won", crashed, count, endings, merges, contests)
	is.New(t).True(count < 200 || min(endings[controller.Complete], merges, contests) > 0) // the scenarios reach all that
}

// A store that acknowledges a batch before it is durable reverses the order of
// intent and side effect, as a driver would that acted before it synced.
func TestSimulationCatchesABrokenWriteAheadOrder(t *testing.T) {
	s := scenario{Keeper: true, Rounds: []envelope.Command{{Action: envelope.Dispatch, Jobs: []envelope.JobSpec{
		{Key: "a", Lane: "agent", Mode: envelope.Work, Task: "succeeded 10"},
	}}}}
	var found []string
	for crashAt := range 20 {
		found = append(found, simulate(t, realpath.Of(t.TempDir()), s, crashAt, true).violations...)
	}
	is := is.New(t)
	is.True(slices.Contains(found, "job a was started before its start was durable"))
	is.True(slices.Contains(found, "a turn was sent before it was durable"))
}

// A scenario is a run's script, and all that goes wrong in it besides a crash.
type scenario struct {
	Keeper, Forgetful, LeaveJobs bool
	// ByHand has every reply come as a signal.
	ByHand bool
	Policy controller.Policy
	// Rounds holds the first commands; after them the controller tries to finish.
	Rounds []envelope.Command
	// Mishaps befall the adapter's calls, in order.
	Mishaps []mishap
	// Upsets come from outside, at the given points.
	Upsets map[int]upset
	// SecondCrash is how many points after the first crash the next life dies.
	SecondCrash int
	// Cut picks the prefix of a batch that a crash leaves.
	Cut int
}

type (
	mishap string
	upset  string
)

func scenarios() *rapid.Generator[scenario] {
	return rapid.Custom(func(t *rapid.T) scenario {
		flip := func(name string) bool { return rapid.Bool().Draw(t, name) }
		s := scenario{
			Keeper: flip("keeper"), Forgetful: flip("forgetful"), LeaveJobs: flip("leave"), ByHand: oneOf(t, false, false, false, true),
			Policy: controller.Policy{
				MaxRounds: oneOf(t, 3, 40, 40), MaxConcurrent: oneOf(t, 1, 2, 4), MaxDuration: oneOf(t, 0, 0, 0, 2*time.Second),
				Work:    oneOf(t, controller.WorkAllow, controller.WorkAllow, controller.WorkAllow, controller.WorkAllow, controller.WorkAsk, controller.WorkDeny),
				Protect: oneOf(t, nil, []string{"guarded"}), Context: oneOf(t, controller.ContextNone, controller.ContextAuto),
				MaxCheckWait: oneOf(t, 0, 0, 20*time.Millisecond),
			},
			Mishaps: rapid.SliceOfN(rapid.SampledFrom([]mishap{
				"", "", "", "", "garbled", "stale", "dropped", "unsure", "limited", "failed", "full", "too long", "person",
			}), 0, 10).Draw(t, "mishaps"),
			Upsets: rapid.MapOfN(rapid.IntRange(3, 90), rapid.SampledFrom([]upset{
				"note", "note", "cancel job", "cancel job", "interrupt", "interrupt", "disk full", "new adapter", "cancel run", "redirect", "pause job",
			}), 0, 3).Draw(t, "upsets"),
			SecondCrash: oneOf(t, 0, 0, 2, 3, 5, 8),
			Cut:         rapid.IntRange(0, 20).Draw(t, "cut"),
		}
		if oneOf(t, true, true, true, false) {
			s.Policy.Checks = []controller.Check{{Name: "tests", Argv: []string{"test"}}, {Path: "fixed"}}
		}
		if flip("review") {
			s.Policy.Review = "reviewer"
		}
		var keys []string
		for range rapid.IntRange(1, 4).Draw(t, "rounds") {
			command := envelope.Command{Action: oneOf(t, envelope.Dispatch, envelope.Dispatch, envelope.Dispatch, envelope.Dispatch,
				envelope.Dispatch, envelope.Dispatch, envelope.Wait, envelope.Wait, envelope.Inspect, envelope.Ask, envelope.Complete, envelope.Blocked)}
			switch command.Action {
			case envelope.Dispatch:
				rivals := oneOf(t, false, false, true)
				for range rapid.IntRange(1, 4).Draw(t, "jobs") {
					command.Jobs = append(command.Jobs, drawJob(t, keys, rivals))
					keys = append(keys, command.Jobs[len(command.Jobs)-1].Key)
				}
				command.FinalDeliveryText = oneOf(t, "", "", "Done, I hope.")
			case envelope.Ask:
				command.Question = "Which?"
			case envelope.Wait:
				command.WaitMS = oneOf(t, nil, new(50))
			case envelope.Complete:
				command.FinalDeliveryText = "Done, I think."
			case envelope.Blocked:
				command.Reason = "Stuck."
			}
			s.Rounds = append(s.Rounds, command)
		}
		return s
	})
}

func drawJob(t *rapid.T, earlier []string, rivals bool) envelope.JobSpec {
	job := envelope.JobSpec{
		Key: fmt.Sprint("j", len(earlier)), Lane: oneOf(t, "agent", "agent", "agent", "edit"), Mode: oneOf(t, envelope.Advise, envelope.Work),
		Task:       fmt.Sprint(oneOf(t, "succeeded", "succeeded", "succeeded", "failed", "timed_out"), " ", oneOf(t, 0, 10, 300, 5000), " ", oneOf(t, "", "+fixed", "+fixed", "+shared", "+fixed +shared", "+guarded")),
		Background: oneOf(t, false, false, true), Required: oneOf(t, nil, nil, new(false)),
	}
	if job.Lane == "edit" {
		job.Mode = envelope.Work
	}
	if rivals && oneOf(t, true, true, true, false) {
		job.Mode, job.OneOf = envelope.Work, "group"
		return job
	}
	if job.Mode == envelope.Work {
		job.Isolated = oneOf(t, false, true)
		job.Owns = oneOf(t, nil, nil, []string{job.Key, "fixed"})
	}
	if len(earlier) > 0 && rapid.Bool().Draw(t, "after") {
		job.After = []string{oneOf(t, earlier...)}
	}
	return job
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "choice") }

// simulate plays a scenario to its end, in lives that each end at a crash or a pause.
func simulate(t *testing.T, dir string, s scenario, crashAt int, lazyStore bool) (w *world) {
	synctest.Test(t, func(*testing.T) {
		w = newWorld(dir, s, crashAt, lazyStore)
		for lives := 0; w.final == nil; lives++ {
			if lives == 150 || len(w.violations) > 0 && !lazyStore {
				w.violate("the run does not end")
				break
			}
			w.live()
			time.Sleep(20 * time.Millisecond) // nobody drives for a while
		}
		w.audit()
		time.Sleep(time.Hour) // lets an orphan end, so that the bubble can
	})
	return w
}

// live starts or continues the run in a new process.
func (w *world) live() {
	l := w.newLife()
	defer l.cancel()
	defer time.AfterFunc(1000*time.Hour, func() {
		w.violate("the driver waits for ever")
		l.cancel()
	}).Stop()
	state, err := l.config().Continue(l.ctx, "sim")
	if e, ok := errors.AsType[*controller.Error](err); ok && e.Code == controller.CodeRunNotFound {
		state, err = l.config().Start(l.ctx, "Do it.")
	}
	if l.isDead() {
		return
	}
	stopped, _ := errors.AsType[*controller.Error](err)
	switch {
	case err == nil:
		w.final = state
	case stopped.Code == controller.CodeApprovalRequired:
		w.signal(controller.Decision{CommandHash: state.Approval.CommandHash, Approve: state.Round != 2})
	case stopped.Code == "BY_HAND":
		if now, _ := w.outsider().LoadState(context.Background(), "sim"); now.Turn != nil { // a note may have revised it
			w.carry(now.Turn)
		}
	case stopped.Code == controller.CodeQuestion, stopped.Code == controller.CodeStagnant && len(w.Rounds) > 3:
		w.signal(controller.Note{Text: "That one."})
	case stopped.Code == controller.CodeJobHeld:
		for _, j := range state.Jobs {
			_ = j.Held && w.signal(controller.Interrupt{Job: j.ID, Direction: "Go on."})
		}
	case stopped.Code == controller.CodeMaxDuration && state.Elapsed >= w.Policy.MaxDuration && w.Policy.MaxDuration > 0:
	case stopped.Code == controller.CodeStoreFailed && l.diskWasFull, stopped.Code == controller.CodeRunLocked:
		return
	case stopped.Code == controller.CodeInterrupted && l.ctx.Err() != nil:
		if state == nil || !l.resumed {
			return
		}
	case stopped.Code == controller.CodeMaxRounds && state.Round >= w.Policy.MaxRounds:
	case stopped.Code == "MISHAP", stopped.Code == controller.CodeRepairExhausted && len(w.badReplies) > 2:
	default:
		w.violate("the run stopped for no reason of the scenario's: %v", err)
		w.final = state
		return
	}
	w.checkReplay(state)
}

// checkReplay compares the live state with the fold of the log, from the start
// and from the snapshot. A signal may have come since.
func (w *world) checkReplay(live *controller.State) {
	replayed, err := w.outsider().Verify(context.Background(), "sim", live.Head.Hash)
	if err != nil {
		w.violate("the log does not verify: %v", err)
		return
	}
	loaded, err := w.outsider().LoadState(context.Background(), "sim")
	if err != nil || asJSON(loaded) != asJSON(replayed) || replayed.Head == live.Head && asJSON(live) != asJSON(replayed) {
		w.violate("replay differs (%v):\n live %s\n load %s\n fold %s", err, asJSON(live), asJSON(loaded), asJSON(replayed))
	}
}

func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// audit compares the final state with what really happened.
func (w *world) audit() {
	if w.final == nil {
		return
	}
	files := w.folders[w.dir]
	complete := w.final.Status == controller.Complete
	for _, j := range w.final.Jobs {
		p := w.processes[j.ID]
		switch {
		case p == nil && j.Status == runner.Succeeded && j.Confinement != controller.BuiltIn:
			w.violate("job %s succeeded without running", j.Spec.Key)
		case p != nil && !p.ended():
			w.violate("job %s outlives the run", j.Spec.Key)
		case p != nil && w.Keeper && (j.Status != p.outcome.Status && !strings.Contains(j.Error, "it changed") || j.Output != p.outcome.Output):
			w.violate("the result of job %s is lost: %s", j.Spec.Key, j.Status)
		case w.Keeper && j.Status == runner.Ambiguous:
			w.violate("job %s is ambiguous in spite of the keeper", j.Spec.Key)
		case complete && !j.Gate && !j.Spec.Background && !w.shown[j.ID] && !w.final.FinalTextEarly:
			w.violate("the controller never saw how job %s ended", j.Spec.Key)
		}
		if complete && !j.Gate && j.Spec.IsRequired() && j.NotMerged == "the run ended first" {
			w.violate("the run completed without merging the required job %s", j.Spec.Key)
		}
		if !j.Gate {
			w.auditChanges(j)
		}
	}
	if complete && (len(w.Policy.Checks) > 0 || w.Policy.Review != "") && !files.isFixed() {
		w.violate("the run completed without proof")
	}
	if complete && len(w.Policy.Protect) > 0 && files["guarded"] {
		w.violate("the run completed with a protected file changed")
	}
	if w.Policy.Work == controller.WorkDeny && len(files) > 0 {
		w.violate("a read-only run wrote %v", files)
	}
	if w.final.Changes.Total != len(files) || w.final.OtherChanges.Total > 0 {
		w.violate("the workspace is %v, but the run's changes are %v", files, w.final.Changes)
	}
	if len(w.folders) > 1 {
		w.violate("a copy outlives the run: %v", w.folders)
	}
	if complete && w.notesSent > len(w.notesSeen) {
		w.violate("the controller never saw a note")
	}
	if w.cancelled && w.final.Status != controller.Cancelled {
		w.violate("a cancelled run ended as %s", w.final.Status)
	}
}

// auditChanges holds what the log says of a job's changes against the workspace.
func (w *world) auditChanges(j controller.Job) {
	landed, isolated := w.folders[w.dir][j.Spec.Key], j.Spec.IsIsolated()
	mergedRivals, stoodIn := 0, false
	for _, other := range w.final.Jobs {
		if other.Merged && j.Spec.OneOf != "" && other.Spec.OneOf == j.Spec.OneOf && other.Round == j.Round {
			mergedRivals++
		}
		stoodIn = stoodIn || other.For == j.Spec.Key && !other.Gate
	}
	strays := slices.ContainsFunc(j.Changes.Files, func(c controller.Change) bool { return !slices.Contains(j.Spec.Owns, c.Path) })
	switch {
	case !isolated && landed != (j.Changes.Total > 0), isolated && !stoodIn && landed != j.Merged:
		w.violate("job %s: its file is there is %t, but its changes are %v and merged is %t", j.Spec.Key, landed, j.Changes, j.Merged)
	case j.Status == runner.Succeeded && len(j.Spec.Owns) > 0 && strays:
		w.violate("job %s succeeded, having changed what it does not own", j.Spec.Key)
	case mergedRivals > 1:
		w.violate("job %s was merged with a rival", j.Spec.Key)
	case j.Merged && j.Spec.OneOf != "" && !folderOf(j.TreeAfter).isFixed():
		w.violate("job %s won without passing the checks", j.Spec.Key)
	}
}

func (w *world) timeline() string {
	events, err := w.outsider().Events(context.Background(), "sim", 0)
	text := fmt.Sprintln(err)
	for _, e := range events {
		text += fmt.Sprintln(e.Sequence, e.Summary)
	}
	return text
}
