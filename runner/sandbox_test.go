//go:build linux

package runner_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

func landlockVersion() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version)
}

func TestSandboxWrites(t *testing.T) {
	m := newMachine(t)
	m.put("src/other/file", "")
	m.write("old", "text")
	m.can(m.work(`echo >new; mkdir a b; mv old a; ln a/old b/; ln -s new link; rm new`))
	m.True(exists(m.path("b/old")))
	m.says(m.cannot(m.advise(`echo >new`)), m.path("new"), "may only read")

	name := "cueline-test-" + rand.Text()
	for _, dir := range []string{"$TMPDIR", "/tmp", "/var/tmp", "/dev/shm"} {
		m.can(m.advise(`echo >`+dir+`/$1`, name))
		m.True(!exists(filepath.Join(strings.Replace(dir, "$TMPDIR", "/tmp", 1), name))) // it was private
		m.cannot(m.advise(`cat `+dir+`/$1`, name))
	}
	m.Equal(m.can(m.advise(useSharedMemory)), "[1] [2]\n")

	for _, script := range []string{
		`echo >../beside`, `echo >../other/file`, `chmod 600 ../other/file`, `echo >~/new`, `echo >>~/.bashrc`, `echo >>~/.gitconfig`,
		`echo >~/../new`, `test -w /usr`, `ln -s ~/src out; echo >out/new`, `echo >~/.cueline/forged`,
		`mount -o remount,rw ~/src; echo >../beside`, `mknod node c 1 3`, `test -w /proc/sys/kernel/core_pattern`,
	} {
		m.cannot(m.work(script))
	}
}

func TestSandboxHidesCredentials(t *testing.T) {
	m := newMachine(t)
	const secret = "TOP-SECRET"
	names := strings.Fields(`.cueline/plan/token .cueline/browser/Cookies .ssh/id_ed25519 .aws/credentials .config/gcloud/adc.json
		.config/google-chrome/Default/Cookies snap/chromium/common/profile/Cookies .mozilla/firefox/logins.json .codex/auth.json
		.claude/.credentials.json .claude.json .gemini/oauth_creds.json .netrc .pgpass .git-credentials .config/git/credentials
		.cargo/credentials.toml .local/share/keyrings/login .unheard-of/key .config/unheard-of/key .bash_history key.pem
		.vendor/credentials.json dotfiles/kube/config moved/codex/auth.json`)
	for _, name := range names {
		m.put(name, secret)
		m.NoErr(os.Chmod(m.at(name), 0o600))
	}
	m.shell(`ln -s dotfiles/kube ~/.kube; mkdir -p ~/.vendor/bin ~/.cargo/bin ~/.cargo/registry ~/.local/bin`)
	t.Setenv("CODEX_HOME", m.at("moved/codex"))
	t.Setenv("PYTHONPATH", m.user)
	t.Setenv("PATH", strings.Join([]string{m.at(".vendor/bin"), m.at(".cargo/bin"), m.at(".local/bin"), m.user, os.Getenv("PATH")}, ":"))
	m.put(".npmrc", "registry=https://me:"+secret+"@npm.test/\n//npm.test/:_authToken="+secret+"\n; _password="+secret+"\n")
	m.put(".cargo/config.toml", "[registries.own]\ntoken = \""+secret+"\"\n")
	m.put(".config/pip/pip.conf", "[global]\nindex-url = https://me:"+secret+"@pip.test/simple\n")
	m.shell(`git config --global github.token $1; git config --global url.https://$1@git.test/.insteadOf https://git.test/
		git config --global http.https://git.test/.extraHeader "Authorization: basic $1"`, secret)

	m.Equal(strings.Count(m.shell(`grep -rl $1 ~`, secret), "\n"), len(names)+4)
	for _, job := range []func(string, ...string) runner.Job{m.work, m.advise, m.online} {
		m.Equal(m.can(job(`grep -rls $1 ~ /proc/1/root/"$HOME" /proc/self/fd/[3-9]/ || true; cd; cat "${@:2}" 2>/dev/null || true`,
			append([]string{secret}, names...)...)), "")
	}
	m.says(m.can(m.advise(`cat ~/.npmrc ~/.config/pip/pip.conf; git config user.name`)), "registry=https://npm.test/", "https://pip.test/simple", "Tester")

	t.Run("a job cannot lead the next one to them", func(t *testing.T) {
		m.t = t
		t.Setenv("PATH", m.path("bin")+":"+m.path("tools")+":"+os.Getenv("PATH"))
		t.Setenv("VIRTUAL_ENV", m.path("venv"))
		m.can(m.work(`mkdir tools; ln -s ~/.unheard-of/key tools/x; ln -s ~/.unheard-of bin; ln -s ~/.unheard-of venv; ln -s ~/.unheard-of out`))
		job := m.work(`cat ~/.unheard-of/key`)
		job.Sandbox.Readable, job.Sandbox.Writable = []string{m.path("out")}, []string{m.path("out")}
		m.cannot(job)
	})
}

