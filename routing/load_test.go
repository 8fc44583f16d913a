package routing_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
	"golang.org/x/text/encoding/unicode"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

const samplePath = "testdata/routing.json"

func sample() *routing.Config {
	return &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
		"default": {Description: "An agent — for anything.", Candidates: []routing.Candidate{
			{ID: "old", Argv: []string{"old-agent", "{task}"}, Disabled: true},
			{
				ID:       "mine",
				Argv:     []string{"./bin/agent", "--rules", "{file:rules.txt}", "--", "{task}"},
				ModeArgs: map[envelope.Mode][]string{envelope.Advise: {"--read-only"}},
				Files:    map[string]string{"rules.txt": "Be brief.\n"},
				Env:      map[string]string{"NO_COLOR": "1", "JOBS": "2"}, PassEnv: []string{"AGENT_API_KEY"},
				MaxConcurrent: 2, Output: runner.Claude, Agent: true, Confine: true, Writable: []string{"~/.agent"},
			},
		}},
		"tests": {Candidates: []routing.Candidate{
			{ID: "make", Argv: []string{"make", "test"}, TaskInput: routing.TaskOnStdin, Modes: []envelope.Mode{envelope.Work}},
		}},
		"read": {Disabled: true, Candidates: []routing.Candidate{{ID: "read", Builtin: "read"}}},
	}}
}

// refused checks an error's code, and that its message holds each of the parts.
func refused(t *testing.T, err error, code string, parts ...string) {
	t.Helper()
	is := is.New(t)
	is.Helper()
	failure, ok := errors.AsType[*routing.Error](err)
	is.True(ok) // a routing error
	is.Equal(failure.Code, code)
	for _, part := range parts {
		if !strings.Contains(failure.Message, part) {
			t.Fatalf("%q is not in: %s", part, failure.Message)
		}
	}
}

func withCandidate(keys string) []byte {
	return []byte(`{"version": 1, "lanes": {"a": {"candidates": [{` + "\n" + keys + "}]}}}")
}

func TestLoadsAFileHoweverItWasSaved(t *testing.T) {
	is := is.New(t)
	clean, err := os.ReadFile(samplePath)
	is.NoErr(err)
	crlf := bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))
	files := [][]byte{clean, crlf, append([]byte("\uFEFF"), crlf...), bytes.Replace(clean, []byte(`"version": 1`), []byte(`"version": 1.0`), 1)}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(crlf)
		is.NoErr(err)
		files = append(files, wide)
	}
	for _, data := range files {
		path := filepath.Join(t.TempDir(), "routing.json")
		is.NoErr(os.WriteFile(path, data, 0o600))
		config, err := routing.Load(path)
		is.NoErr(err)
		is.Equal(config, sample())
	}
}

func TestRoundTrip(t *testing.T) {
	is := is.New(t)
	for _, config := range []*routing.Config{sample(), routing.Default()} {
		is.NoErr(config.Validate())
		data, err := json.Marshal(config)
		is.NoErr(err)
		var decoded routing.Config
		is.NoErr(json.Unmarshal(data, &decoded))
		is.Equal(&decoded, config)
		parsed, err := routing.Parse("recorded", data)
		is.NoErr(err)
		is.Equal(parsed, config)
	}
}

func TestFileOfCueLineForNodeLoads(t *testing.T) {
	is := is.New(t)
	config, err := routing.Parse("old.json", []byte(`{"$schema": "x", "version": 1, "name": "n", "//": 1, "//": 2, "lanes": {
		"check": {"enabled": true, "comment": {"a": [null]}, "_enabled": false, "candidates": [
			{"id": "forgot", "argv": ["a"], "notes": "", "model": "m", "config": {}, "label": "", "title": "", "priority": 1, "timeout_ms": 5},
			{"id": "both", "argv": ["b", "{task}"], "task_input": "stdin"},
			{"id": "fine", "argv": ["c", "{task}"], "task_input": "argv", "enabled": true}]}}}`))
	is.NoErr(err)
	req := request("check", envelope.Advise, "hi")
	chosen, err := config.Choose(t.Context(), req, installed("a", "b", "c"))
	is.NoErr(err)
	is.Equal(chosen.ID, "fine")
	for id, code := range map[string]string{"forgot": "ROUTE_TEMPLATE_TASK_MISSING", "both": "ROUTE_TEMPLATE_TASK_DUPLICATE"} {
		req.Spec.Runner = id
		_, err = config.Choose(t.Context(), req, installed("a", "b", "c"))
		refused(t, err, code, id, "{task}")
	}
}

func TestMistakesInTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "1:1: the file is empty",
		"[]":                           "1:1: expected an object, found a list",
		"```json\n{}\n```":             "1:1: this is Markdown",
		`{"version": 1.5}`:             `1:13: version: expected a whole number, found the number "1.5"`,
		"{}":                           "1:1: version: must be set to 1",
		`{"version": 2}`:               "1:13: version: is 2",
		`{"version": "1"}`:             "1:13: version: expected a whole number, found a string",
		`{"version": 1e9999999}`:       `1:13: version: expected a whole number, found the number "1e9999999"`,
		`{"version": 1}`:               "1:1: lanes: needs at least one lane",
		`{"version": 1, "lnaes": {}}`:  `1:16: unknown key "lnaes"; did you mean "lanes"?`,
		`{"version": 1, "version": 1}`: `1:16: the key "version" appears twice`,
		`{"version": 1`:                "1:14: the file ends too soon",
		`{"version": 1}}`:              "1:15: not valid JSON",
		"{\r\n\"é\": 1,}":              "2:8: JSON allows no comma before '}'",
		"{\n  // why\n}":               "2:3: JSON has no comments",
		`{“version”: 1}`:               "1:2: JSON takes only straight double quotes",
		"{\u00a0}":                     "1:2: not valid JSON: stray character U+00A0",
		`{"a": "C:\Users"}`:            "1:11: a backslash in a string must be doubled",
		"{\"a\": \"caf\xe9\"}":         "1:11: this is not UTF-8 text",
		"{\x00}\x00":                   "1:2: this is not UTF-8 text",

		`{"lanes": {"a": {"confine": true}}}`:         `1:18: lanes.a: "confine" has no effect here`,
		`{"version": 1, "lanes": {" ": {}}}`:          `1:31: lanes[" "]: a lane needs a name`,
		`{"version": 1, "lanes": {"a.b": {}}}`:        `1:33: lanes["a.b"].candidates: needs at least one candidate`,
		`{"version": 1, "lanes": {"a": {}, "a": {}}}`: `1:35: lanes: the key "a" appears twice`,
	} {
		t.Run(want, func(t *testing.T) {
			_, err := routing.Parse("r.json", []byte(text))
			refused(t, err, "ROUTING_CONFIG_INVALID", "r.json:"+want)
		})
	}
}

