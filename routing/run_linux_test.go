package routing_test

import (
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestRunLaneRunsAScript(t *testing.T) {
	is := is.New(t)
	testenv.Program(t, "bwrap")
	t.Setenv("HOME", t.TempDir())
	config, process := routing.Default().WithRunLane(), runner.NewProcess(t.TempDir())
	// A command that reads its input must not swallow the rest of the script.
	req := routing.Request{JobID: "job_1", Workspace: t.TempDir(), Spec: envelope.JobSpec{Lane: "run", Mode: envelope.Work, Task: "cat\nwords=(a b)\necho ${words[1]} | tee made\n"}}
	candidate, err := config.Choose(t.Context(), req, process.Available)
	is.NoErr(err)
	req.Spec.Runner = candidate.ID
	job, err := config.Resolve(req)
	is.NoErr(err)
	out, err := process.Run(t.Context(), job)
	is.NoErr(err)
	is.True(out.Status == runner.Succeeded && out.Sandboxed)
	is.Equal(contents(t, req.Workspace), map[string]string{"made": "b\n"})
}
