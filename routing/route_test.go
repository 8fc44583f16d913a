package routing_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func request(lane string, mode envelope.Mode, task string) routing.Request {
	return routing.Request{JobID: "job_1", Workspace: "/ws", Dir: "/ws/sub", Spec: envelope.JobSpec{Key: "k", Lane: lane, Mode: mode, Task: task}}
}

func installed(programs ...string) func(context.Context, runner.Job) error {
	return func(_ context.Context, job runner.Job) error {
		if !slices.Contains(programs, job.Argv[0]) {
			return errors.New(job.Argv[0] + " is not installed")
		}
		return nil
	}
}

// resolve routes an advise job to a lane's only candidate.
func resolve(task string, argv ...string) (runner.Job, error) {
	config := routing.Config{Lanes: map[string]routing.Lane{"a": {Candidates: []routing.Candidate{{ID: "x", Argv: argv}}}}}
	req := request("a", envelope.Advise, task)
	req.Spec.Runner = "x"
	return config.Resolve(req)
}

func TestChoose(t *testing.T) {
	config := routing.Default()
	config.Lanes["off"] = routing.Lane{Disabled: true, Candidates: []routing.Candidate{{ID: "read", Builtin: "read"}}}
	config.Lanes["mixed"] = routing.Lane{Candidates: []routing.Candidate{
		{ID: "old", Argv: []string{"plain", "{task}"}, Disabled: true},
		{ID: "writer", Argv: []string{"plain", "-w", "{task}"}, Modes: []envelope.Mode{envelope.Work}},
		{ID: "plain", Argv: []string{"plain", "{task}"}},
		{ID: "confined", Argv: []string{"plain", "--", "{task}"}, Confine: true},
	}}
	type job = envelope.JobSpec
	const advise, work = envelope.Advise, envelope.Work
	for name, c := range map[string]struct {
		req  routing.Request
		want string // an id or a code
		says string
	}{
		"first available":  {routing.Request{Spec: job{Lane: "default", Mode: advise}}, "claude-default", ""},
		"pinned":           {routing.Request{Spec: job{Lane: "default", Mode: work, Runner: "gemini-default"}}, "gemini-default", ""},
		"built in":         {routing.Request{Spec: job{Lane: "read", Mode: advise}, ReadOnly: true}, "read", ""},
		"by mode: advise":  {routing.Request{Spec: job{Lane: "mixed", Mode: advise}}, "plain", ""},
		"by mode: work":    {routing.Request{Spec: job{Lane: "mixed", Mode: work}}, "writer", ""},
		"read-only":        {routing.Request{Spec: job{Lane: "mixed", Mode: advise}, ReadOnly: true}, "confined", ""},
		"must be confined": {routing.Request{Spec: job{Lane: "mixed", Mode: work}, RequireConfinement: true}, "confined", ""},
		"excluded":         {routing.Request{Spec: job{Lane: "default", Mode: work}, Exclude: "claude-default"}, "gemini-default", ""},
		"excluded twin":    {routing.Request{Spec: job{Lane: "mixed", Mode: advise}, Exclude: "old"}, "confined", ""},
		"other built-in":   {routing.Request{Spec: job{Lane: "edit", Mode: work}, Exclude: "read"}, "edit", ""},

		"unknown lane":        {routing.Request{Spec: job{Lane: "x"}}, "ROUTE_LANE_UNKNOWN", `"claude", "codex", "default", "edit", "gemini", "live", "mixed", "read", "search"`},
		"disabled lane":       {routing.Request{Spec: job{Lane: "off"}}, "ROUTE_LANE_DISABLED", `"default"`},
		"none available":      {routing.Request{Spec: job{Lane: "codex", Mode: work}}, "ROUTE_NO_CANDIDATE", "codex is not installed"},
		"edit in advise":      {routing.Request{Spec: job{Lane: "edit", Mode: advise}}, "ROUTE_NO_CANDIDATE", `does not take mode "advise"`},
		"work in read-only":   {routing.Request{Spec: job{Lane: "edit", Mode: work}, ReadOnly: true}, "ROUTE_NO_CANDIDATE", "read-only run"},
		"every reason":        {routing.Request{Spec: job{Lane: "mixed", Mode: advise}, ReadOnly: true, Exclude: "confined"}, "ROUTE_NO_CANDIDATE", `"old" is disabled; "writer" does not take mode "advise"; "plain" is neither confined nor sandboxed, which this run requires; "confined" may not`},
		"pinned unknown":      {routing.Request{Spec: job{Lane: "codex", Runner: "sh"}}, "ROUTE_RUNNER_UNKNOWN", `"codex-default"`},
		"pinned disabled":     {routing.Request{Spec: job{Lane: "mixed", Mode: work, Runner: "old"}}, "ROUTE_RUNNER_DISABLED", "disabled"},
		"pinned unavailable":  {routing.Request{Spec: job{Lane: "default", Mode: work, Runner: "codex-default"}}, "ROUTE_RUNNER_UNAVAILABLE", "not installed"},
		"pinned forbidden":    {routing.Request{Spec: job{Lane: "mixed", Mode: advise, Runner: "plain"}, ReadOnly: true}, "ROUTE_RUNNER_FORBIDDEN", "neither confined"},
		"no fallback by task": {routing.Request{Spec: job{Lane: "mixed", Mode: advise, Task: "--help"}}, "ROUTE_TASK_UNSAFE", "begin it with a word"},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			chosen, err := config.Choose(t.Context(), c.req, installed("claude", "gemini", "plain"))
			if c.says != "" {
				refused(t, err, c.want, c.says)
				return
			}
			is.NoErr(err)
			is.Equal(chosen.ID, c.want)
		})
	}
}

