//go:build linux

package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline/runner"
)

func needLandlock(t testing.TB) {
	if err := runner.CanConfine(); err != nil {
		t.Skip(err)
	}
}

func confined(job runner.Job, writes bool, writable ...string) runner.Job {
	job.Writes, job.Confine = writes, &runner.WriteRules{Writable: writable, Required: true}
	return job
}

func TestConfinedWrites(t *testing.T) {
	needLandlock(t)
	bothWays(t, func(b bench) {
		user := b.t.TempDir()
		b.t.Setenv("HOME", user)
		b.NoErr(os.WriteFile(filepath.Join(user, "one-file"), nil, 0o600))
		for _, test := range []struct {
			script       string
			advise, work bool
		}{
			{`cat old >/dev/null && echo >/dev/stderr`, true, true},
			{`mkdir "$TMPDIR/d" && echo >"$(mktemp)"`, true, true},
			{`echo >~/.tool/state/new`, true, true},
			{`echo >~/one-file`, true, true},
			{`echo >new`, false, true},
			{`echo >>old`, false, true},
			{`rm old`, false, true},
			{`mkdir a b && ln old a/f && ln a/f b/f && mv a b/ && ln -s old link && mkfifo pipe`, false, true},
			{`echo >../beside`, false, false},
			{`echo >~/other`, false, false},
			{`ln -s ~ "$TMPDIR/out" && echo >"$TMPDIR/out/other"`, false, false},
			{`echo >"$1/jobs/forged.json"`, false, false},
			{`rm "$1"/jobs/*.claim`, false, false},
			{`mknod "$TMPDIR/null" c 1 3`, false, false},
		} {
			for _, mode := range []struct{ writes, allowed bool }{{false, test.advise}, {true, test.work}} {
				b.write("old", "text")
				out, err := b.Run(b.t.Context(), confined(b.sh(test.script, b.home), mode.writes, "~/.tool/state", "~/one-file"))
				b.NoErr(err)
				b.True(out.Confined)
				if (out.Status == runner.Succeeded) != mode.allowed {
					b.t.Errorf("%s, writes=%v: %s %s %s", test.script, mode.writes, out.Status, out.Error, out.Output)
				}
			}
		}
	})
}

func TestPrivateFolderIsRemoved(t *testing.T) {
	needLandlock(t)
	bothWays(t, func(b bench) {
		out := b.run(runner.Succeeded, confined(b.sh(`cd "$TMPDIR"; mkdir -p a/b; : >a/b/f; chmod 0 a/b a; printf %s "$TMPDIR"`), false))
		b.True(filepath.IsAbs(out.Output) && !exists(out.Output))
	})
}

func TestConfinementStaysWithTheJob(t *testing.T) {
	needLandlock(t)
	b := newBench(t, false)
	var group errgroup.Group
	for range 16 {
		group.Go(func() error {
			if _, err := b.Run(t.Context(), confined(b.job("true"), false)); err != nil {
				return err
			}
			return os.WriteFile(b.path("by-host"), nil, 0o600)
		})
	}
	b.NoErr(group.Wait())
	b.True(!b.run(runner.Succeeded, b.sh(`echo >by-job`)).Confined)
	b.Equal(procStatus(os.Getpid(), "NoNewPrivs"), procStatus(os.Getppid(), "NoNewPrivs"))
}

func TestWritablePathsThatAreRefused(t *testing.T) {
	needLandlock(t)
	b := newBench(t, false)
	b.NoErr(os.Mkdir(b.home, 0o700))
	link := filepath.Join(t.TempDir(), "link")
	b.NoErr(os.Symlink(b.home, link))
	for path, want := range map[string]string{
		b.home:                 "overlaps cueline's home",
		b.home + "/missing":    "overlaps cueline's home",
		filepath.Dir(b.home):   "overlaps cueline's home",
		link + "/also/missing": "overlaps cueline's home",
		b.dir + "/build":       "may only read",
		"relative":             "must be absolute",
	} {
		job := confined(b.job("true"), false, path)
		err := b.Available(t.Context(), job)
		b.True(err != nil && strings.Contains(err.Error(), want))
		b.True(strings.Contains(b.run(runner.Failed, job).Error, want))
	}
	b.True(!exists(b.home + "/missing"))

	job := confined(b.job("true"), true)
	job.Workspace = filepath.Dir(b.home)
	b.True(b.Available(t.Context(), job) != nil)
	t.Setenv("TMPDIR", link)
	b.True(b.Available(t.Context(), confined(b.job("true"), false)) != nil)
}

