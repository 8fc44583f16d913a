package cueline_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// timed makes each job last as long as its task says, and fail if it says so.
func timed(g *rig) {
	g.opts.Runner = &fake.Runner{Func: func(ctx context.Context, job runner.Job) (runner.Outcome, error) {
		length, err := time.ParseDuration(job.Task)
		if err != nil {
			return runner.Outcome{Status: runner.Failed}, nil
		}
		select {
		case <-ctx.Done():
			return runner.Outcome{}, ctx.Err()
		case <-time.After(length):
			return runner.Outcome{}, nil
		}
	}}
}

// starts lists the second at which each job started.
func starts(state *cueline.State) string {
	var list []string
	for _, j := range state.Jobs {
		at := fmt.Sprint(j.StartedAt.Sub(state.CreatedAt).Seconds())
		if j.StartedAt.IsZero() {
			at = string(j.Status)
		}
		list = append(list, j.Spec.Key+"@"+at)
	}
	return strings.Join(list, " ")
}

func TestScheduling(t *testing.T) {
	a := func(key string) envelope.JobSpec { return advise(key, "1s") }
	w := func(key string) envelope.JobSpec { return work(key, "1s") }
	long := func(key string) envelope.JobSpec { return background(advise(key, "9s")) }
	for name, c := range map[string]struct {
		jobs           []envelope.JobSpec
		limit, perLane int
		want           string
	}{
		"four readers at once":   {jobs: []envelope.JobSpec{a("a"), a("b"), a("c"), a("d"), a("e")}, want: "a@0 b@0 c@0 d@0 e@1"},
		"a candidate's limit":    {jobs: []envelope.JobSpec{a("a"), a("b"), a("c")}, perLane: 2, want: "a@0 b@0 c@1"},
		"writers alone in order": {jobs: []envelope.JobSpec{a("a"), w("b"), w("c"), a("d"), a("e")}, want: "a@0 b@1 c@2 d@3 e@3"},
		"background holds none":  {jobs: []envelope.JobSpec{long("a"), long("b"), w("c")}, limit: 1, want: "a@0 b@9 c@0"},
		"a plan in any order":    {jobs: []envelope.JobSpec{after(a("sum"), "test"), after(a("test"), "edit"), w("edit")}, want: "edit@0 test@1 sum@2"},
		"a failure cancels on":   {jobs: []envelope.JobSpec{advise("a", "fail"), after(w("b"), "a"), after(a("c"), "b"), a("d")}, want: "a@0 b@cancelled c@cancelled d@0"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := faked(t, fake.Dispatch(c.jobs...), fake.Wait(), fake.Complete("Done."))
				timed(g)
				g.opts.Policy.MaxConcurrent, g.opts.Routing.Lanes["sh"].Candidates[0].MaxConcurrent = c.limit, c.perLane
				state := g.completes(g.start())
				g.Equal(starts(state), c.want)
				for _, j := range state.Jobs {
					g.Equal(strings.Contains(j.Error, "comes after"), j.Status == runner.Cancelled)
				}
			})
		})
	}
}

func TestWaitAndCompleteRespectBackgroundJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		optional := background(advise("optional", "9m"))
		optional.Required = new(false)
		g := faked(t,
			fake.Dispatch(background(advise("needed", "1m")), optional),
			fake.Complete("Too early."),
			fake.Command(envelope.Command{Action: envelope.Wait, WaitMS: new(5000)}),
			fake.Wait("needed"),
			fake.Complete("Done."))
		timed(g)
		state := g.completes(g.start())
		g.Equal(g.saw(2).Jobs[0].Status, "running")
		g.holds(g.saw(3).Notices[0], "the required job needed is still running")
		g.Equal(g.saw(4).Jobs[0].Status, "running")
		g.Equal(g.saw(5).Jobs[0].Status, "succeeded")
		g.Equal(g.job(state, "optional").Status, runner.Cancelled)
		g.Equal(state.Elapsed, time.Minute)
	})
}

