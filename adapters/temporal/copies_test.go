//go:build linux

package temporal_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/temporal"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

func contestWithAKilledWorker(f fleet) {
	p := f.project()
	p.opts.MaxJobs = 1
	p.check("grep", "-q", "42", "answer")
	machines := []machine{p.machine(), p.machine()}
	wait := p.begin(p.options(temporal.Options{LostAfter: 15 * time.Second},
		rival("first", "echo 42 >answer; touch first; "+waits),
		rival("second", "echo 42 >answer; touch second; pwd; echo $$ >$MEET/second; until [ -e $MEET/killed ] || [ ! -d $MEET ]; do sleep 0.02; done")))
	p.pid("second")
	if machines[0].Process.Pid != p.pid("worker") {
		machines[0], machines[1] = machines[1], machines[0]
	}
	kill(machines[0].Cmd)
	p.sh(p.dir, "touch killed")

	state := wait(cueline.Complete)
	p.Equal(p.sh(p.run.Workdir, "cat answer; ls"), "42\nanswer\nsecond\n")
	lost, winner := p.jobOf(state, "first"), p.jobOf(state, "second")
	p.holds(lost.Error, "its worker stopped answering")
	p.holds(lost.Changes.Unknown, "did not come back")
	p.True(winner.Merged && strings.HasPrefix(winner.Output, machines[1].temp))
	p.Equal(trials(state, "second")[0].Status, runner.Succeeded)
	p.Equal(p.read("starts"), ".\n")

	p.True(machines[1].isClean() && !machines[0].isClean())
	p.restart(machines[0])
	await(p.t, "the lost job's end", func() bool { return machines[0].isClean() && !alive(p.pid("program")) })
}

func runIsContinuedMidJob(f fleet) {
	p := f.project()
	p.check("grep", "-q", "42", "answer")
	p.machine()
	p.run.Jobs = []envelope.JobSpec{rival("only", waits+"; echo 42 >answer")}
	driver := p.start("run", orders{Run: p.run})
	p.pid("worker")
	kill(driver)
	p.True(p.refs() != "")
	p.release()

	state, err := cueline.Continue(p.t.Context(), "test", p.run.options(p.driver(temporal.Options{}), p.opts.Routing))
	p.NoErr(err)
	p.ended(state, cueline.Complete)
	p.Equal(p.answer()+p.read("starts"), "42\n.\n")
}

func runIsCancelledAfterACrash(f fleet) {
	p := f.project()
	m := p.machine()
	p.run.Jobs = []envelope.JobSpec{isolated("only", "echo 42 >answer; "+waits)}
	driver := p.start("run", orders{Run: p.run})
	program := p.pid("program")
	kill(driver)

	state, err := cueline.Signal(p.t.Context(), "test", cueline.Cancel{}, p.run.options(p.driver(temporal.Options{}), p.opts.Routing))
	p.NoErr(err)
	p.ended(state, cueline.Cancelled)
	p.True(!alive(program) && m.isClean() && p.answer() == "41\n")
}