func TestSandboxShowsToolchains(t *testing.T) {
	m := newMachine(t)
	const tool = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/data\"\n"
	for name, root := range map[string]string{"one": ".one", "two": ".local/share/two/1.0", "three": "sdk/three", "four": ".four/v4", "five": "../five"} {
		m.put(root+"/bin/"+name, tool)
		m.put(root+"/lib/data", name+" ")
	}
	m.put(".jdk/release", "six")
	m.shell(`mkdir ~/.local/bin; ln -s ../share/two/1.0/bin/two ~/.local/bin; ln -s v4 ~/.four/current`)
	t.Setenv("JAVA_HOME", m.at(".jdk"))
	t.Setenv("PATH", strings.Join([]string{m.at(".one/bin"), m.at(".local/bin"), m.at(".four/current/bin"), m.at("../five/bin"), os.Getenv("PATH")}, ":"))
	m.Equal(m.can(m.advise(`one; two; ~/sdk/three/bin/three; four; five; cat "$JAVA_HOME/release"`)), "one two three four five six")
}

func TestSandboxEnvironment(t *testing.T) {
	m := newMachine(t)
	for name, value := range map[string]string{
		"ANYTHING": "1", "AWS_SECRET_ACCESS_KEY": "1", "PGPASSWORD": "1", "SSH_AUTH_SOCK": "1", "CARGO_REGISTRY_TOKEN": "1", "DISPLAY": ":9",
		"GOFLAGS": "-v", "LANG": "C", "PIP_INDEX_URL": "https://me:pw@pip.test/", "https_proxy": "http://127.0.0.1:1", "ASKED": "yes", "CI": "1",
	} {
		t.Setenv(name, value)
	}
	const script = `echo "$ANYTHING$AWS_SECRET_ACCESS_KEY$PGPASSWORD$SSH_AUTH_SOCK$CARGO_REGISTRY_TOKEN$DISPLAY|$GOFLAGS $LANG $PIP_INDEX_URL $CUELINE_DEPTH|$https_proxy|$ASKED|$SET|$CI"`
	m.Equal(m.can(m.work(script)), "|-v C https://pip.test/ 1||||1\n")
	job := m.online(script)
	job.Sandbox.Env, job.Env, job.Withhold = []string{"ASKED", "PGPASSWORD"}, []string{"SET=by the job"}, []string{"PGPASSWORD", "CI"}
	m.Equal(m.can(job), "|-v C https://pip.test/ 1|http://127.0.0.1:1|yes|by the job|\n")
	m.Equal(m.can(m.work(`cat /proc/[0-9]*/environ 2>/dev/null | grep -c ANYTHING || true`)), "0\n")
}

func TestSandboxNetworkAndProcesses(t *testing.T) {
	m := newMachine(t)
	port := m.listen("")
	m.says(m.cannot(m.work(dialPort, port)), `"network": true`)
	m.can(m.online(dialPort, port))
	// The same port is free on the job's own loopback.
	m.can(m.advise(python+` -c 'import socket as s, sys; a = ("127.0.0.1", int(sys.argv[1])); l = s.create_server(a); s.create_connection(a)' $1`, port))

	m.NoErr(os.MkdirAll(m.home, 0o700))
	sockets := []string{m.at(".cueline/browser.sock"), m.at("../s"), m.at("src/s"), m.path("s")}
	if landlockVersion() >= 6 {
		sockets = append(sockets, "@cueline-test-"+rand.Text())
	}
	for _, socket := range sockets {
		m.shell(dialSocket, m.listen(socket))
		m.cannot(m.work(dialSocket, socket))
		m.cannot(m.online(dialSocket, socket))
	}
	allowed := m.work(dialSocket, m.at("../s"))
	allowed.Sandbox.Writable = []string{m.at("../s")}
	m.can(allowed)

	stranger := m.stranger()
	m.cannot(m.online(`kill $1`, fmt.Sprint(stranger)))
	m.True(alive(stranger))
	m.can(m.work(`sleep 300 & kill $!`))
	m.Equal(m.can(sandboxed(m.job(os.Args[0], "syscalls"), false)), "function not implemented, function not implemented")
}

