package core

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
)

// The codes of faults that only the run's state can show.
const (
	faultWorkDenied    = "WORK_DENIED"
	faultPathOutside   = "PATH_OUTSIDE_WORKDIR"
	faultAfter         = "JOB_AFTER_INVALID"
	faultCheck         = "CHECK_UNKNOWN"
	faultNetworkDenied = "NETWORK_DENIED"
	faultIsolation     = "JOB_ISOLATION_INVALID"
	faultResume        = "JOB_RESUME_INVALID"
	faultQuestion      = "QUESTIONS_DENIED"
	faultInspect       = "JOB_INSPECT_FAILED"
)

type faults []envelope.Fault

func (f *faults) add(code, format string, args ...any) {
	*f = append(*f, envelope.Fault{Code: code, Message: fmt.Sprintf(format, args...)})
}

// judgeReply accepts or rejects the controller's reply. All its faults go back
// together, and no job is registered unless every one is valid.
func (r *run) judgeReply(p *planner) {
	id := TaskID(fmt.Sprint("route ", r.Conversation.Asked))
	if p.in.Active[id] {
		p.wanted[id] = true
		return
	}
	e := RouteJobs{task: task{id}, Setup: r.setup(), repairs: r.Conversation.Retries.Repairs}
	if e.command, e.found = r.parseReply(); len(e.found) == 0 {
		var fresh []envelope.JobSpec
		fresh, e.found = r.validateCommand(e.command)
		for _, spec := range fresh {
			if earlier := r.find(spec.Resume); earlier != nil {
				spec.Runner = earlier.Candidate // only that agent has the conversation
			}
			denied := spec.Mode == envelope.Work && r.Policy.Work == runstate.WorkDeny
			e.Jobs = append(e.Jobs, JobToRoute{ID: r.jobID(spec.Key), Spec: spec, Skip: denied || r.kindOf(spec) == runstate.CheckJob})
		}
	}
	if len(e.Jobs) == 0 {
		p.record(e.Routed(nil, p.in.Mask))
		return
	}
	p.want(id, func(task) Effect { return e })
}

// parseReply reads the reply by the rules of the run's format. A job that leaves
// out its mode gets its lane's only one.
func (r *run) parseReply() (envelope.Command, faults) {
	if r.Format == 1 {
		return envelope.ParseFormat1(*r.Conversation.Reply, r.identity())
	}
	c, found := envelope.Parse(*r.Conversation.Reply, r.identity())
	for i := range c.Jobs {
		if spec := &c.Jobs[i]; spec.Mode == "" {
			if modes := r.modesOf(*spec); len(modes) == 1 {
				spec.Mode = modes[0]
			} else {
				found = append(found, envelope.Fault{Code: envelope.CommandInvalid, Message: fmt.Sprintf(`job %s: lane %q needs a mode, "advise" or "work"`, spec.Key, spec.Lane)})
			}
		}
	}
	return c, found
}

// modesOf returns the modes that a job could be meant to have.
func (r *run) modesOf(spec envelope.JobSpec) []envelope.Mode {
	switch usable := r.Driver.Usable[spec.Lane]; {
	case spec.Isolated || spec.OneOf != "":
		return []envelope.Mode{envelope.Work}
	case len(usable) > 0:
		return slices.Collect(maps.Keys(usable))
	}
	return []envelope.Mode{envelope.Advise} // a check, or a lane that routing will refuse by name
}

// validateCommand checks a well-formed command against the run. It returns the jobs that
// are new, each after its predecessors.
func (r *run) validateCommand(c envelope.Command) (fresh []envelope.JobSpec, found faults) {
	if c.Action == envelope.Ask && r.Policy.NoQuestions {
		found.add(faultQuestion, "the user takes no questions: decide for yourself, and say in your final text what you assumed")
	}
	for _, name := range c.JobIDs {
		if r.find(name) == nil {
			found.add(string(runstate.CodeJobNotFound), "there is no job %q", name)
		}
	}
	if len(found) == 0 && (c.EvidenceOffset != nil || c.EvidenceHash != "") {
		r.validateWindow(c, &found)
	}
	for _, spec := range c.Jobs {
		switch earlier := r.byKey[spec.Key]; {
		case earlier == nil:
			r.validateJob(c, spec, &found)
			fresh = append(fresh, spec)
		case !SameJSON(withDefaults(earlier.Spec), withDefaults(spec)):
			found.add(envelope.DuplicateJobKey, "the job_key %q already names a different job: choose a new key", spec.Key)
		}
	}
	return inOrder(fresh, &found), found
}

func withDefaults(spec envelope.JobSpec) envelope.JobSpec {
	spec.Required, spec.TimeoutMS = new(spec.IsRequired()), int(spec.Timeout().Milliseconds())
	return spec
}