func filesTravelByteForByte(f fleet) {
	p := f.project()
	p.run.Policy.Protect = []string{".env"}
	p.sh(p.run.Workdir, `printf '*.txt text eol=crlf ident\n*.bin filter=lfs\n*.ps1 working-tree-encoding=UTF-16\n' >.gitattributes
		printf 'a\nb\r\n$Id$\n' >in.txt; printf '\0\377' >in.bin; printf 'x\n' >in.ps1; printf 'a\nb\n' >"$(printf 'odd \377"name')"
		mkdir -p folder built node_modules; echo old >folder/old; echo tracked >built/tracked; git add -f built/tracked; ln -s answer link
		echo private >.env; echo private >node_modules/dep; echo private >notes.mine; echo private >built/out`)
	p.opts.Dependencies = p.t.TempDir()
	p.sh(p.opts.Dependencies, "mkdir node_modules; echo provided >node_modules/dep")
	m := p.machine()
	before := p.sh(p.run.Workdir, "cksum in.* odd*; git for-each-ref")

	state := p.finish(cueline.Complete, isolated("job", `set -e; cksum in.* odd*; ls -A . built | tr '\n' ' '; cat node_modules/dep; git log --oneline | wc -l; git remote
		for kind in txt bin ps1; do cp in.$kind out.$kind; done; chmod +x out.bin; rm -r folder link; ln -s /nowhere folder; mkdir link; echo new >link/new
		echo changed >built/tracked; echo private | tee .env built/new own.mine node_modules/dep >/dev/null`))
	job := p.jobOf(state, "job")
	sums, _, _ := strings.Cut(strings.ToValidUTF8(before, "\uFFFD"), "name\n")
	p.holds(job.Output, sums, ".git .gitattributes .gitignore answer built folder in.bin in.ps1 in.txt link node_modules odd", "built: tracked provided\n1\n")
	p.Equal(p.sh(p.run.Workdir, "cksum in.* odd*; git for-each-ref"), before)
	p.Equal(p.sh(p.run.Workdir, "for kind in txt bin ps1; do cmp in.$kind out.$kind; done; test -x out.bin; readlink folder; cat link/new built/tracked; ls built *.mine"),
		"/nowhere\nnew\nchanged\nnotes.mine\n\nbuilt:\nout\ntracked\n")
	p.Equal(job.Changes.Notes, []string{
		"not sent to the worker, being ignored: .env, node_modules, notes.mine, built/out",
		"the worker's own node_modules was copied in",
		"left on the worker, being ignored: .env, own.mine, built/new",
	})
	// The remote still has the objects: two commits, and nothing that is ignored.
	p.Equal(p.sh(p.bare, "git cat-file --batch-all-objects --batch-check | grep -c commit; ! git cat-file --batch-all-objects --batch | grep -a private"), "2\n")
	p.Equal(p.sh(p.opts.Dependencies, "cat node_modules/dep"), "provided\n")
	p.True(m.isClean())
}

func laterCheckGetsTheBuild(f fleet) {
	p := f.project()
	p.sh(p.run.Workdir, `printf '#!/bin/sh\nmkdir -p built; cp answer built/answer' >build.sh; chmod +x build.sh`)
	p.check("./build.sh")
	p.check("sh", "-c", "cat built/answer >report")
	p.check("grep", "42", "report", "built/answer")
	p.machine()
	p.machine()
	state := p.finish(cueline.Complete, rival("wrong", "echo 43 >answer"), rival("right", "echo 42 >answer"))
	p.Equal(p.jobOf(state, "wrong").NotMerged, "it did not pass the checks")
	last := trials(state, "right")[2]
	p.Equal(last.Output, "report:42\nbuilt/answer:42\n")
	p.Equal(last.Changes.Notes[0], "ran again first, for the ignored files that it writes: check0")
}

func sandboxedContest(f fleet) {
	f.needSandbox()
	p := f.project()
	p.opts.Routing, p.opts.Dependencies, p.run.Policy.SandboxChecks = p.opts.Routing.WithRunLane(), p.t.TempDir(), true
	p.sh(p.opts.Dependencies, "mkdir node_modules; echo 42 >node_modules/dep")
	p.check("grep", "-q", "42", "answer")
	p.machine()
	job := rival("script", "set -e; cp node_modules/dep answer; touch node_modules/planted "+p.dir+"/escaped || true")
	job.Lane = "run"
	state := p.finish(cueline.Complete, job)
	p.Equal(p.jobOf(state, "script").Changes.Notes, []string{"the worker's own node_modules was mounted read-only"})
	p.Equal(p.jobOf(state, "script").Confinement, controller.Sandboxed)
	p.Equal(trials(state, "script")[0].Confinement, controller.Sandboxed)
	p.Equal(p.sh(p.dir, "ls -A; ls "+p.opts.Dependencies+"/node_modules"), "dep\n")
}

func cancelledJobSendsItsWork(f fleet) {
	p := f.project()
	m := p.machine()
	opts := p.options(temporal.Options{}, isolated("job", "echo half >answer; "+waits))
	wait := p.begin(opts)
	program := p.pid("program")
	_, err := cueline.Signal(p.t.Context(), "test", cueline.Cancel{Job: "job"}, opts)
	p.NoErr(err)
	job := p.jobOf(wait(cueline.Blocked), "job")
	p.True(job.Status == runner.Cancelled && !alive(program) && m.isClean())
	p.Equal(job.Changes.Files[0].Path+" "+p.answer(), "answer 41\n")
}

