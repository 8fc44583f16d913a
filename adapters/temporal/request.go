package temporal

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/runner"
)

// maxTimeout is the protocol's limit on a job.
const maxTimeout = 24 * time.Hour

// A request is all that a worker is told. It has no environment and no remote,
// and a check's argv only picks one of the worker's own: what may run is the
// worker's to say.
type request struct {
	ID        string        `json:"id"`
	Key       string        `json:"key"`
	Lane      string        `json:"lane"`
	Candidate string        `json:"candidate"`
	Task      string        `json:"task"`
	Verbatim  bool          `json:"verbatim,omitempty"`
	Workspace string        `json:"workspace"`
	Dir       string        `json:"dir"`
	Timeout   time.Duration `json:"timeout"`
	LostAfter time.Duration `json:"lost_after"`
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
	// These two can only narrow what the worker allows.
	Withhold           []string `json:"withhold,omitempty"`
	RequireConfinement bool     `json:"require_confinement,omitempty"`

	// A worker of release 1.0 would ignore the fields below, and run the job
	// without them. So a request that has one sets Workspace to needsNewWorker,
	// which that worker refuses, and puts the path in SharedWorkspace.
	SharedWorkspace string          `json:"shared_workspace,omitempty"`
	Sandbox         *runner.Sandbox `json:"sandbox,omitempty"`
	Session         string          `json:"session,omitempty"`
	Copy            *copyRequest    `json:"copy,omitempty"`
	// ProbeSandbox asks only whether the worker has a sandbox.
	ProbeSandbox bool `json:"probe_sandbox,omitempty"`
}

const needsNewWorker = "(this job needs a newer worker)"

// A copyRequest is what a job needs that runs in a copy. It has no path of the
// driver's workspace.
type copyRequest struct {
	// Commit holds the files, and Ref is where it is on the remote. A probe has neither.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Project tells workspaces apart, so that they share no package caches.
	Project string `json:"project"`
	// Dir and Owns count from the top of the copy.
	Dir     string             `json:"dir"`
	Owns    []string           `json:"owns,omitempty"`
	Confine *runner.WriteRules `json:"confine,omitempty"`
	// Check is set if the job is one. Rebuild lists those to run before it.
	Check   *check  `json:"check,omitempty"`
	Rebuild []check `json:"rebuild,omitempty"`
}

// A check is a command that judges a rival.
type check struct {
	Name string `json:"name"`
	// Argv begins with "./" if the program is one of the job's files.
	Argv    []string      `json:"argv"`
	Timeout time.Duration `json:"timeout"`
}

// checkLane is both the lane and the candidate that the controller gives a check.
const checkLane = "check"

// checkOf returns nil for a job that is no check.
func checkOf(job runner.Job) *check {
	if job.Lane != checkLane || job.Candidate != checkLane || len(job.Argv) == 0 {
		return nil
	}
	argv := slices.Clone(job.Argv)
	if rel, err := filepath.Rel(job.Workspace, argv[0]); err == nil && filepath.IsLocal(rel) {
		argv[0] = "./" + filepath.ToSlash(rel)
	}
	return &check{job.Task, argv, job.Timeout}
}

func newRequest(job runner.Job, opts Options) request {
	// Routing puts words of its own after an agent's task, unless told not to.
	endsWithTask := func(text string) bool { return strings.HasSuffix(text, job.Task) }
	req := request{
		ID: job.ID, Key: job.Key, Lane: job.Lane, Candidate: job.Candidate, Task: job.Task,
		Verbatim:  job.Stdin == job.Task || job.Stdin == "" && slices.ContainsFunc(job.Argv, endsWithTask),
		Workspace: job.Workspace, Dir: job.Dir, Timeout: job.Timeout, LostAfter: opts.LostAfter, Heartbeat: opts.Heartbeat,
		Withhold: job.Withhold, RequireConfinement: job.Confine != nil && job.Confine.Required,
		Sandbox: job.Sandbox, Session: job.Session,
	}
	if req.Sandbox != nil || req.Session != "" {
		req.Workspace, req.SharedWorkspace = needsNewWorker, job.Workspace
	}
	return req
}

func newCopyRequest(job runner.Job, opts Options) request {
	req := newRequest(job, opts)
	req.Workspace, req.SharedWorkspace, req.Dir = needsNewWorker, "", ""
	dir, _ := filepath.Rel(job.Workspace, job.Dir) // the worker refuses an empty one
	req.Copy = &copyRequest{Project: digest(job.CopyOf), Dir: filepath.ToSlash(dir), Owns: job.Owns, Confine: job.Confine, Check: checkOf(job)}
	return req
}

func limitTimeout(timeout time.Duration) time.Duration {
	if timeout <= 0 {
		return maxTimeout
	}
	return min(timeout, maxTimeout)
}

// longest is the most time that a worker can need for the request.
func (r request) longest() time.Duration {
	total := limitTimeout(r.Timeout) + time.Minute
	if r.Copy != nil {
		total += 2 * transferTimeout
		for _, earlier := range r.Copy.Rebuild {
			total += limitTimeout(earlier.Timeout)
		}
	}
	return total
}

// heartbeat leaves room for several reports to go missing before the job is lost.
func (r request) heartbeat() time.Duration {
	if r.Heartbeat <= 0 {
		return r.LostAfter / 6
	}
	return min(r.Heartbeat, r.LostAfter/4)
}

// A result carries output as bytes. As a JSON string it would lose invalid
// UTF-8, and could grow sixfold, to near the server's limit on a payload.
type result struct {
	Outcome runner.Outcome `json:"outcome"`
	Output  []byte         `json:"output,omitempty"`
	Tail    []byte         `json:"tail,omitempty"`
	// Copy is set once a job has started in a copy.
	Copy *copyResult `json:"copy,omitempty"`
}

// A copyResult says what became of a job's files.
type copyResult struct {
	// Commit holds them, unless Error says why they could not be sent back.
	Commit string `json:"commit,omitempty"`
	Error  string `json:"error,omitempty"`
	// WroteIgnored says that a check wrote files that stay on the worker.
	WroteIgnored bool  `json:"wrote_ignored,omitempty"`
	Notes        notes `json:"notes,omitempty"`
}

func newResult(out runner.Outcome) result {
	res := result{Outcome: out, Output: []byte(out.Output), Tail: []byte(out.Tail)}
	res.Outcome.Output, res.Outcome.Tail = "", ""
	return res
}

func (r result) outcome() runner.Outcome {
	r.Outcome.Output, r.Outcome.Tail = string(r.Output), string(r.Tail)
	if isFromOldWorker(r.Outcome.Error) {
		r.Outcome.Error = refused(errOldWorker).Error
	}
	return r.Outcome
}

var errOldWorker = errors.New("a worker on the task queue is too old for a job that is sandboxed, isolated or resumed; upgrade them all")

// isFromOldWorker recognises how release 1.0 refuses a request that is too new for it.
func isFromOldWorker(refusal string) bool {
	return strings.Contains(refusal, `the workspace "`+needsNewWorker+`"`)
}

func refused(err error) runner.Outcome {
	return runner.Outcome{Status: runner.Failed, Error: "the job could not start: " + err.Error()}
}

func cancelledEarly() runner.Outcome {
	return runner.Outcome{Status: runner.Cancelled, Error: "cancelled before it started"}
}
