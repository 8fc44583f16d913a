package routing

import (
	"context"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// A Request is a job to route, with the run's limits on it.
type Request struct {
	Spec  envelope.JobSpec
	JobID string
	// Workspace is the run's workdir, and Dir the job's, which is Workspace when
	// empty. Both are absolute; the caller has checked that one holds the other.
	Workspace, Dir string
	// Withhold names the variables that a program gets only through PassEnv.
	// Include [runner.StoreCredentials].
	Withhold []string
	// RequireConfinement admits only candidates that are built in, confined or
	// sandboxed, and a confined one only where confinement is to be had.
	RequireConfinement bool
	// ReadOnly does the same, and admits no work job.
	ReadOnly bool
	// Exclude is the id of a candidate that may not be chosen. Nor may any other
	// with the same Argv.
	Exclude string
	// Verbatim gives an agent the task alone, as a plain program gets it.
	Verbatim bool
	// Toolchain and CopyOf become the [runner.Job] fields of the same names.
	Toolchain []string
	CopyOf    string

	// AllowWrite holds the paths that a person allowed. They apply to a candidate
	// that uses the sandbox, and to a confined one in a work job.
	AllowWrite []string
	// These apply to a candidate that uses the sandbox. See [runner.Sandbox].
	AllowRead, AllowEnv, Borrowed []string
	// Network gives such a job the host's network. Set it only once the run's
	// policy, or a person, has granted the job's wish.
	Network bool
	// WithoutSandbox makes such a job merely confined, as far as the machine can.
	// Set it only for a task that a person has approved, where there is no sandbox.
	WithoutSandbox bool
}

// Choose returns the candidate that Spec.Runner pins or else the lane's first
// that is enabled, allows the job's mode, is within the request's limits and is
// available. It asks available, normally a [runner.Runner]'s method, about every
// such candidate but a built-in. For a job with a Sandbox, available must also
// ask [runner.CanSandbox].
//
// The error is the context's, or an [*Error] that says why each candidate was
// passed over. A task that cannot safely reach the chosen candidate is refused,
// not handed to the next: the task's text never decides which program runs.
func (c *Config) Choose(ctx context.Context, req Request, available func(context.Context, runner.Job) error) (Candidate, error) {
	candidates, bad := c.candidatesFor(req.Spec)
	if bad != nil {
		return Candidate{}, bad
	}
	var refusals []*Error
	for _, candidate := range candidates {
		refusal := c.admit(candidate, req)
		if refusal == nil {
			job, unsafe := candidate.job(req)
			refusal = probe(ctx, candidate, job, available)
			switch {
			case ctx.Err() != nil && refusal != nil:
				return Candidate{}, ctx.Err()
			case refusal == nil && unsafe != nil:
				return Candidate{}, unsafe
			case refusal == nil:
				return candidate, nil
			}
		}
		refusals = append(refusals, refusal)
	}
	return Candidate{}, noRoute(req.Spec, refusals)
}

// candidatesFor returns the lane's candidates, or the one that is pinned.
func (c *Config) candidatesFor(spec envelope.JobSpec) ([]Candidate, *Error) {
	lane, ok := c.Lanes[spec.Lane]
	switch {
	case !ok:
		return nil, errorf(codeLaneUnknown, "there is no lane %s; %s", quote(spec.Lane), c.offerLanes())
	case lane.Disabled:
		return nil, errorf(codeLaneDisabled, "lane %s is disabled; %s", quote(spec.Lane), c.offerLanes())
	case spec.Runner == "":
		return lane.Candidates, nil
	}
	if pinned, ok := c.Candidate(spec.Lane, spec.Runner); ok {
		return []Candidate{pinned}, nil
	}
	var ids []string
	for _, candidate := range lane.Candidates {
		ids = append(ids, candidate.ID)
	}
	return nil, errorf(codeRunnerUnknown, "lane %s has no runner %s; leave it out, or use one of %s", quote(spec.Lane), quote(spec.Runner), quoteAll(ids))
}

func (c *Config) offerLanes() string {
	names := slices.DeleteFunc(sortedKeys(c.Lanes), func(name string) bool { return c.Lanes[name].Disabled })
	if len(names) == 0 {
		return "no lane is enabled"
	}
	return "use one of " + quoteAll(names)
}

// admit says why the candidate may not take the job, whatever its task is.
func (c *Config) admit(candidate Candidate, req Request) *Error {
	id, mode := quote(candidate.ID), req.Spec.Mode
	contained := candidate.Builtin != "" || candidate.Confine || candidate.UseSandbox || candidate.Sandboxed
	switch {
	case candidate.Disabled:
		return errorf(codeRunnerDisabled, "%s is disabled", id)
	case !candidate.Allows(mode):
		return errorf(codeRunnerForbidden, "%s does not take mode %s", id, quote(mode))
	case req.ReadOnly && mode == envelope.Work:
		return errorf(codeRunnerForbidden, "%s may take no work job in a read-only run", id)
	case (req.ReadOnly || req.RequireConfinement) && !contained:
		return errorf(codeRunnerForbidden, "%s is neither confined nor sandboxed, which this run requires", id)
	case req.Exclude != "" && c.isTwin(candidate, req.Exclude):
		return errorf(codeRunnerForbidden, "%s may not take this job, since one program cannot both work and review", id)
	case candidate.Builtin != "":
		return nil
	}
	return candidate.checkTemplate(mode)
}

// isTwin says whether the candidate has this id, or is the same program as one
// that has.
func (c *Config) isTwin(candidate Candidate, id string) bool {
	for lane := range c.Lanes {
		if other, ok := c.Candidate(lane, id); ok && (other.Builtin == candidate.Builtin && slices.Equal(other.Argv, candidate.Argv) ||
			other.isLiveFormOf(candidate) || candidate.isLiveFormOf(other)) {
			return true
		}
	}
	return candidate.ID == id
}

func (c Candidate) isLiveFormOf(other Candidate) bool {
	return other.KnownAgent && c.ACPAgent == string(other.Output)
}

func probe(ctx context.Context, candidate Candidate, job runner.Job, available func(context.Context, runner.Job) error) *Error {
	if candidate.Builtin != "" {
		return nil
	}
	if err := available(ctx, job); err != nil {
		return errorf(codeRunnerUnavailable, "%s is unavailable: %v", quote(candidate.ID), err)
	}
	return nil
}

// noRoute keeps a refusal's own code if the candidate was pinned, or if it is
// the only one and has a mistake for the user to fix.
func noRoute(spec envelope.JobSpec, refusals []*Error) *Error {
	code, reasons := codeNoCandidate, make([]string, len(refusals))
	for i, refusal := range refusals {
		reasons[i] = refusal.Message
		if spec.Runner != "" || len(refusals) == 1 && (refusal.Code == codeTaskMissing || refusal.Code == codeTaskDuplicate) {
			code = refusal.Code
		}
	}
	return errorf(code, "lane %s cannot take the job: %s", quote(spec.Lane), strings.Join(reasons, "; "))
}
