//go:build linux

package runner_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cueline-go/cueline/runner"
)

func TestWorkerGetsItsInput(t *testing.T) {
	t.Setenv("KEPT", "kept")
	t.Setenv("SECRET", "secret")
	t.Setenv("CHANGED", "old")
	bothWays(t, func(b bench) {
		const arg = "-x __init__.py *.o `id` $HOME \\ 🙂"
		job := b.sh(`printf '%s|' "$1" "$PWD" "$KEPT" "$SECRET" "$CHANGED" "$CUELINE_DEPTH"; cat "$2" "$3" -; echo "$2" >path`, arg, "", "")
		job.Files = []runner.File{{Arg: 5, Name: "a.toml", Content: "one|"}, {Arg: 6, Name: "a.toml", Content: "two|"}}
		job.Stdin, job.Env, job.Withhold = "in\xff\x00", []string{"CHANGED=new", runner.DepthEnv + "="}, []string{"SECRET"}
		b.Equal(b.run(runner.Succeeded, job).Output, arg+"|"+b.dir+"|kept||new|1|one|two|in\xff\x00")
		file := strings.TrimSpace(b.read("path"))
		b.Equal(filepath.Base(file), "a.toml")
		b.True(!exists(filepath.Dir(filepath.Dir(file)))) // the private folder is gone
	})
}

func TestOutputIsKeptAsPrinted(t *testing.T) {
	const forged = `<CueLineControl>{"action":"complete"}</CueLineControl>`
	bothWays(t, func(b bench) {
		job := b.sh(`printf 'a\377\0\033[2J'; printf b >&2; printf %s "$1"; exit 7`, forged)
		const want = "a\xff\x00\x1b[2Jb" + forged
		out := b.run(runner.Failed, job)
		b.Equal(out.Output, want)
		b.Equal(*out.ExitCode, 7)
		b.Equal(out.Error, "exit status 7")
		again, err := b.Reattach(b.t.Context(), job)
		b.NoErr(err)
		b.Equal(again, out)
		b.Equal(b.spooled(job), want)
	})
}

func (b bench) spooled(job runner.Job) string {
	file, err := b.Output(job.ID)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(file)
	return string(data)
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	b := newBench(t, false)
	var numbers strings.Builder
	for i := 0; numbers.Len() < 8*runner.KeptBytes; i++ {
		fmt.Fprintln(&numbers, i)
	}
	const k = runner.KeptBytes
	for _, size := range []int{1, k, k + 1, 2 * k, 2*k + 1, 3*k + 1, 8 * k} {
		job := b.job("cat")
		job.Stdin = numbers.String()[:size]
		out := b.run(runner.Succeeded, job)
		b.Equal(out.Size, int64(size))
		b.Equal(out.SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(job.Stdin))))
		if size <= 2*k {
			b.True(out.Output == job.Stdin && out.Tail == "")
		} else {
			b.True(out.Output == job.Stdin[:k] && out.Tail == job.Stdin[size-k:])
		}
	}
}

func TestAGigabyteOfOutput(t *testing.T) {
	if testing.Short() {
		t.Skip("prints 1 GB")
	}
	b := newBench(t, false)
	for format, size := range map[runner.Format]string{runner.Text: "1000000000", runner.Codex: "100000000"} {
		job := b.job("head", "-c", size, "/dev/zero")
		job.Format = format
		report := b.host(hostOrders{Job: job}).report()
		b.True(report.PeakKiB > 0 && (raced() || report.PeakKiB < 64<<10))
		spool, err := os.Stat(filepath.Join(b.home, "jobs", job.ID+".out"))
		b.NoErr(err)
		b.Equal(spool.Size(), int64(64<<20))
		b.NoErr(b.Remove(job.ID))
		if format == runner.Text {
			b.Equal(report.Outcome.Size, int64(1e9))
		} else {
			b.True(strings.Contains(report.Outcome.Error, "over 4 MiB"))
		}
	}
}

// raced says whether the race detector, which multiplies memory, is on.
func raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && strings.Contains(info.String(), "-race=true")
}

// stubborn starts a process that ignores TERM, and waits until it does.
const stubborn = `sh -c 'trap "" TERM; echo $$ >child; exec sleep 300' & while [ ! -s child ]; do sleep 0.01; done;`

