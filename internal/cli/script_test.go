//go:build unix

package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/cli"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

func TestMain(m *testing.M) {
	cueline.Keeper()
	testscript.Main(m, map[string]func(){
		"cueline":  func() { os.Exit(cli.Main(context.Background(), os.Args[1:])) },
		"scripted": scripted,
	})
}

// scripted is a controller. Its argument is a file with a command, less the
// identity, on each line: one for each round. It saves the prompt of round N
// beside that file, as prompt.N.
func scripted() {
	prompt, err := io.ReadAll(os.Stdin)
	script, scriptErr := os.ReadFile(os.Args[1])
	seen, promptErr := envelope.ReadObservation(string(prompt))
	if err := errors.Join(err, scriptErr, promptErr); err != nil {
		log.Fatal(err)
	}
	saved := filepath.Join(filepath.Dir(os.Args[1]), fmt.Sprint("prompt.", seen.Round))
	command := envelope.Command{Identity: seen.Identity}
	line := strings.Split(string(script), "\n")[seen.Round-1]
	if err := errors.Join(os.WriteFile(saved, prompt, 0o600), json.Unmarshal([]byte(line), &command)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(command.Envelope())
}

const routingFile = `{"version": 1, "lanes": {
	"sh": {"candidates": [{"id": "shell", "argv": ["sh"], "task_input": "stdin"}]},
	"edit": {"candidates": [{"id": "edit", "builtin": "edit"}]}}}`

// scratch prepares a folder for a user whose controller follows its file
// "script", and returns that user's environment.
func scratch(dir string) ([]string, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	return []string{
		"HOME=" + in("user"), "CUELINE_HOME=" + in("home"), "CUELINE_CONFIG=" + in("routing.json"),
		"CUELINE_CONTROLLER=command", "CUELINE_CONTROLLER_CMD=scripted " + in("script"),
		"GORACE=atexit_sleep_ms=0",
	}, errors.Join(os.MkdirAll(in("project"), 0o755), os.MkdirAll(in("user"), 0o755), os.WriteFile(in("routing.json"), []byte(routingFile), 0o644))
}

// TestScripts runs each script in $WORK/project.
func TestScripts(t *testing.T) {
	testenv.Program(t, "git")
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			vars, err := scratch(env.WorkDir)
			env.Vars = append(append(env.Vars, vars...), "ESC=\x1b")
			env.Cd = filepath.Join(env.WorkDir, "project")
			return err
		},
		Condition: func(name string) (bool, error) {
			if name != "sandbox" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			// Under CI the script runs anyway, and so fails.
			return os.Getenv("CI") != "" || runner.NewProcess(t.TempDir()).CanSandbox(t.Context()) == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": await, "gitinit": gitinit},
	})
}

// exits STATUS PROGRAM ARGS runs a program, which must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if ended, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(ended.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// await RUN SUMMARY waits for the event whose summary begins so.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for e, err := range cueline.Follow(context.Background(), args[0], 0, cueline.Options{Home: ts.Getenv("CUELINE_HOME")}) {
		ts.Check(err)
		if strings.HasPrefix(e.Summary, args[1]) {
			return
		}
	}
	ts.Fatalf("the run ended without %q", args[1])
}

// gitinit makes the current folder a repository, and commits what it holds.
func gitinit(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("sh", "-ec", `git config --global user.name test; git config --global user.email test@example.com
		git init -q -b main; git add -A; git commit -qm start --allow-empty`))
}