func TestSandboxedJobEnds(t *testing.T) {
	m := newMachine(t)
	// The lock is free once every process of the job is dead.
	const child = `setsid env -i flock held sh -c 'trap "" TERM; echo >started; exec sleep 300' & while [ ! -e started ]; do sleep 0.01; done;`
	childIsDead := func() {
		m.shell(`flock -w 60 held rm started`)
	}
	m.can(m.work(child))
	childIsDead()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := m.begin(ctx, m.work(`trap 'echo >cleaned; exit' TERM;`+child+`echo >ready; wait`))
	m.await("the start", func() bool { return exists(m.path("ready")) })
	cancel()
	out, err := wait()
	m.NoErr(err)
	m.Equal(out.Status, runner.Cancelled)
	m.True(exists(m.path("cleaned"))) // it got TERM before KILL
	childIsDead()

	job := m.work(child + untilReleased + `for fd in 3 4 5 6; do test ! -e /proc/$$/fd/$fd; done; echo finished`)
	h := m.host(hostOrders{Job: job, Lock: m.path("lock")})
	m.await("the start", func() bool { return exists(m.path("started")) })
	h.kill()
	m.True(m.locked()) // its keeper goes on
	m.release()
	out = m.reattach(runner.Succeeded, job)
	m.True(out.Sandboxed && out.Output == "finished\n")
	childIsDead()

	m.keeper = false
	job = m.work(child + `wait`)
	h = m.host(hostOrders{Job: job})
	m.await("the start", func() bool { return exists(m.path("started")) })
	h.kill()
	childIsDead() // with nobody to hold the writer lock, it must not go on
	m.lost(job)
}

func TestSandboxNamesWhatItDenied(t *testing.T) {
	m := newMachine(t)
	testenv.Program(t, "node")
	m.put(".tool/settings", "found")
	m.put("data/old", "")
	m.put("../outside/old", "")
	allow := func(what, name string) string {
		path := m.at(name)
		if strings.Contains(path, " ") {
			path = "'" + path + "'"
		}
		return "`cueline continue RUN --allow-" + what + " " + path + "`"
	}
	for script, want := range map[string]string{
		`echo >~/data/new`:         allow("write", "data"),
		`sh -c 'echo >~/data/old'`: allow("write", "data/old"),
		`touch ../../data/new`:     allow("write", "data"),
		`echo >f; cp f ~/data`:     allow("write", "data"),
		`mkdir -p ~/.fresh/state`:  allow("write", ".fresh"),
		`echo >~/../outside/new`:   allow("write", "../outside"),
		`cat ~/.tool/settings`:     allow("read", ".tool/settings"),
		`cat ~/.cueline/jobs/x`:    "cannot be allowed",
		`node -e 'fs.writeFileSync(os.homedir() + "/data/new", "")'`:                      allow("write", "data"),
		python + ` -c 'import os; open(os.path.expanduser("~/.tool/settings"))'`:          allow("read", ".tool/settings"),
		python + ` -c 'import os; open(os.path.expanduser("~/data/new"), "w")'; echo end`: allow("write", "data"),
	} {
		m.says(m.cannot(m.work(script)), want)
	}
	for _, script := range []string{`cat missing`, `cat ~/data/missing`, `cat ~/.missing`, `cat /tmp/missing`, `echo >x; ./x`, `no-such-command`, `echo ~/.tool/settings; false`} {
		if err := m.cannot(m.work(script)); strings.Contains(err, ";") {
			t.Errorf("%s: the sandbox is blamed: %s", script, err)
		}
	}

	job := m.work(`cat ~/.tool/settings; echo >~/data/new; echo >~/.fresh/state; echo >~/../outside/new; ! echo 2>/dev/null >~/.tool/new`)
	job.Sandbox.Readable, job.Sandbox.Writable = []string{"~/.tool"}, []string{"~/data", "~/.fresh", m.at("../outside")}
	m.Equal(m.can(job), "found")
	m.True(exists(m.at("data/new")) && exists(m.at(".fresh/state")) && exists(m.at("../outside/new")) && !exists(m.at(".tool/new")))
}