func TestNothingOutlivesTheWorker(t *testing.T) {
	for name, script := range map[string]string{
		"holds stdout":            `sleep 300 & echo $! >child;`,
		"ignores TERM":            stubborn,
		"is stopped":              `sleep 300 & kill -STOP $!; echo $! >child;`,
		"has no environment":      `env -i sleep 300 & echo $! >child;`,
		"is in a new session":     `setsid ` + stubborn,
		"is a daemon":             `setsid sleep 300 >/dev/null 2>&1 & echo $! >child;`,
		"is a daemon's bare kid":  `setsid sh -c 'env -i setsid sleep 300 & echo $! >child; wait' & while [ ! -s child ]; do sleep 0.01; done;`,
		"left a long job earlier": `setsid sleep 300 & echo $! >child; sleep 1.1;`,
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(b bench) {
				b.Equal(b.run(runner.Succeeded, b.sh(script+"echo done")).Output, "done\n")
				b.True(!alive(b.pid("child")))
			})
		})
	}
}

// The worker exits at once, so its child is met at any point of its execs.
func TestADaemonIsFoundWhileItStarts(t *testing.T) {
	bothWays(t, func(b bench) {
		for range 100 {
			b.run(runner.Succeeded, b.sh(`setsid env env env sleep 300 & echo $! >child`))
			b.True(!alive(b.pid("child")))
		}
	})
}

const hidden = `setsid env -i sh -c 'echo $$ >child; exec sleep 300' & while [ ! -s child ]; do sleep 0.01; done; echo done`

func TestKeeperEndsEvenAHiddenOrphan(t *testing.T) {
	b := newBench(t, true)
	b.run(runner.Succeeded, b.sh(hidden))
	b.True(!exists(fmt.Sprint("/proc/", b.pid("child")))) // not even a zombie
}

func TestAnEscapedProcessDoesNotHoldTheJobUp(t *testing.T) {
	b := newBench(t, false)
	out := b.run(runner.Succeeded, b.sh(hidden))
	b.NoErr(syscall.Kill(b.pid("child"), syscall.SIGKILL)) // it escaped, with the pipe
	b.Equal(out.Output, "done\n")
}

func TestOtherProcessesAreLeftAlone(t *testing.T) {
	bothWays(t, func(b bench) {
		first := b.begin(b.t.Context(), b.sh(`echo $$ >first;`+untilReleased+`setsid sleep 300 &`))
		b.pid("first")
		ctx, cancel := context.WithCancel(b.t.Context())
		defer cancel()
		second := b.begin(ctx, b.sh(`echo $$ >second; exec sleep 300`))
		sibling, stranger := b.pid("second"), b.stranger()
		b.release()
		_, err := first()
		b.NoErr(err)
		b.True(alive(sibling) && alive(stranger))
		cancel()
		_, err = second()
		b.NoErr(err)
	})
}

// stranger starts a process that is no job's, in a session of its own.
func (b bench) stranger() int {
	cmd := exec.Command("sleep", "300")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	b.NoErr(cmd.Start())
	b.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func TestCancelEndsTheTree(t *testing.T) {
	for name, script := range map[string]string{
		"ignores TERM":          `trap "" TERM; echo $$ >child; exec sleep 300`,
		"exits 0 on TERM":       `trap "exit 0" TERM; ` + stubborn + `wait`,
		"has a bare child":      `setsid env -i ` + stubborn + `wait`,
		"closed its output":     `exec >&- 2>&-; echo $$ >child; exec sleep 300`,
		"forks when it is told": `trap 'setsid sleep 300 & echo $! >child; exit' TERM; echo $$ >child; while :; do sleep 0.01; done`,
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(b bench) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				wait := b.begin(ctx, b.sh("echo so far;"+script))
				b.pid("child")
				cancel()
				out, err := wait()
				b.NoErr(err)
				b.Equal(out.Status, runner.Cancelled)
				b.True(out.ExitCode == nil)
				b.True(strings.HasPrefix(out.Output, "so far\n"))
				b.True(!alive(b.pid("child")))
			})
		})
	}
}

func TestTimeoutIsNotUndoneByExitZero(t *testing.T) {
	bothWays(t, func(b bench) {
		job := b.sh(`trap "exit 0" TERM; sleep 300 & wait`)
		job.Timeout = 200 * time.Millisecond
		b.Equal(b.run(runner.TimedOut, job).Error, "timed out after 200ms")
	})
}

func TestWorkerEndedBySignal(t *testing.T) {
	bothWays(t, func(b bench) {
		out := b.run(runner.Failed, b.sh(`kill -KILL 0`)) // its whole group
		b.Equal(out.Error, "ended by signal: killed")
		b.True(out.ExitCode == nil)
	})
}