func TestChooseTellsTheRunnerThatConfinementIsRequired(t *testing.T) {
	is := is.New(t)
	noLandlock := func(_ context.Context, job runner.Job) error {
		if job.Confine != nil && job.Confine.Required {
			return errors.New("no Landlock")
		}
		return nil
	}
	req := request("claude", envelope.Advise, "hi")
	_, err := routing.Default().Choose(t.Context(), req, noLandlock)
	is.NoErr(err)
	req.ReadOnly = true
	_, err = routing.Default().Choose(t.Context(), req, noLandlock)
	refused(t, err, "ROUTE_NO_CANDIDATE", "no Landlock")
}

func TestCancellationIsNoRefusal(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := routing.Default().Choose(ctx, request("default", envelope.Work, "hi"), func(ctx context.Context, _ runner.Job) error { return ctx.Err() })
	is.New(t).Equal(err, context.Canceled)
}

func TestResolve(t *testing.T) {
	is := is.New(t)
	req := request("default", envelope.Advise, "-v {mode}")
	_, err := sample().Resolve(req)
	refused(t, err, "ROUTE_RUNNER_UNKNOWN", "names no runner")

	req.Spec.Runner, req.Spec.TimeoutMS = "mine", 1500
	req.Withhold, req.RequireConfinement, req.Verbatim = []string{"AGENT_API_KEY", "OTHER_KEY"}, true, true
	job, err := sample().Resolve(req)
	is.NoErr(err)
	is.Equal(job, runner.Job{
		ID: "job_1", Key: "k", Lane: "default", Candidate: "mine", Task: "-v {mode}",
		Argv:      []string{"./bin/agent", "--rules", "{file:rules.txt}", "--read-only", "--", "-v {mode}"},
		Files:     []runner.File{{Arg: 2, Name: "rules.txt", Content: "Be brief.\n"}},
		Workspace: "/ws", Dir: "/ws/sub",
		Env: []string{"JOBS=2", "NO_COLOR=1"}, Withhold: []string{"OTHER_KEY"},
		Timeout: 1500 * time.Millisecond, Format: runner.Claude,
		Confine: &runner.WriteRules{Writable: []string{"~/.agent"}, Required: true},
	})

	req = request("tests", envelope.Work, "-\x00 as it is\r\n")
	req.Spec.Runner, req.Dir = "make", ""
	job, err = sample().Resolve(req)
	is.NoErr(err)
	is.Equal(job, runner.Job{
		ID: "job_1", Key: "k", Lane: "tests", Candidate: "make", Task: req.Spec.Task, Stdin: req.Spec.Task,
		Writes: true, Argv: []string{"make", "test"}, Workspace: "/ws", Dir: "/ws", Timeout: 10 * time.Minute,
	})

	req.ReadOnly = true
	_, err = sample().Resolve(req)
	refused(t, err, "ROUTE_RUNNER_FORBIDDEN", "read-only")
}