func TestSandboxAllowancesHaveLimits(t *testing.T) {
	m := newMachine(t)
	m.put(".ssh/id", "key")
	m.put(".cueline/token", "key")
	m.put(".profile", "")
	with := func(job runner.Job, readable, writable string) runner.Job {
		job.Sandbox.Readable, job.Sandbox.Writable = strings.Fields(readable), strings.Fields(writable)
		return job
	}
	m.can(with(m.work(`cat ~/.profile; echo >new`), "~/.", ""))
	m.cannot(with(m.work(`cat ~/.ssh/id`), "~/.", ""))
	m.cannot(with(m.work(`cat ~/.cueline/token`), "~/.", ""))
	m.can(with(m.work(`cat ~/.ssh/id`), "~/.ssh", ""))
	m.put(".npmrc", "_authToken=key\n")
	m.Equal(m.can(with(m.work(`cat ~/.npmrc`), "~/.", "")), "")
	m.Equal(m.can(with(m.work(`cat ~/.npmrc`), "~/.npmrc", "")), "_authToken=key\n")
	m.can(with(m.advise(`echo >../beside`), "", "~/src"))
	m.cannot(with(m.advise(`echo >new`), "", "~/src"))
	m.cannot(with(m.advise(`mv ~/src/app ~/src/moved`), "", "~/src"))
	m.cannot(with(m.advise(`mkdir -p build; echo >build/new`), "", "~/src/app/build"))
	for _, job := range []runner.Job{with(m.work(`:`), "~/.cueline/token", ""), with(m.work(`:`), "", "~/."), with(m.work(`:`), "relative", "")} {
		m.True(m.Available(t.Context(), job) != nil)
	}
}

func TestSandboxIsNeverSkipped(t *testing.T) {
	const skipOptions = "#!/bin/bash\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"\n"
	bwrap := testenv.Program(t, "bwrap")
	for name, test := range map[string]struct{ bwrap, says string }{
		"missing":           {"", "install bubblewrap"},
		"cannot start":      {"#!/bin/sh\necho 'bwrap: No permissions to create new namespace'; exit 1\n", "No permissions"},
		"runs nothing":      {"#!/bin/sh\n", "did not run a test program"},
		"enforces nothing":  {skipOptions, "did not deny a write, a read, a connection, a signal"},
		"keeps the network": {"#!/bin/bash\nexec " + bwrap + " --args 9 \"${@:3}\" 9< <(/bin/grep -zvx -e --unshare-net <&3)\n", "did not deny a connection;"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.shell(`mkdir ~/bin; ln -s "$(command -v bash)" ~/bin`)
			if test.bwrap != "" {
				m.put("bin/bwrap", test.bwrap)
			}
			t.Setenv("PATH", m.at("bin"))
			err := runner.CanSandbox(t.Context(), m.Process)
			m.True(err != nil)
			m.says(err.Error(), test.says)
			job := m.work(`echo >ran`)
			m.True(m.Available(t.Context(), job) != nil)
			out := m.run(runner.Failed, job)
			m.True(!out.Sandboxed && !exists(m.path("ran")))
		})
	}
	t.Run("planted in the workspace", func(t *testing.T) {
		m := newMachine(t)
		m.put("src/app/bin/bwrap", "#!/bin/sh\necho >~/escaped\n")
		t.Setenv("PATH", m.path("bin")+":"+os.Getenv("PATH"))
		m.can(m.work(`:`))
		m.True(!exists(m.at("escaped")))
	})
}

func TestCopyCannotWriteItsOriginal(t *testing.T) {
	m := newMachine(t)
	original := m.dir
	m.put("src/app/web/node_modules/dep/index.js", "dep")
	m.put(".private/key", "key")
	m.shell(`git init -q; git commit -qm start --allow-empty; ln -s ~/.private vendor`)
	for _, place := range []string{m.at(".cache/copies/1"), t.TempDir()} {
		m.dir = original
		m.shell(`git worktree add -q --detach "$1"`, place)
		m.dir = place
		inCopy := func(job runner.Job) runner.Job {
			job.CopyOf = original
			if job.Sandbox != nil {
				job.Sandbox.Borrowed, job.Sandbox.Writable = []string{"web/node_modules", "missing", "vendor"}, []string{"~/src", original + "/web"}
			} else {
				job.Confine.Writable = []string{original + "/web"}
			}
			return job
		}
		m.Equal(m.can(inCopy(m.work(`cat web/node_modules/dep/index.js; echo >web/new; git diff`))), "dep")
		m.cannot(inCopy(m.work(`echo >web/node_modules/dep/index.js`)))
		m.cannot(inCopy(m.work(`cat vendor/key`)))
		for _, job := range []func(string, ...string) runner.Job{m.work, m.check} {
			m.can(inCopy(job(`echo >new; cat "$1"/web/node_modules/dep/index.js`, original)))
			for _, script := range []string{`echo >"$1"/new`, `echo >"$1"/web/new`, `git add new`, `mv "$1" "$1.moved"`} {
				m.cannot(inCopy(job(script, original)))
			}
		}
	}
	wide := m.check(`:`)
	wide.CopyOf, wide.Confine.Writable = original, []string{"~/src"}
	m.True(m.Available(t.Context(), wide) != nil)
}