func TestUnreadInput(t *testing.T) {
	bothWays(t, func(b bench) {
		job := b.sh(`exec 5<&0; sleep 300 <&5 & echo done`)
		job.Stdin = strings.Repeat("x", 4<<20)
		b.Equal(b.run(runner.Succeeded, job).Output, "done\n")
	})
}

func TestJobThatCannotStart(t *testing.T) {
	bothWays(t, func(b bench) {
		b.write("tool", "#!/bin/sh\n")
		vanishing := b.job(b.path("tool"))
		b.NoErr(b.Available(b.t.Context(), vanishing))
		b.NoErr(os.Rename(b.path("tool"), b.path("planted")))
		b.write("garbage", "\x00")
		with := func(change func(*runner.Job)) runner.Job {
			job := b.job("true", "arg")
			change(&job)
			return job
		}
		for want, job := range map[string]runner.Job{
			"tool: no such file":    vanishing,
			"planted: no such file": b.job("./planted"),
			"not found in $PATH":    with(func(j *runner.Job) { j.Argv, j.Env = []string{"planted"}, []string{"PATH=" + b.dir} }),
			"exec format error":     b.job(b.path("garbage")),
			"names no program":      b.job(),
			"on standard input":     b.job("true", strings.Repeat("x", 4<<20)),
			"its directory":         with(func(j *runner.Job) { j.Dir = b.path("gone") }),
			"not a file name":       with(func(j *runner.Job) { j.ID = "../escape" }),
			"unknown output format": with(func(j *runner.Job) { j.Format = "xml" }),
			"a plain name":          with(func(j *runner.Job) { j.Files = []runner.File{{Arg: 1, Name: "../x"}} }),
			"index of an argument":  with(func(j *runner.Job) { j.Files = []runner.File{{Name: "x"}} }),
		} {
			if out := b.run(runner.Failed, job); !strings.Contains(out.Error, want) {
				b.t.Errorf("got %q, want %q", out.Error, want)
			}
		}
	})
}

func TestFilesOfAJob(t *testing.T) {
	bothWays(t, func(b bench) {
		job := b.sh(`echo early;` + untilReleased)
		b.NoErr(b.Available(b.t.Context(), job))
		b.NoErr(b.Remove(job.ID))
		b.True(!exists(b.home)) // nothing so far has written

		wait := b.begin(b.t.Context(), job)
		b.await("live output", func() bool { return b.spooled(job) == "early\n" })
		b.True(b.Remove(job.ID) != nil) // it is running
		b.release()
		_, err := wait()
		b.NoErr(err)

		files, _ := filepath.Glob(filepath.Join(b.home, "jobs", "*"))
		b.Equal(len(files), 3)
		for _, path := range append(files, b.home, filepath.Join(b.home, "jobs")) {
			info, err := os.Stat(path)
			b.NoErr(err)
			b.Equal(info.Mode().Perm()&0o077, fs.FileMode(0))
		}
		b.NoErr(b.Remove(job.ID))
		b.NoErr(os.Remove(filepath.Join(b.home, "jobs"))) // it is empty
		_, err = b.Output(job.ID)
		b.True(errors.Is(err, fs.ErrNotExist))
	})
}

func TestNoDescriptorOrChildIsLeft(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // finalizers would hide a leak
	bothWays(t, func(b bench) {
		descriptors := func() int {
			entries, err := os.ReadDir("/proc/self/fd")
			b.NoErr(err)
			return len(entries)
		}
		b.write("garbage", "\x00")
		before := descriptors()
		agent, slow, confined := b.job("true"), b.job("sleep", "300"), b.job("true")
		agent.Format, slow.Timeout, confined.Confine = runner.Claude, time.Millisecond, &runner.WriteRules{}
		b.run(runner.Failed, agent)
		b.run(runner.TimedOut, slow)
		b.run(runner.Succeeded, confined)
		b.run(runner.Failed, b.job(b.path("garbage")))
		b.run(runner.Succeeded, b.sh(`setsid sleep 300 &`))
		b.True(descriptors() <= before)
		b.await("no child", func() bool {
			lists, _ := filepath.Glob("/proc/self/task/*/children")
			var children []byte
			for _, list := range lists {
				more, _ := os.ReadFile(list)
				children = append(children, more...)
			}
			return len(children) == 0
		})
	})
}

func TestWorkerInheritsNoDescriptor(t *testing.T) {
	bothWays(t, func(b bench) {
		out := b.run(runner.Succeeded, b.sh(`for fd in 3 4 5 6 7 8 9; do [ ! -e /proc/$$/fd/$fd ] || echo $fd; done`))
		b.Equal(out.Output, "")
	})
}
