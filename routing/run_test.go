package routing_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestRunLane(t *testing.T) {
	is := is.New(t)
	bundled := routing.Default()
	config := bundled.WithRunLane()
	is.NoErr(config.Validate())
	is.Equal(bundled, routing.Default())
	_, has := bundled.Lanes["run"]
	is.True(!has) // no shell unasked

	script := "-x {workdir} {task}\x00" + strings.Repeat("#", 200<<10)
	req := request("run", envelope.Work, script)
	req.Spec.Runner, req.RequireConfinement = "run", true
	req.Network, req.AllowRead, req.AllowWrite, req.AllowEnv = true, []string{"/r"}, []string{"/w"}, []string{"E"}
	req.Toolchain, req.CopyOf, req.Borrowed = []string{"PATH=/p"}, "/real", []string{"node_modules"}
	job, err := config.Resolve(req)
	is.NoErr(err)
	is.Equal(job.Argv, []string{"bash", "{task}"})
	is.Equal(job.Files, []runner.File{{Arg: 1, Name: "script", Content: script}})
	is.Equal(job.Sandbox, &runner.Sandbox{Network: true, Readable: []string{"/r"}, Writable: []string{"/w"}, Env: []string{"E"}, Borrowed: []string{"node_modules"}})
	is.True(job.Confine == nil && job.Stdin == "" && job.CopyOf == "/real" && job.Toolchain[0] == "PATH=/p")

	req.WithoutSandbox = true
	job, err = config.Resolve(req)
	is.NoErr(err)
	is.True(job.Sandbox == nil)
	is.Equal(job.Confine, &runner.WriteRules{Writable: []string{"/w"}, Caches: runner.ProjectCaches, Required: true})

	own := &routing.Config{Version: 1, Lanes: map[string]routing.Lane{"run": {Disabled: true}}}
	is.Equal(own.WithRunLane(), own)
}

func TestScriptNeedsOneArgument(t *testing.T) {
	for argv, code := range map[string]string{
		`"sh"`: "ROUTE_TEMPLATE_TASK_MISSING", `"sh", "--file={task}"`: "ROUTE_TEMPLATE_TASK_DUPLICATE", `"sh", "{task}", "{task}"`: "ROUTE_TEMPLATE_TASK_DUPLICATE",
	} {
		config, err := routing.Parse("r.json", withCandidate(`"id": "x", "task_input": "script", "argv": [`+argv+`]`))
		is.New(t).NoErr(err)
		_, err = config.Choose(t.Context(), request("a", envelope.Work, "hi"), installed("sh"))
		refused(t, err, code, "{task}")
	}
}

func TestFileCanExtendTheBundledLanes(t *testing.T) {
	is := is.New(t)
	parse := func(keys string) *routing.Config {
		config, err := routing.Parse("r.json", []byte(`{"version": 1, `+keys+`}`))
		is.NoErr(err)
		return config
	}
	is.Equal(parse(`"extends_bundled": true`), routing.Default())
	is.Equal(parse(`"extends_bundled": true, "run_lane": true`), routing.Default().WithRunLane())
	is.Equal(len(parse(`"run_lane": true`).Lanes), 1)

	const lanes = `"lanes": {"codex": {"candidates": [{"id": "mine", "argv": ["x", "{task}"]}]}}`
	is.Equal(len(parse(lanes).Lanes), 1)
	want := routing.Default()
	want.Lanes["codex"] = parse(lanes).Lanes["codex"]
	is.Equal(parse(`"extends_bundled": true, `+lanes), want)

	want = routing.Default()
	gemini := want.Lanes["gemini"]
	gemini.Disabled = true
	want.Lanes["gemini"] = gemini
	is.Equal(parse(`"extends_bundled": true, "lanes": {"gemini": {"enabled": false}}`), want)
}

func TestLikelyMistakesAreWarnedOf(t *testing.T) {
	for keys, want := range map[string]string{
		`"confinement": true, "argv": ["p"]`:                   `r.json:2:1: lanes.a.candidates[0]: the key "confinement" is ignored; to limit a candidate's writes, give it "confine": true`,
		`"read_only": true, "argv": ["p"]`:                     `"modes": ["advise"]`,
		`"allowNetwork": false, "argv": ["p"]`:                 `"use_sandbox"`,
		`"argv": ["p", "--in={workDir}"]`:                      `r.json:2:15: lanes.a.candidates[0].argv[1]: "{workDir}" is passed on as it is; did you mean {workdir}?`,
		`"argv": ["p"], "mode_args": {"work": ["{job-id}"]}`:   `did you mean {job_id}?`,
		`"argv": ["p", "{cwd}"]`:                               `did you mean {workdir}?`,
		`"argv": ["p", "${WORKDIR} {} {print} {name} {task}"]`: "",
		`"_read_only": 1, "comment": "", "argv": ["p"]`:        "",
	} {
		is := is.New(t)
		config, err := routing.Parse("r.json", withCandidate(keys+`, "id": "x"`))
		is.NoErr(err)
		if got := strings.Join(config.Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

// The file's first line is a routing as release 1.0 recorded it, and the others
// are the jobs that it resolved.
func TestRoutingOfRelease1ResolvesAsBefore(t *testing.T) {
	is := is.New(t)
	data, err := os.ReadFile("testdata/release-1.0.jsonl")
	is.NoErr(err)
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	is.Equal(len(lines), 10)
	config, err := routing.Parse("recorded", []byte(lines[0]))
	is.NoErr(err)
	recorded, err := json.Marshal(config)
	is.NoErr(err)
	is.Equal(string(recorded), lines[0])
	for _, line := range lines[1:] {
		var old runner.Job
		is.NoErr(json.Unmarshal([]byte(line), &old))
		req := request(old.Lane, map[bool]envelope.Mode{false: envelope.Advise, true: envelope.Work}[old.Writes], old.Task)
		req.Spec.Runner, req.Verbatim, req.Withhold = old.Candidate, true, []string{"CODEX_API_KEY"}
		job, err := config.Resolve(req)
		is.NoErr(err)
		is.Equal(job, old)
	}
}
