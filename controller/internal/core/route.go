package core

import (
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// Request adds the run's limits to a job.
func (s Setup) Request(spec envelope.JobSpec) routing.Request {
	req := routing.Request{Spec: spec, Workspace: s.Workdir, ReadOnly: s.Policy.Work == runstate.WorkDeny, RequireConfinement: s.Policy.RequireConfinement}
	req.Toolchain, req.AllowEnv = s.Environment.Toolchain, s.Policy.Env
	req.AllowRead, req.AllowWrite = s.Policy.AllowRead, s.Policy.AllowWrite
	// A job that asks for the network is registered only once that is granted.
	req.Network, req.WithoutSandbox = spec.Network && s.Policy.Network != runstate.NetworkDeny, s.NoSandbox
	if spec.IsIsolated() {
		req.Workspace, req.CopyOf = s.CopyPath("probe"), s.Workdir
	}
	if spec.Mode == envelope.Work {
		req.Exclude = s.Reviewer
	}
	return req
}

// StoreCredentials names the variables that could open a store of events, but for
// those that the user has passed to jobs.
func (s Setup) StoreCredentials() []string {
	return slices.DeleteFunc(runner.StoreCredentials(), func(name string) bool { return slices.Contains(s.Policy.Env, name) })
}

// CheckJob returns what the runner is given for a check that is a command, which
// runs in workdir.
func (s Setup) CheckJob(check runstate.Check, workdir string) runner.Job {
	job := runner.Job{
		Lane: CheckLane, Candidate: CheckLane, Task: check.Name, Writes: true, Toolchain: s.Environment.Toolchain,
		Argv: checkArgv(check, workdir), Workspace: workdir, Dir: workdir, Timeout: check.Timeout,
	}
	if workdir != s.Workdir {
		job.CopyOf = s.Workdir
	}
	if s.Policy.UnconfinedChecks {
		return job
	}
	limits := runner.CheckLimits{
		Sandbox: s.Policy.SandboxChecks, Required: s.Policy.RequireConfinement, Network: s.Policy.Network == runstate.NetworkAllow,
		Writable: slices.Concat(s.Policy.CheckWritable, s.Policy.AllowWrite), Readable: s.Policy.AllowRead, Env: s.Policy.Env,
	}
	if s.Cache != "" && !limits.Sandbox {
		limits.Writable = append(limits.Writable, s.Cache)
	}
	return limits.Apply(job)
}

// resolve builds what the runner is given. With an error the job cannot start,
// but what is returned still serves to reattach it.
func (r *run) resolve(j *job) (resolved runner.Job, err error) {
	check, _ := findCheck(r.Policy, j.Spec.Task)
	setup, workdir := r.setup(), r.Workdir
	if setup.NoSandbox = j.Route.Unsandboxed; j.Copy != "" {
		workdir = setup.CopyPath(j.Copy)
	}
	switch {
	case j.FromNode:
	case j.Kind == runstate.MergeJob:
		resolved.Timeout = j.Spec.Timeout()
	case j.Kind == runstate.CheckJob && len(check.Argv) > 0:
		resolved = setup.CheckJob(check, workdir)
		resolved.Withhold = r.Driver.Withhold
	case j.Kind == runstate.CheckJob:
		resolved.Timeout = check.Timeout
	default:
		req := setup.Request(j.Spec)
		req.Spec.Runner, req.Spec.Owns = j.Candidate, j.Route.Owns
		req.JobID, req.Workspace, req.Dir = j.ID, workdir, filepath.Join(workdir, filepath.FromSlash(j.Route.Dir))
		req.Withhold, req.Verbatim = slices.Concat(r.Driver.Withhold, setup.StoreCredentials()), j.Kind == runstate.ReviewJob
		resolved, err = r.Routing.Resolve(req)
		if earlier := r.find(j.Spec.Resume); earlier != nil {
			resolved.Session = earlier.Session
		}
	}
	resolved.ID, resolved.Key, resolved.Origin, resolved.Writes = j.ID, j.Spec.Key, j.Origin, Writes(j.Job) || j.Copy != ""
	return resolved, err
}

// A JobToRoute is a new job of a dispatch.
type JobToRoute struct {
	ID   string
	Spec envelope.JobSpec
	// Skip says that there is nothing to look up for the job.
	Skip bool
}

// RouteFacts is what the driver found for one job.
type RouteFacts struct {
	Candidate string
	// Dir and Owns are relative to the workdir, with links resolved.
	Dir  string
	Owns []string
	// The errors say why there is no such folder, path or candidate.
	DirErr, OwnsErr error
	CandidateErr    *runstate.Error
}

// Routed accepts or rejects the command, given the facts for each of e.Jobs.
func (e RouteJobs) Routed(facts []RouteFacts, mask Mask) Payload {
	found := slices.Clone(e.found)
	var routes []route
	for i, f := range facts {
		key := e.Jobs[i].Spec.Key
		candidate, _ := e.Setup.Routing.Candidate(e.Jobs[i].Spec.Lane, f.Candidate)
		routes = append(routes, route{Key: key, Candidate: f.Candidate, Dir: f.Dir, Owns: f.Owns, Unsandboxed: candidate.UseSandbox && e.Setup.NoSandbox})
		if candidate.UseSandbox && e.Jobs[i].Spec.Network && e.Setup.Policy.Network == runstate.NetworkDeny {
			found.add(faultNetworkDenied, "job %s: the user allows no network in this run", key)
		}
		if f.DirErr != nil {
			found.add(faultPathOutside, "job %s: workdir: %v", key, f.DirErr)
		}
		if f.OwnsErr != nil {
			found.add(faultPathOutside, "job %s: owns: %v", key, f.OwnsErr)
		}
		if f.CandidateErr != nil {
			found.add(string(f.CandidateErr.Code), "job %s: %s", key, f.CandidateErr.Message)
		}
	}
	if len(found) == 0 {
		return &commandAccepted{Command: e.command, Hash: hashJSON(e.command), Routes: routes}
	}
	found = found[:min(len(found), 100)]
	for i := range found {
		found[i].Message = mask.brief(found[i].Message)
	}
	return &responseRejected{Faults: found, RepairAttempt: e.repairs}
}
