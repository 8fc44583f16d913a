//go:build unix

package steer

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestMain(m *testing.M) {
	cueline.Keeper()
	_ = os.Unsetenv(runner.DepthEnv) // The tests may themselves be a check of some run.
	m.Run()
}

func TestLoadShowsALostJobAndEndsNothing(t *testing.T) {
	is := is.New(t)
	pipe := filepath.Join(t.TempDir(), "pids")
	is.NoErr(syscall.Mkfifo(pipe, 0o600))
	runs := Runs{Options: cueline.Options{
		Browser: fake.NewBrowser(fake.Dispatch(envelope.JobSpec{Key: "long", Lane: "sh", Mode: envelope.Work, Task: "echo $PPID $$ >" + pipe + "; exec sleep 300"})),
		Home:    t.TempDir(), Workdir: t.TempDir(), RunID: "test", LeaveJobs: true,
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
			"sh": {Candidates: []routing.Candidate{{ID: "shell", Argv: []string{"sh"}, TaskInput: routing.TaskOnStdin}}},
		}},
	}}
	driving, leave := context.WithCancel(t.Context())
	var keeper, worker int
	go func() {
		defer leave()
		if pids, err := os.Open(pipe); err == nil {
			defer pids.Close()
			_, _ = fmt.Fscan(bufio.NewReader(pids), &keeper, &worker) // checked below
		}
	}()
	_, _ = cueline.Start(driving, "Work.", runs.Options) // it pauses
	leave()
	is.True(keeper > 1 && worker > 1)
	defer runs.Send(t.Context(), "test", cueline.Cancel{}) //nolint:errcheck // only to end the worker

	run, err := runs.Load(t.Context(), "test")
	is.NoErr(err)
	is.Equal(run.Jobs[0].Status, runner.Running)

	is.NoErr(syscall.Kill(keeper, syscall.SIGKILL))
	for run.Jobs[0].Status == runner.Running {
		run, err = runs.Load(t.Context(), "test")
		is.NoErr(err)
	}
	is.Equal(run.Jobs[0].Status, runner.Ambiguous)
	is.True(strings.HasSuffix(run.Changes.Unknown, notRecorded))
	is.NoErr(syscall.Kill(worker, 0))
}