func TestADispatchIsValidatedWhole(t *testing.T) {
	outside := t.TempDir()
	with := func(change func(*envelope.JobSpec)) envelope.JobSpec {
		job := work("bad", "x")
		change(&job)
		return job
	}
	for want, bad := range map[string]envelope.JobSpec{
		"ROUTE_LANE_UNKNOWN":        with(func(j *envelope.JobSpec) { j.Lane = "nowhere" }),
		"ROUTE_RUNNER_UNKNOWN":      with(func(j *envelope.JobSpec) { j.Runner = "/bin/sh" }),
		"job bad: workdir":          with(func(j *envelope.JobSpec) { j.Workdir = "link" }),
		"job bad: owns":             with(func(j *envelope.JobSpec) { j.Owns = []string{"../x"} }),
		"there is no such job":      after(work("bad", "x"), "ghost"),
		"cycle":                     after(work("bad", "x"), "bad"),
		"already names a different": advise("old", "another task"),
		"does not take mode":        with(func(j *envelope.JobSpec) { j.Lane = "read" }),
	} {
		t.Run(want, func(t *testing.T) {
			g := faked(t, fake.Dispatch(advise("old", "x")), fake.Dispatch(advise("good", "x"), bad), fake.Complete("Done."))
			g.NoErr(os.Symlink(outside, filepath.Join(g.opts.Workdir, "link")))
			g.Equal(len(g.completes(g.start()).Jobs), 1)
			g.holds(g.prompt(3), want)
		})
	}
}

func TestTheSameJobAgainIsSkipped(t *testing.T) {
	spelledOut := advise("a", "x")
	spelledOut.Required = new(true)
	g := faked(t, fake.Dispatch(advise("a", "x")), fake.Dispatch(spelledOut, advise("b", "y")), fake.Complete("Done."))
	g.completes(g.start())
	g.Equal(len(g.opts.Runner.(*fake.Runner).Jobs()), 2)
	g.holds(g.saw(3).Notices[0], "skipped")
}

func TestAFolderSwappedForALinkDoesNotRun(t *testing.T) {
	outside := t.TempDir()
	escape := work("escape", "touch escaped")
	escape.Workdir = "sub"
	g := onDisk(t, fake.Dispatch(work("swap", "ln -s "+outside+" sub"), escape), fake.Complete("Done."))
	g.holds(g.job(g.completes(g.start()), "escape").Error, "never started")
	entries, err := os.ReadDir(outside)
	g.NoErr(err)
	g.Equal(len(entries), 0)
}

func TestAReadOnlyRunRefusesWhatCouldWrite(t *testing.T) {
	read := envelope.JobSpec{Key: "c", Lane: "read", Mode: envelope.Advise, Task: "notes.txt"}
	g := onDisk(t, fake.Dispatch(work("a", "touch x")), fake.Dispatch(advise("b", "touch x")), fake.Dispatch(read), fake.Complete("Done."))
	g.opts.Policy.Work = cueline.WorkDeny
	g.write("notes.txt", "the notes")
	state := g.completes(g.start())
	g.Equal(len(state.Jobs), 1)
	g.holds(state.Jobs[0].Output, "the notes")
	g.holds(g.prompt(2), "WORK_DENIED")
	g.True(!strings.Contains(g.prompt(1), "### sh") && !strings.Contains(g.prompt(1), "### edit"))
	g.Equal(g.read("x"), "absent")
}

func TestOneWriterAcrossRuns(t *testing.T) {
	first := onDisk(t)
	done := make(chan *cueline.State)
	for i := range 4 {
		opts := first.opts
		opts.RunID = fmt.Sprint("run", i)
		// mkdir fails if another writer is between it and rmdir.
		task := fmt.Sprintf("mkdir busy && for i in $(seq 50); do echo $i >> file%d; /bin/true; done && rmdir busy", i)
		opts.Browser = fake.NewBrowser(fake.Dispatch(work("w", task)), fake.Complete("Done."))
		go func() {
			state, _ := cueline.Start(t.Context(), "Write.", opts)
			done <- state
		}()
	}
	for range 4 {
		job := first.job(<-done, "w")
		first.Equal(job.Status, runner.Succeeded)
		first.Equal(job.Changes.Total, 1) // and nobody else's
	}
}
