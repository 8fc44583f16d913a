package routing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// Resolve builds the job for the candidate that Spec.Runner names, and refuses
// all that [Config.Choose] does but an unavailable program. It does no I/O, so
// the same request gives the same job after a restart. A built-in's job has no
// Argv.
func (c *Config) Resolve(req Request) (runner.Job, error) {
	candidates, bad := c.candidatesFor(req.Spec)
	if bad != nil {
		return runner.Job{}, bad
	}
	if req.Spec.Runner == "" {
		return runner.Job{}, errorf(codeRunnerUnknown, "the job names no runner; set Spec.Runner to the id that Choose returned")
	}
	if refusal := c.admit(candidates[0], req); refusal != nil {
		return runner.Job{}, noRoute(req.Spec, []*Error{refusal})
	}
	job, unsafe := candidates[0].job(req)
	if unsafe != nil {
		return runner.Job{}, unsafe
	}
	return job, nil
}

// job builds the job of an admitted candidate. If the task is unsafe it says
// so, beside a job without the task that will do for asking about availability.
func (c Candidate) job(req Request) (runner.Job, *Error) {
	spec := req.Spec
	job := runner.Job{
		ID: req.JobID, Key: spec.Key, Lane: spec.Lane, Candidate: c.ID, Task: spec.Task,
		Writes:    spec.Mode == envelope.Work,
		Workspace: req.Workspace,
		Dir:       cmp.Or(req.Dir, req.Workspace),
		Timeout:   spec.Timeout(),
		Format:    c.Output,
		ACP:       c.ACP, ACPMode: c.ACPModes[spec.Mode], ACPAgent: c.ACPAgent,
	}
	if c.Builtin != "" {
		return job, nil
	}
	for _, name := range sortedKeys(c.Env) {
		job.Env = append(job.Env, name+"="+c.Env[name])
	}
	withhold := req.Withhold
	if c.KnownAgent || c.UseSandbox || c.ACP { // for the others it is the caller's choice, as it was in release 1.0
		withhold = slices.Concat(withhold, runner.StoreCredentials())
	}
	for _, name := range withhold {
		if !slices.Contains(c.PassEnv, name) {
			job.Withhold = append(job.Withhold, name)
		}
	}
	job.Toolchain, job.CopyOf, job.KnownAgent = slices.Clone(req.Toolchain), req.CopyOf, c.KnownAgent
	job.Confine, job.Sandbox = c.limits(req)

	task := spec.Task
	if c.Agent && !req.Verbatim {
		task = c.agentTask(spec, req.Workspace)
	}
	template := c.template(spec.Mode)
	job.Files = c.files(template)
	switch {
	case c.ACP:
		job.Stdin, job.Owns = task, slices.Clone(spec.Owns)
	case c.TaskInput == TaskOnStdin:
		job.Stdin = task
	case c.TaskInput == TaskAsScript:
		job.Files = append(job.Files, runner.File{Arg: slices.Index(template, taskPlaceholder), Name: "script", Content: task})
		job.Argv = expand(template, job, spec.Mode, taskPlaceholder)
		return job, nil
	}
	job.Argv = expand(template, job, spec.Mode, task)
	if cause := unsafeTask(template, job.Argv, task); cause != "" {
		job.Argv = expand(template, job, spec.Mode, "")
		return job, errorf(codeTaskUnsafe, "%s takes its task as an argument, and this one %s", quote(c.ID), cause)
	}
	return job, nil
}

// limits returns at most one of the two.
func (c Candidate) limits(req Request) (*runner.WriteRules, *runner.Sandbox) {
	switch {
	case c.UseSandbox && !req.WithoutSandbox:
		return nil, &runner.Sandbox{
			Network:  req.Network,
			Readable: slices.Clone(req.AllowRead), Writable: slices.Concat(c.Writable, req.AllowWrite),
			Env: slices.Concat(c.PassEnv, req.AllowEnv), Borrowed: slices.Clone(req.Borrowed),
		}
	case !c.UseSandbox && !c.Confine:
		return nil, nil
	}
	rules := &runner.WriteRules{Writable: slices.Clone(c.Writable), Required: req.ReadOnly || req.RequireConfinement}
	if req.Spec.Mode == envelope.Work {
		rules.Writable = append(rules.Writable, req.AllowWrite...)
	}
	if c.PackageCaches || c.UseSandbox {
		rules.Caches = runner.ProjectCaches
	}
	return rules, nil
}

// agentTask opens with words of its own, so that an agent never reads the start
// of the task as an option or as one of its slash commands.
func (c Candidate) agentTask(spec envelope.JobSpec, workspace string) string {
	var text strings.Builder
	text.WriteString("You are doing one job for a controller that will see only your final message. ")
	if c.ACP {
		text.WriteString("If you cannot go on without a decision, end with your question, and the answer will come as the next message.\n")
	} else {
		text.WriteString("Nobody can answer questions.\n")
	}
	switch {
	case spec.Mode == envelope.Advise:
		text.WriteString("Mode: advise. Read and reason, but change no file.\n")
	case len(spec.Owns) == 0:
		text.WriteString("Mode: work. You may change files in the workspace, and nowhere else.\n")
	default:
		text.WriteString("Mode: work. You may change only these paths, relative to " + workspace + ":\n")
		for _, path := range spec.Owns {
			text.WriteString("- " + path + "\n")
		}
	}
	text.WriteString("\nThe task:\n\n" + spec.Task + "\n\n" + reportRequest)
	return text.String()
}

const reportRequest = `End with a short report under these headings:
- Conclusion
- Evidence
- Files and lines
- Checks run (each command and its result; say so if you ran none)
- Risks
- Next step
`
