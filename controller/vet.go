package controller

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cueline-go/cueline/envelope"
)

// The codes of faults that take the run's state to find.
const (
	faultWorkDenied  = "WORK_DENIED"
	faultPathOutside = "PATH_OUTSIDE_WORKDIR"
	faultAfter       = "JOB_AFTER_INVALID"
	faultCheck       = "CHECK_UNKNOWN"
	faultInspect     = "JOB_INSPECT_FAILED"
)

type faults []envelope.Fault

func (f *faults) add(code, format string, args ...any) {
	*f = append(*f, envelope.Fault{Code: code, Message: fmt.Sprintf(format, args...)})
}

// vet checks a well-formed command against the run. It returns the jobs that
// are new, each after its predecessors.
func (r *run) vet(c envelope.Command) (fresh []envelope.JobSpec, found faults) {
	for _, name := range c.JobIDs {
		if r.find(name) == nil {
			found.add(string(CodeJobNotFound), "there is no job %q", name)
		}
	}
	if len(found) == 0 && (c.EvidenceOffset != nil || c.EvidenceHash != "") {
		r.vetWindow(c, &found)
	}
	for _, spec := range c.Jobs {
		switch earlier := r.byKey[spec.Key]; {
		case earlier == nil:
			r.vetJob(c, spec, &found)
			fresh = append(fresh, spec)
		case !sameJSON(withDefaults(earlier.Spec), withDefaults(spec)):
			found.add(envelope.DuplicateJobKey, "the job_key %q already names a different job: choose a new key", spec.Key)
		}
	}
	return inOrder(fresh, &found), found
}

func withDefaults(spec envelope.JobSpec) envelope.JobSpec {
	spec.Required, spec.TimeoutMS = new(spec.IsRequired()), int(spec.Timeout().Milliseconds())
	return spec
}

func (r *run) vetWindow(c envelope.Command, found *faults) {
	jobs := r.named(c.JobIDs)
	if len(c.JobIDs) == 0 {
		jobs = r.All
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

func (r *run) vetJob(c envelope.Command, spec envelope.JobSpec, found *faults) {
	if spec.Mode == envelope.Work && r.Policy.Work == WorkDeny {
		found.add(faultWorkDenied, "job %s: this run is read-only, so only advise jobs can run", spec.Key)
	}
	for _, key := range spec.After {
		if r.find(key) == nil && specOf(c, key) == nil {
			found.add(faultAfter, "job %s comes after %q, and there is no such job", spec.Key, key)
		}
	}
	if r.kindOf(spec) != CheckJob {
		return
	}
	if _, ok := r.Policy.check(spec.Task); !ok {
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

// inOrder puts each job after its predecessors, and otherwise keeps the order.
func inOrder(waiting []envelope.JobSpec, found *faults) (sorted []envelope.JobSpec) {
	for len(waiting) > 0 {
		i := slices.IndexFunc(waiting, func(spec envelope.JobSpec) bool {
			return !slices.ContainsFunc(waiting, func(other envelope.JobSpec) bool { return slices.Contains(spec.After, other.Key) })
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