func TestAJobCannotRedirectAWritablePath(t *testing.T) {
	needLandlock(t)
	b := newBench(t, false)
	outside := t.TempDir()
	b.run(runner.Succeeded, confined(b.sh(`rm -rf cache; ln -s "$1" cache`, outside), true, b.path("cache")))
	alias := filepath.Join(t.TempDir(), "alias")
	b.NoErr(os.Symlink(b.dir, alias))
	for _, cache := range []string{b.path("cache"), alias + "/cache", b.path("cache/deeper")} {
		b.run(runner.Failed, confined(b.sh(`echo >"$1/f"`, cache), true, cache))
	}
	b.True(!exists(filepath.Join(outside, "f")))
}

func TestCheckKeepsAllButCuelinesHome(t *testing.T) {
	m := newMachine(t)
	for _, name := range []string{".ssh/id", ".netrc", "snap/other/file", ".cueline/plan/token", "snap/chromium/common/profile/Cookies"} {
		m.put(name, "text")
	}
	t.Setenv("ANYTHING", "kept")
	m.Equal(m.can(m.check(`cat ~/.ssh/id ~/.netrc ~/snap/other/file; ls / ~ >/dev/null; echo >~/.cache/new; echo "$ANYTHING"`)), "texttexttextkept\n")
	m.Equal(m.can(m.check(useSharedMemory)), "[1] [2]\n")
	m.can(m.check(python + ` -c 'import pty; pty.spawn("true")'`))
	m.can(m.check(dialPort, m.listen("")))
	m.can(m.check(dialSocket, m.listen(m.at("s"))))
	m.can(m.check(dialSocket, m.listen("@"+m.user)))

	for _, script := range []string{
		`cat ~/.cueline/plan/token`, `cat ~/snap/chromium/common/profile/Cookies`, `ln -s ~/.cueline link; cat link/plan/token`,
		`ln ~/.cueline/plan/token hard`, `cat /proc/$PPID/root/"$HOME"/.cueline/plan/token`, `echo >~/.ssh/new`,
	} {
		m.cannot(m.check(script))
	}
	if landlockVersion() >= 9 {
		m.cannot(m.check(dialSocket, m.listen(m.at(".cueline/browser.sock"))))
	}
	if landlockVersion() >= 6 {
		stranger := m.stranger()
		m.cannot(m.check(`kill $1`, fmt.Sprint(stranger)))
		m.True(alive(stranger))
		m.can(m.check(`sleep 300 & kill $!`))
		// The thread that started the job is in the job's reach, so it must end.
		job := m.check(`for task in /proc/$PPID/task/*; do while kill -0 "${task##*/}"; do sleep 0.01; done; done`)
		job.Timeout = 30 * time.Second
		m.can(job)
	}
}

func TestConfinementNamesWhatItDenied(t *testing.T) {
	m := newMachine(t)
	m.put("data/old", "")
	m.says(m.cannot(m.check(`echo >~/data/new`)), "`cueline continue RUN --allow-write '"+m.at("data")+"'`")
	m.says(m.cannot(m.check(`bwrap --dev-bind / / true 2>&1 | sed 's/^/ /'; false`)), "--unconfined-checks")
	m.Equal(m.cannot(m.check(`echo >x; ./x`)), "exit status 126")
	m.can(runner.CheckLimits{Writable: []string{"~/data"}}.Apply(m.bash(`echo >~/data/new`)))
}

func TestConfinedJobCannotWriteAWorkspaceInSharedMemory(t *testing.T) {
	m := newMachine(t)
	dir, err := os.MkdirTemp("/dev/shm", "cueline-test-")
	m.NoErr(err)
	defer os.RemoveAll(dir)
	m.dir = dir
	m.cannot(confined(m.bash(`echo >new`), false))
	m.cannot(m.advise(`echo >new`))
	m.can(m.work(`echo >new`))
	m.True(exists(m.path("new")))
}
