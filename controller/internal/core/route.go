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
	if spec.Mode == envelope.Work {
		req.Exclude = s.Reviewer
	}
	return req
}

// CheckJob returns what the runner is given for a check that is a command.
func (s Setup) CheckJob(check runstate.Check) runner.Job {
	job := runner.Job{
		Lane: CheckLane, Candidate: CheckLane, Task: check.Name, Writes: true,
		Argv: checkArgv(check, s.Workdir), Workspace: s.Workdir, Dir: s.Workdir, Timeout: check.Timeout,
	}
	if !s.Policy.UnconfinedChecks {
		job.Confine = &runner.WriteRules{Writable: slices.Clone(s.Policy.CheckWritable), Required: s.Policy.RequireConfinement}
		if s.Cache != "" {
			job.Confine.Writable = append(job.Confine.Writable, s.Cache)
		}
	}
	return job
}

// resolve builds what the runner is given. With an error the job cannot start,
// but what is returned still serves to reattach it.
func (r *run) resolve(j *job) (resolved runner.Job, err error) {
	check, _ := findCheck(r.Policy, j.Spec.Task)
	switch {
	case j.FromNode:
	case j.Kind == runstate.CheckJob && len(check.Argv) > 0:
		resolved = r.setup().CheckJob(check)
		resolved.Withhold = r.Driver.Withhold
	case j.Kind == runstate.CheckJob:
		resolved.Timeout = check.Timeout
	default:
		req := r.setup().Request(j.Spec)
		req.Spec.Runner, req.Spec.Owns = j.Candidate, j.Route.Owns
		req.JobID, req.Dir = j.ID, filepath.Join(r.Workdir, filepath.FromSlash(j.Route.Dir))
		req.Withhold, req.Verbatim = r.Driver.Withhold, j.Kind == runstate.ReviewJob
		resolved, err = r.Routing.Resolve(req)
	}
	resolved.ID, resolved.Key, resolved.Origin, resolved.Writes = j.ID, j.Spec.Key, j.Origin, Writes(j.Job)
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
		routes = append(routes, route{Key: key, Candidate: f.Candidate, Dir: f.Dir, Owns: f.Owns})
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