func workerRefusesWhatIsNotItsOwn(f fleet) {
	p := f.project()
	p.check("sh", "-c", "true")
	p.machine()

	// From here on the driver knows more than the worker.
	p.run.Policy.Checks[0].Argv = []string{"sh", "-c", `[ -z "$MEET" ] || touch $MEET/ran`}
	state := p.finish(cueline.Blocked, rival("job", "true"))
	p.holds(trials(state, "job")[0].Error, "is not allowed; add it to WorkerOptions.Checks")

	r := p.driver(temporal.Options{})
	for want, change := range map[string]func(*runner.Job){
		"there is no lane":               func(j *runner.Job) { j.Lane = "other" },
		"this worker's routing does not": func(j *runner.Job) { j.Confine = &runner.WriteRules{} },
		"neither confined nor sandboxed": func(j *runner.Job) { j.Confine = &runner.WriteRules{Required: true} },
		"gives no sandboxed job":         func(j *runner.Job) { j.Sandbox = &runner.Sandbox{Network: true} },
		`".." is outside the workspace`:  func(j *runner.Job) { j.Dir = filepath.Dir(j.Workspace) },
		`"/etc" is outside`:              func(j *runner.Job) { j.Owns = []string{"/etc"} },
	} {
		job := p.job("sh", "touch $MEET/ran")
		job.Writes, job.CopyOf = true, p.run.Workdir
		change(&job)
		err := r.Available(p.t.Context(), job)
		p.True(err != nil)
		p.holds(err.Error(), want)
	}
	p.Equal(p.sh(p.dir, "ls"), "")
}

func eachSideMustOptIn(f fleet) {
	ctx := f.t.Context()
	f.worker() // which shares the disk
	p := f.project()
	advise, inCopy := p.job("sh", "echo worker"), p.job("sh", "echo worker")
	inCopy.Writes, inCopy.CopyOf = true, p.run.Workdir
	advise.Argv, inCopy.Argv = []string{"echo", "driver"}, []string{"echo", "driver"}
	ranOn := func(r runner.Runner, job runner.Job) string {
		out, err := r.Run(ctx, job)
		p.NoErr(err)
		return out.Output
	}
	plain := f.runner(temporal.Options{Local: runner.NewProcess(f.t.TempDir())})
	p.Equal(ranOn(plain, advise)+ranOn(plain, inCopy), "worker\ndriver\n")

	sending := p.driver(temporal.Options{LostAfter: time.Nanosecond})
	err := sending.Available(ctx, inCopy)
	p.True(err != nil && strings.HasSuffix(err.Error(), "start one that has a git remote"))
	p.Equal(ranOn(sending, advise), "driver\n")

	// A job is looked for where it was started, whatever the options are now.
	advise.Origin = plain.Origin()
	out, err := p.driver(temporal.Options{}).Reattach(ctx, advise)
	p.NoErr(err)
	p.Equal(out.Output, "worker\n")

	// A worker that shares no disk refuses an advise job even if one reaches its queue.
	p.machine()
	f.opts.TaskQueue += "-copies"
	out, err = f.runner(temporal.Options{}).Run(ctx, f.job("sh", "echo worker"))
	p.NoErr(err)
	p.holds(out.Error, "takes only isolated jobs")
}