func TestPlaceholders(t *testing.T) {
	is := is.New(t)
	const task = "__init__.py *.o `id` \\ 🙂 {workdir} {task}"
	job, err := resolve(task, "p", "{job_id}:{lane}:{mode}:{sandbox}", "{workdir}", "{other}", "--task={task}", "{task}")
	is.NoErr(err)
	is.Equal(job.Argv, []string{"p", "job_1:a:advise:read-only", "/ws/sub", "{other}", "--task=" + task, task})

	job, err = resolve("{file:a}", "p", "{task}")
	is.NoErr(err)
	is.Equal(len(job.Files), 0)

	for _, program := range []string{"{task}", "{workdir}/run"} {
		_, err = resolve("sh", program, "{task}")
		refused(t, err, "ROUTE_RUNNER_UNAVAILABLE", "placeholder for its program")
	}
}

func TestTaskNeverBecomesAnOption(t *testing.T) {
	for _, c := range []struct{ args, task, says string }{
		{"{task}", "a -b", ""},
		{"-- {task}", "-b", ""},
		{"--prompt={task}", "-b", ""},
		{"{task}", strings.Repeat("a", 128<<10-1), ""},
		{"{task}", "-b", "not a dash"},
		{"-p {task}", "--b", "not a dash"},
		{"-- inner {task}", "-b", "not a dash"},
		{"{task} --", "-b", "not a dash"},
		{"{task}.txt", "-b", "not a dash"},
		{"{task} {task}", "--", "not a dash"},
		{"--{task}", "b", "as an option"},
		{"-- {task}", "a\x00b", "NUL"},
		{"-- x{task}", strings.Repeat("a", 128<<10+1), "3 bytes too long"},
	} {
		t.Run(c.args, func(t *testing.T) {
			_, err := resolve(c.task, strings.Fields("p "+c.args)...)
			if c.says == "" {
				is.New(t).NoErr(err)
			} else {
				refused(t, err, "ROUTE_TASK_UNSAFE", c.says)
			}
		})
	}
}

func TestAgentsAreBriefed(t *testing.T) {
	is := is.New(t)
	brief := func(mode envelope.Mode, owns ...string) string {
		req := request("codex", mode, "/logout")
		req.Spec.Runner, req.Spec.Owns = "codex-default", owns
		job, err := routing.Default().Resolve(req)
		is.NoErr(err)
		is.Equal(job.Task, "/logout")
		return job.Stdin
	}
	text := brief(envelope.Advise)
	is.True(!strings.HasPrefix(text, "/")) // it would be a slash command
	for _, part := range []string{"change no file", "\n/logout\n", "Conclusion", "Evidence", "Files and lines", "Checks run", "Risks", "Next step"} {
		is.True(strings.Contains(text, part))
	}
	is.True(strings.Contains(brief(envelope.Work), "may change files in the workspace"))
	is.True(strings.Contains(brief(envelope.Work, "a.go", "docs"), "- a.go\n- docs\n"))
}

func TestAnchored(t *testing.T) {
	is := is.New(t)
	dir, original := t.TempDir(), sample()
	anchored, want := original.Anchored(dir), sample()
	want.Lanes["default"].Candidates[1].Argv[0] = filepath.Join(dir, "bin", "agent")
	is.Equal(anchored, want)
	is.Equal(anchored.Anchored(t.TempDir()), want)

	mine, _ := anchored.Candidate("default", "mine")
	mine.Env["JOBS"], mine.ModeArgs[envelope.Advise][0], mine.Writable[0] = "", "", ""
	is.Equal(original, sample()) // the copy shares nothing
}

func TestBundledProgramsHaveOneID(t *testing.T) {
	is := is.New(t)
	config := routing.Default()
	for i, name := range []string{"codex", "claude", "gemini"} {
		is.Equal(config.Lanes[name].Candidates, config.Lanes["default"].Candidates[i:i+1])
		is.Equal(config.Lanes[name].Candidates[0].ID, name+"-default")
	}
}