func (r *run) validateWindow(c envelope.Command, found *faults) {
	jobs := r.named(c.JobIDs)
	if len(c.JobIDs) == 0 {
		jobs = r.AllJobs
	}
	if len(jobs) != 1 {
		found.add(faultInspect, "evidence_offset and evidence_hash need exactly one job in job_ids")
		return
	}
	output := jobs[0].Output
	if hash := envelope.EvidenceHash(output); c.EvidenceHash != "" && c.EvidenceHash != hash {
		found.add(faultInspect, "that job's evidence has the hash %s", hash)
	}
	if total := utf8.RuneCountInString(output); c.EvidenceOffset != nil && *c.EvidenceOffset > total {
		found.add(faultInspect, "that job's evidence ends at offset %d", total)
	}
}

// validateJob holds the rules that involve several fields, or the run. Each field's
// type and limits are in envelope/schema/command.json.
func (r *run) validateJob(c envelope.Command, spec envelope.JobSpec, found *faults) {
	if spec.Mode == envelope.Work && r.Policy.Work == runstate.WorkDeny {
		found.add(faultWorkDenied, "job %s: this run is read-only, so only advise jobs can run", spec.Key)
	}
	for _, key := range spec.After {
		if r.find(key) == nil && specOf(c, key) == nil {
			found.add(faultAfter, "job %s comes after %q, and there is no such job", spec.Key, key)
		}
	}
	r.validateIsolation(c, spec, found)
	switch earlier := r.find(spec.Resume); {
	case spec.Resume == "":
	case earlier == nil || earlier.Status.Active() || earlier.Session == "":
		found.add(faultResume, "job %s: resume must name a job of a live agent that has ended in an earlier round, and %q is none", spec.Key, spec.Resume)
	case earlier.Spec.Lane != spec.Lane || earlier.Spec.IsIsolated() != spec.IsIsolated() || earlier.Spec.Workdir != spec.Workdir:
		found.add(faultResume, "job %s must have the lane, the workdir and the isolation of the job that it resumes", spec.Key)
	case r.activeJob(func(j *job) bool { return r.sharesSession(j.Spec, earlier) }) != nil,
		slices.ContainsFunc(c.Jobs, func(other envelope.JobSpec) bool { return other.Key != spec.Key && r.sharesSession(other, earlier) }):
		found.add(faultResume, "job %s: another job is resuming that conversation", spec.Key)
	}
	if r.kindOf(spec) != runstate.CheckJob {
		return
	}
	if _, ok := findCheck(r.Policy, spec.Task); !ok {
		var names []string
		for _, check := range r.Policy.Checks {
			names = append(names, check.Name)
		}
		found.add(faultCheck, "job %s: the task must be the name of a check, one of %q", spec.Key, names)
	}
	if spec.Workdir != "" || spec.Runner != "" || len(spec.Owns) > 0 {
		found.add(faultCheck, "job %s: a check takes no workdir, runner or owns", spec.Key)
	}
}

func (r *run) sharesSession(spec envelope.JobSpec, with *job) bool {
	resumed := r.find(spec.Resume)
	return resumed != nil && resumed.Session == with.Session
}

func (r *run) validateIsolation(c envelope.Command, spec envelope.JobSpec, found *faults) {
	isRival := func(key string) bool {
		return spec.OneOf != "" && specOf(c, key) != nil && specOf(c, key).OneOf == spec.OneOf
	}
	switch {
	case !spec.IsIsolated():
	case spec.Mode != envelope.Work || r.kindOf(spec) == runstate.CheckJob:
		found.add(faultIsolation, "job %s: only a work job can be isolated or a rival", spec.Key)
	case r.BaseTree == "":
		found.add(faultIsolation, "job %s: this run has no checkpoints, so no job can be isolated", spec.Key)
	case spec.OneOf != "" && len(r.Policy.Checks) == 0:
		found.add(faultIsolation, "job %s: this run has no check that could choose among rivals; send one job", spec.Key)
	case slices.ContainsFunc(spec.After, isRival):
		found.add(faultIsolation, "job %s cannot come after its own rival", spec.Key)
	}
}

// inOrder puts each job after its predecessors, and otherwise keeps the order.
func inOrder(waiting []envelope.JobSpec, found *faults) (sorted []envelope.JobSpec) {
	all := slices.Clone(waiting)
	for len(waiting) > 0 {
		i := slices.IndexFunc(waiting, func(spec envelope.JobSpec) bool {
			// To come after one rival is to come after them all.
			return !slices.ContainsFunc(waiting, func(other envelope.JobSpec) bool {
				return slices.Contains(spec.After, other.Key) || other.OneOf != "" && other.OneOf != spec.OneOf && slices.ContainsFunc(all, func(named envelope.JobSpec) bool {
					return named.OneOf == other.OneOf && slices.Contains(spec.After, named.Key)
				})
			})
		})
		if i < 0 {
			found.add(faultAfter, `job %s can never start: "after" goes round in a cycle`, waiting[0].Key)
			return append(sorted, waiting...)
		}
		sorted = append(sorted, waiting[i])
		waiting = slices.Delete(waiting, i, i+1)
	}
	return sorted
}