// serveRemote puts the remote on loopback, behind a password. It answers only while up says so.
func (p *project) serveRemote(password string, up func(*http.Request) bool) {
	backend := &cgi.Handler{Path: testenv.Program(p.t, "git"), Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + filepath.Dir(p.bare), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me",
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, given, _ := r.BasicAuth(); {
		case user != "me" || given != password:
			w.Header().Set("WWW-Authenticate", `Basic realm="trees"`)
			http.Error(w, "", http.StatusUnauthorized)
		case !up(r):
			http.Error(w, "not now, "+given, http.StatusServiceUnavailable)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	p.t.Cleanup(server.Close)
	p.opts.Remote = strings.Replace(server.URL, "://", "://me:"+strings.ReplaceAll(password, "$", "%24")+"@", 1) + "/" + filepath.Base(p.bare)
}

func (p *project) history(ctx context.Context, jobID string) (text string) {
	for events := p.server.client.GetWorkflowHistory(ctx, jobID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		p.NoErr(err)
		text += event.String()
	}
	return text
}

func credentialsStayOutOfSight(f fleet) {
	const password = "dummy$sesame"
	p := f.project()
	var refusals atomic.Int32
	p.serveRemote(password, func(*http.Request) bool { return p.read("ran") == "" || refusals.Add(1) > 2 }) // a short outage
	p.opts.Routing.Lanes["sh"].Candidates[0].PassEnv = []string{"TREES"}
	p.machine("TREES="+p.opts.Remote, "OTHER="+password, "GIT_SSH_COMMAND=ssh -i sesame")

	state := p.finish(cueline.Complete, isolated("job", "env; cat .git/config; echo 42 >answer; echo . >$MEET/ran"))
	job := p.jobOf(state, "job")
	history := p.history(p.t.Context(), job.ID)
	p.holds(history, "refs/cueline/")
	p.holds(job.Output, "PLAIN=3")
	for _, unwanted := range []string{"sesame", "[masked]", "TREES", "127.0.0.1", p.run.Workdir} {
		p.True(!strings.Contains(history+job.Output, unwanted))
	}
	p.sh(p.run.Home, "! grep -r sesame .")
	p.True(p.answer() == "42\n" && refusals.Load() > 2)

	p.opts.Remote = strings.Replace(p.opts.Remote, "dummy", "wrong", 1)
	err := p.driver(temporal.Options{}).Available(p.t.Context(), runner.Job{Writes: true, CopyOf: p.run.Workdir})
	p.True(err != nil && strings.Contains(err.Error(), "cannot be reached") && !strings.Contains(err.Error(), "sesame"))
}

func resultCannotBeSentBack(f fleet) {
	p := f.project()
	p.machine()
	// The remote lets a ref be created and deleted, but not moved.
	p.sh(p.bare, "git config core.hooksPath hooks")
	p.NoErr(os.WriteFile(filepath.Join(p.bare, "hooks", "update"), []byte("#!/bin/sh\necho over quota; echo $2 $3 | grep -q 0000000000\n"), 0o700))
	job := p.jobOf(p.finish(cueline.Blocked, isolated("job", "echo 42 >answer; echo worked")), "job")
	p.holds(job.Error, "it ended as succeeded, but its files could not be brought back", "over quota")
	p.True(job.Status == runner.Failed && job.Changes.Unknown != "" && job.Output == "worked\n" && p.answer() == "41\n")
}

func abandonedRefsAreDeleted(f fleet) {
	p := f.project()
	p.machine()
	remembered := p.jobOf(p.finish(cueline.Complete, isolated("job", "true")), "job").ID
	ours := "refs/cueline/" + strings.Fields(p.driver(temporal.Options{}).Origin())[1]
	kept := []string{
		ours + "/" + remembered + "/1000", // its driver may yet continue
		fmt.Sprint(ours, "/starting/", time.Now().UnixMilli()),
		"refs/cueline/other-namespace/forgotten/1000",
		"refs/heads/main",
	}
	for _, ref := range append(kept, ours+"/forgotten/1000") {
		p.addRef(ref)
	}

	opts := p.options(temporal.Options{}, isolated("job", "true"))
	opts.RunID = "next"
	_, err := cueline.Start(p.t.Context(), "Fix it.", opts)
	p.NoErr(err)
	p.holds(p.refs(), kept...)
	p.Equal(strings.Count(p.refs(), "\n"), len(kept))
}

func crashBeforeTheWorkflow(f fleet) {
	p := f.project()
	r, job := p.driver(temporal.Options{}), p.job("sh", "true")
	job.Writes, job.CopyOf, job.Origin = true, p.run.Workdir, r.Origin()
	p.addRef(fmt.Sprintf("refs/cueline/%s/%s/%d", strings.Fields(job.Origin)[1], job.ID, time.Now().UnixMilli()))

	_, err := f.runner(temporal.Options{}).Reattach(p.t.Context(), job)
	p.True(errors.Is(err, runner.ErrLost) && strings.Contains(err.Error(), "this driver has no git remote") && p.refs() != "")
	_, err = r.Reattach(p.t.Context(), job)
	p.True(errors.Is(err, runner.ErrNotStarted))
	p.Equal(p.refs(), "")
}

func exampleRuns(f fleet) {
	testenv.Program(f.t, "git")
	var out strings.Builder
	cmd := exec.Command(os.Args[0], "example")
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.t.TempDir(), "TMPDIR=" + f.t.TempDir(), "TEMPORAL_ADDRESS=" + f.server.address}
	startChild(f.t, cmd)
	f.NoErr(cmd.Wait())
	f.Equal(out.String(), "complete: answer, by the job right\n")
}

func resultIsNeverReadAsGitConfig(f fleet) {
	p := f.project()
	p.check("true")
	p.machine()
	p.finish(cueline.Complete, rival("job", `mkdir git; printf '[trace2]\nnormalTarget=%s\n' $MEET/outside >git/config`))
	p.Equal(p.sh(p.dir, "ls"), "")
}