func TestMistakesInACandidate(t *testing.T) {
	const rest = `, "id": "x", "argv": ["p", "{task}"]`
	for keys, want := range map[string][2]string{
		`"argv": ["p"]`:                             {"1:47", ".id: a candidate needs an id"},
		`"id": "x"`:                                 {"1:47", ".argv: needs the program"},
		`"argv": "p {task}"`:                        {"2:9", ".argv: expected a list, found a string"},
		`"argv": ["p", ""], "id": "x"`:              {"2:15", ".argv[1]: cannot be empty"},
		`"argv": ["p", "{file:a}"], "id": "x"`:      {"2:15", `.argv[1]: "files" has no "a"`},
		`"args": ["p"], "id": "x"`:                  {"2:1", `: unknown key "args"; did you mean "argv"?`},
		`"taskInput": "stdin"` + rest:               {"2:1", `: unknown key "taskInput"; did you mean "task_input"?`},
		`"Enabled": false` + rest:                   {"2:1", `: unknown key "Enabled"; did you mean "enabled"?`},
		`"confined": true` + rest:                   {"2:1", `: unknown key "confined"; did you mean "confine"?`},
		`"disabled": true` + rest:                   {"2:1", `: unknown key "disabled"; did you mean "enabled", with the opposite value?`},
		`"enabled": null` + rest:                    {"2:12", ".enabled: expected true or false, found null"},
		`"task_input": "file"` + rest:               {"2:15", `.task_input: "file" is no way`},
		`"output": "xml"` + rest:                    {"2:11", `.output: "xml" is no format`},
		`"modes": ["write"]` + rest:                 {"2:11", `.modes[0]: "write" is no mode`},
		`"modes": []` + rest:                        {"2:10", `.modes: is empty`},
		`"mode_args": {"advice": []}` + rest:        {"2:25", ".mode_args.advice: is no mode"},
		`"max_concurrent": -1` + rest:               {"2:19", ".max_concurrent: cannot be negative"},
		`"builtin": "grep", "id": "x"`:              {"2:12", `.builtin: "grep" is not built in`},
		`"builtin": "read"` + rest:                  {"2:12", ".builtin: runs no program"},
		`"files": {"../a": ""}` + rest:              {"2:19", `.files["../a"]: a file's name`},
		`"env": {"A=B": ""}` + rest:                 {"2:16", `.env["A=B"]: is not a variable's name`},
		`"pass_env": ["A=B"]` + rest:                {"2:14", ".pass_env[0]: takes a variable's name alone"},
		`"writable": ["/a"]` + rest:                 {"2:13", `.writable: limits nothing without "confine"`},
		`"writable": ["a"], "confine": true` + rest: {"2:14", `.writable[0]: "a" must be absolute`},
	} {
		t.Run(want[1], func(t *testing.T) {
			_, err := routing.Parse("r.json", withCandidate(keys))
			refused(t, err, "ROUTING_CONFIG_INVALID", "r.json:"+want[0]+": lanes.a.candidates[0]"+want[1])
		})
	}
}

func TestSecretsAreRefusedAndNotRepeated(t *testing.T) {
	for _, env := range []string{`"MY_API_KEY": "hunter2"`, `"DATABASE_URL": "postgres://app:` + `hunter2@db.test"`} {
		_, err := routing.Parse("r.json", withCandidate(`"id": "x", "argv": ["p"], "env": {`+env+`}`))
		refused(t, err, "ROUTING_CONFIG_INVALID", `"pass_env"`)
		is.New(t).True(!strings.Contains(err.Error(), "hunter2"))
	}
}

func TestValidate(t *testing.T) {
	config := sample()
	config.Lanes["default"].Candidates[1].ID = "old"
	refused(t, config.Validate(), "ROUTING_CONFIG_INVALID", `lanes.default.candidates[1].id: "old" is already in this lane`)
}

func TestUnreadableAndOversizedFiles(t *testing.T) {
	is := is.New(t)
	path := filepath.Join(t.TempDir(), "routing.json")
	_, err := routing.Load(path)
	refused(t, err, "ROUTING_CONFIG_READ_FAILED", path)
	is.True(errors.Is(err, fs.ErrNotExist))

	is.NoErr(os.WriteFile(path, nil, 0o600))
	is.NoErr(os.Truncate(path, 64<<20))
	_, err = routing.Load(path)
	refused(t, err, "ROUTING_CONFIG_INVALID", path, "1 MiB")
}

// Whatever loads survives being recorded, and can be routed.
func FuzzParse(f *testing.F) {
	for _, config := range []*routing.Config{sample(), routing.Default()} {
		data, err := json.Marshal(config)
		is.New(f).NoErr(err)
		f.Add(data)
	}
	f.Add(withCandidate(`"id": "x", "argv": ["p", "-{task}"], "note": [{}], "env": {}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		is := is.New(t)
		config, err := routing.Parse("f.json", data)
		if err != nil {
			refused(t, err, "ROUTING_CONFIG_INVALID", "f.json:")
			return
		}
		recorded, err := json.Marshal(config)
		is.NoErr(err)
		var decoded routing.Config
		is.NoErr(json.Unmarshal(recorded, &decoded))
		is.NoErr(decoded.Validate())
		for name, lane := range config.Lanes {
			for _, candidate := range lane.Candidates {
				req := request(name, envelope.Advise, "task")
				req.Spec.Runner = candidate.ID
				job, err := config.Resolve(req)
				again, errAgain := decoded.Resolve(req)
				is.Equal(again, job)
				is.Equal(errAgain, err)
			}
		}
	})
}
