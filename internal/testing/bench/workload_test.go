package bench_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

var keeper = flag.Bool("keeper", false, "run jobs through the keeper")

func TestMain(m *testing.M) {
	if flag.Parse(); *keeper {
		cueline.Keeper()
	}
	_ = os.Unsetenv(runner.DepthEnv)
	os.Exit(m.Run())
}

// kibibyte is a task that differs from round to round.
func kibibyte(round int) string {
	return strings.Repeat(fmt.Sprintf("%063d\n", round), 16)
}

// A workload has an instant controller, real processes and the directory store.
type workload struct {
	cueline.Options
	promptBytes, syncs int
}

// newWorkload dispatches jobs(round) until that is empty, and then completes.
func newWorkload(tb testing.TB, jobs func(round int) []envelope.JobSpec, argv ...string) *workload {
	w := &workload{Options: cueline.Options{
		Home: tb.TempDir(), Workdir: tb.TempDir(), Policy: cueline.Policy{MaxRounds: 10_000, MaxConcurrent: 64},
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
			"lane": {Candidates: []routing.Candidate{{ID: "worker", Argv: argv, TaskInput: routing.TaskOnStdin}}},
		}},
	}}
	w.Browser = cueline.BrowserFunc(func(ctx context.Context, turn cueline.Turn) (string, error) {
		if specs := jobs(turn.Round); len(specs) > 0 {
			return fake.Dispatch(specs...)(ctx, turn)
		}
		return fake.Complete("Done.")(ctx, turn)
	})
	return w
}

// cats runs one cat of 1 KiB in each of so many rounds.
func cats(tb testing.TB, rounds int) *workload {
	return newWorkload(tb, func(round int) []envelope.JobSpec {
		if round > rounds {
			return nil
		}
		return []envelope.JobSpec{{Key: fmt.Sprint("job", round), Lane: "lane", Mode: envelope.Advise, Task: kibibyte(round)}}
	}, "cat")
}

// once runs so many jobs in one dispatch.
func once(tb testing.TB, count int, argv ...string) *workload {
	return newWorkload(tb, func(round int) (jobs []envelope.JobSpec) {
		for i := 0; round == 1 && i < count; i++ {
			jobs = append(jobs, envelope.JobSpec{Key: fmt.Sprint("job", i), Lane: "lane", Mode: envelope.Advise, Task: "go"})
		}
		return jobs
	}, argv...)
}

func (w *workload) run(ctx context.Context) (*cueline.State, error) {
	state, err := cueline.Start(ctx, "Run the workload.", w.Options)
	if err != nil {
		return nil, err
	}
	for _, job := range state.Jobs {
		if job.Status != runner.Succeeded {
			return nil, fmt.Errorf("job %s %s: %s", job.Spec.Key, job.Status, job.Error)
		}
	}
	return state, nil
}

// counted counts the directory store's appends, each of which is one sync.
type counted struct {
	*eventlog.Dir
	appends *int
}

func (c counted) Append(ctx context.Context, runID string, events []eventlog.Event) error {
	*c.appends++
	return c.Dir.Append(ctx, runID, events)
}

func (w *workload) count() {
	w.Store = counted{eventlog.NewDir(w.Home), &w.syncs}
	w.OnEvent = func(e cueline.Event) {
		if e.Type == "controller_turn_requested" {
			w.promptBytes += len(e.Text)
		}
	}
}

func (w *workload) diskBytes(is *is.I) (total int64) {
	is.NoErr(filepath.Walk(w.Home, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	}))
	return total
}

// floor does what no round can do without: two synced appends and one cat.
func floor(is *is.I, dir string, rounds int) {
	log, err := os.CreateTemp(dir, "floor")
	is.NoErr(err)
	defer log.Close()
	for round := range rounds {
		task := kibibyte(round)
		for range 2 {
			_, err = log.WriteString(task)
			is.NoErr(err)
			is.NoErr(log.Sync())
		}
		cat := exec.Command("cat")
		cat.Stdin = strings.NewReader(task)
		out, err := cat.Output()
		is.NoErr(err)
		is.Equal(len(out), len(task))
	}
}

// Sizes and counts do not depend on the machine, so they are held by a test.
func TestWhat120RoundsCost(t *testing.T) {
	is, w := is.New(t), cats(t, 120)
	w.count()
	_, err := w.run(t.Context())
	is.NoErr(err)
	t.Logf("%d syncs, %d prompt bytes, %d bytes on disk", w.syncs, w.promptBytes, w.diskBytes(is))
	is.True(240 < w.syncs && w.syncs <= 3*120)
	is.True(120*1024 < w.promptBytes && w.promptBytes <= 300_000)
	is.True(w.diskBytes(is) <= 1_500_000)
}
