//go:build linux

package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/runner"
)

func TestJobKeepsTheToolchainOfItsRun(t *testing.T) {
	bothWays(t, func(b bench) {
		b.write("tool", "#!/bin/sh\necho \"$GOFLAGS|$VIRTUAL_ENV|$PIP_INDEX_URL|$OTHER|${PATH%%:*}\"\n")
		recorded := runner.Toolchain([]string{
			"PATH=" + b.dir + ":/bin", "GOFLAGS=-then", "OTHER=then", "CARGO_REGISTRY_TOKEN=secret", "PIP_INDEX_URL=https://me:then@pip.test",
		})
		b.Equal(len(recorded), 2) // no secret, and nothing else
		for name, value := range map[string]string{"GOFLAGS": "-now", "VIRTUAL_ENV": "/now", "OTHER": "now", "PIP_INDEX_URL": "https://me:now@pip.test"} {
			b.t.Setenv(name, value)
		}
		job := b.job("tool")
		b.True(b.Available(b.t.Context(), job) != nil)
		job.Toolchain = recorded
		b.NoErr(b.Available(b.t.Context(), job))
		b.Equal(b.run(runner.Succeeded, job).Output, "-then||https://me:now@pip.test|now|"+b.dir+"\n")

		job = b.job("sh")
		job.Toolchain = []string{"PATH=" + b.dir + ":."}
		b.True(strings.Contains(b.run(runner.Failed, job).Error, "when the run started"))
	})
}

func TestArgumentsNeverReachCmd(t *testing.T) {
	b := newBench(t, false)
	b.write("node", "")
	b.write("agent.cmd", "@ECHO off\r\nSETLOCAL\r\n"+`"%_prog%"  "%dp0%\node_modules\@maker\agent\bin\agent.js" %*`+"\r\n")
	b.write("native.cmd", `"%dp0%\node_modules\native\bin\native.exe"   %*`+"\r\n")
	b.write("own.BAT", "other %1")

	program, script, err := runner.AvoidCmd(b.path("agent.cmd"), []string{"a & b"}, b.dir)
	b.NoErr(err)
	b.Equal([]string{program, script}, []string{b.path("node"), b.path("node_modules/@maker/agent/bin/agent.js")})
	program, script, err = runner.AvoidCmd(b.path("native.cmd"), []string{"%PATH%"}, b.dir)
	b.NoErr(err)
	b.Equal([]string{program, script}, []string{b.path("node_modules/native/bin/native.exe"), ""})

	for _, arg := range []string{"a&b", "%PATH%", `"`, "a|b", "!x!", "a\nb", ">f", "^"} {
		_, _, err = runner.AvoidCmd(b.path("own.BAT"), []string{"fine", arg}, b.dir)
		b.True(err != nil)
	}
	_, _, err = runner.AvoidCmd(b.path("own.BAT"), []string{`C:\My Files\a`}, b.dir)
	b.NoErr(err)
}

func TestImportingMakesNoKeeper(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program")
	}
	b := newBench(t, false)
	b.write("main.go", `package main; import _ "github.com/cueline-go/cueline/runner"; func main() { print("main") }`)
	if out, err := exec.Command("go", "build", "-o", b.path("plain"), b.path("main.go")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := &exec.Cmd{Path: b.path("plain"), Args: []string{"cueline-keeper", filepath.Join(os.TempDir(), "job")}}
	out, err := cmd.CombinedOutput()
	b.NoErr(err)
	b.Equal(string(out), "main")
}
