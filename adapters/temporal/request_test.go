package temporal

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestHowOftenAWorkerReports(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{0: 10 * time.Second, time.Second: time.Second, time.Hour: 15 * time.Second} {
		is.New(t).Equal(newRequest(runner.Job{}, Options{LostAfter: time.Minute, Heartbeat: asked}).heartbeat(), want)
	}
}

func TestAnAdviseJobIsSentAsInRelease1(t *testing.T) {
	is := is.New(t)
	job := runner.Job{ID: "j", Key: "k", Lane: "l", Candidate: "c", Task: "t", Workspace: "/w", Dir: "/w/d", Timeout: 1, Toolchain: []string{"PATH=/bin"}}
	data, err := json.Marshal(newRequest(job, Options{LostAfter: 2}))
	is.NoErr(err)
	is.Equal(string(data), `{"id":"j","key":"k","lane":"l","candidate":"c","task":"t","workspace":"/w","dir":"/w/d","timeout":1,"lost_after":2}`)
}

func agentWorker(t *testing.T, opts WorkerOptions) authority {
	opts.Home, opts.Routing = t.TempDir(), &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
		"agent": {Candidates: []routing.Candidate{{ID: "it", Argv: []string{"cat"}, TaskInput: routing.TaskOnStdin, ACP: true}}},
	}}
	a, err := newAuthority(opts)
	is.New(t).NoErr(err)
	return a
}

// A worker of release 1.0 drops the fields that it does not know, also when it
// only runs the workflow and a newer worker gets the job.
func TestARequestWithoutItsNewFieldsIsRefused(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	a := agentWorker(t, WorkerOptions{Workspaces: []string{dir}})
	job := runner.Job{ID: "j", Lane: "agent", Candidate: "it", Workspace: dir, Dir: dir}
	sandboxed, resumed := job, job
	sandboxed.Sandbox, resumed.Session = &runner.Sandbox{}, "abc"
	for _, req := range []request{newRequest(sandboxed, Options{}), newRequest(resumed, Options{}), newCopyRequest(job, Options{})} {
		req.SharedWorkspace, req.Sandbox, req.Session, req.Copy = "", nil, "", nil
		_, err := a.resolve(req)
		is.True(err != nil)
		is.Equal(newResult(refused(err)).outcome(), refused(errOldWorker))
	}
}

func TestAResumedAgentGetsItsConversationAndItsFolder(t *testing.T) {
	is := is.New(t)
	a := agentWorker(t, WorkerOptions{Remote: t.TempDir()})
	job := runner.Job{ID: "first", Lane: "agent", Candidate: "it", Workspace: "/copy", Dir: "/copy", Owns: []string{"src"}}
	first, err := a.resolve(newCopyRequest(job, Options{}))
	is.NoErr(err)

	job.ID, job.Session = "second", a.nameSession(newCopyRequest(job, Options{}), "the agent's id")
	second, err := a.resolve(newCopyRequest(job, Options{}))
	is.NoErr(err)
	is.Equal(second[0].Session, "the agent's id")
	is.Equal(second[0].Workspace, first[0].Workspace)
	is.Equal(second[0].Owns, job.Owns)

	_, err = agentWorker(t, WorkerOptions{Remote: t.TempDir()}).resolve(newCopyRequest(job, Options{}))
	is.True(err != nil)
}

func TestOnlyAJobsOwnRefIsUsed(t *testing.T) {
	for name, want := range map[string]bool{
		"refs/cueline/ns/job/1000": true, "refs/heads/main": false, "ns/job/1000": false, "refs/cueline/../heads/1": false,
		"refs/cueline/ns/job/1:refs/heads/main": false, "refs/cueline/ns/*/1": false, "refs/cueline/ns/job/01": false, "--upload-pack=x": false, "": false,
	} {
		if _, ok := parseRef(name); ok != want {
			t.Errorf("parseRef(%q) says %v", name, ok)
		}
	}
}
