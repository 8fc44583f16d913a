package receipt

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/project"
	"github.com/cueline-go/cueline/runner"
)

// when returns a remark if it holds.
func (b *builder) when(holds bool, code, message string, subjects ...string) []remark {
	if !holds {
		return nil
	}
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return s == "" })
	kept := b.few(subjects)
	return []remark{{Code: code, Message: message, Subjects: kept, More: len(subjects) - len(kept)}}
}

// about returns a remark if it has subjects.
func (b *builder) about(subjects []string, code, message string) []remark {
	return b.when(len(subjects) > 0, code, message, subjects...)
}

func remarks(groups ...[]remark) []remark { return append([]remark{}, slices.Concat(groups...)...) }

func (b *builder) jobsThat(match func(cueline.Job) bool) (keys []string) {
	for _, j := range b.state.Jobs {
		if match(j) {
			keys = append(keys, j.Spec.Key)
		}
	}
	return keys
}

func (b *builder) gatesThatAre(status controller.GateStatus) (names []string) {
	for _, g := range b.state.Gates {
		if g.Status == status {
			names = append(names, g.Name)
		}
	}
	return names
}

func (b *builder) notVerified() []remark {
	s := b.state
	checked := len(s.Policy.Checks) > 0
	programsWrote := b.jobsThat(func(j cueline.Job) bool {
		return j.Spec.Mode == envelope.Work && !j.StartedAt.IsZero() && j.Confinement != controller.BuiltIn
	})
	unsuccessful := b.jobsThat(func(j cueline.Job) bool {
		return j.Kind == controller.WorkerJob && j.Spec.IsRequired() && !j.Status.Active() && j.Status != runner.Succeeded
	})
	var unmatched []string
	protected := false
	for _, g := range s.Gates {
		if g.Kind == controller.GateProtect && g.Unmatched {
			unmatched = append(unmatched, g.Name)
		}
		protected = protected || g.Kind == controller.GateProtect && !g.Unmatched
	}
	var unconfirmed, signalled []string
	for _, u := range s.Usage {
		if u.Signalled {
			signalled = append(signalled, u.Adapter)
		} else if u.ModelConfirmed == "" {
			unconfirmed = append(unconfirmed, u.Adapter)
		}
	}
	return remarks(
		b.when(!checked, "no_checks", "No check tested the result"),
		b.when(checked && !protected, "nothing_protected", "No path was protected, so jobs were free to change what the checks run"),
		b.about(unmatched, "pattern_unmatched", "Protected patterns that matched nothing, and so guarded no existing file"),
		b.testsChanged(),
		b.when(s.Policy.Review == "", "no_review", "No independent reviewer judged the change"),
		b.about(b.gatesThatAre(controller.GateOpen), "gates_open", "Gates that are undecided on the latest tree"),
		b.when(s.BaseTree == "", "no_checkpoints", "The run has no checkpoints, so what it changed is unknown", s.NoCheckpoints),
		b.when(s.BaseTree != "" && s.Changes.Unknown != "", "changes_unknown", "More may have changed than is listed", s.Changes.Unknown),
		b.about(s.Changes.Notes, "changes_noted", "About the list of changes"),
		b.when(s.BaseTree != "" && len(programsWrote) > 0, "ignored_files", "Changes to ignored files are not seen, unless the path is protected"),
		b.about(unsuccessful, "jobs_unsuccessful", "Required jobs that did not succeed"),
		b.about(b.jobsThat(func(j cueline.Job) bool { return j.UnknownEffects }), "unknown_effects", "Work that stopped partway, with unknown effects"),
		b.about(b.jobsThat(func(j cueline.Job) bool { return j.Late }), "late_checkpoint", "Jobs checkpointed after a restart, whose changes may include somebody else's"),
		b.about(unconfirmed, "model_unconfirmed", "Controllers whose model was not confirmed"),
		b.about(signalled, "replies_relayed", "Controllers whose replies were handed in, by an unknown author"),
		b.when(s.Status.Final() && len(s.UnseenNotes) > 0, "notes_unseen", "The controller never answered a note of the user's"),
		b.warnings(),
	)
}

// testsChanged names the changed files that could have made a check pass without a fix:
// those that look like tests or their configuration, and those that a check's command names.
func (b *builder) testsChanged() []remark {
	s := b.state
	var tests []string
	changes := s.Changes.Files
	if len(b.mayHaveWrittenUnseen()) > 0 {
		changes = slices.Concat(changes, s.OtherChanges.Files)
	}
	for _, c := range changes {
		named := slices.ContainsFunc(s.Policy.Checks, func(check cueline.Check) bool { return runsFile(check.Argv, c.Path) })
		if named || project.LooksLikeTest(c.Path) {
			tests = append(tests, c.Path)
		}
	}
	// These are what a reviewer must read, so they get more room than other subjects.
	kept := each(tests[:min(len(tests), b.room)], b.line)
	var found []remark
	if len(tests) > 0 {
		found = []remark{{Code: "tests_changed", Message: "Changed files that look like tests or test configuration", Subjects: kept, More: len(tests) - len(kept)}}
	}
	unlisted := s.Changes.Total > len(s.Changes.Files)
	return append(found, b.when(unlisted, "tests_unlisted", "Too many files changed to list, and the others may include tests or test configuration")...)
}

// runsFile reports whether a file is a command's program, or the script of its interpreter.
func runsFile(argv []string, file string) bool {
	return slices.ContainsFunc(argv[:min(len(argv), 2)], func(word string) bool { return path.Clean(word) == file })
}

// warnings returns the run's warnings, less those of unmatched patterns, which have
// their own remark.
func (b *builder) warnings() (found []remark) {
	others := only(b.state.Warnings, func(warning string) bool {
		return !slices.ContainsFunc(b.state.Gates, func(g controller.Gate) bool {
			return g.Unmatched && strings.Contains(warning, fmt.Sprintf("pattern %q", g.Name))
		})
	})
	return b.about(others, "warnings", "Warnings of the run")
}

func (b *builder) notConfined() []remark {
	jobs := func(c controller.Confinement) []string {
		return b.jobsThat(func(j cueline.Job) bool { return j.Confinement == c && !j.StartedAt.IsZero() })
	}
	policy := b.state.Policy
	checks := func(match func(controller.Confinement) bool) bool {
		return slices.ContainsFunc(b.state.Jobs, func(j cueline.Job) bool { return ranProgram(j) && match(j.Confinement) })
	}
	return remarks(
		b.when(checks(func(c controller.Confinement) bool { return c == controller.Confined }), "checks_not_sandboxed",
			"The checks were not sandboxed: their writes were confined, but the code that they ran could read the user's files and credentials, and reach the network and local ports"),
		b.when(checks(func(c controller.Confinement) bool {
			return c == controller.Unconfined || c == controller.ConfinementUnavailable
		}), "checks_unconfined",
			"The checks were neither sandboxed nor confined: the code that they ran could read, write and reach all that the user can"),
		b.when(checks(func(c controller.Confinement) bool { return c == controller.Sandboxed }) && policy.Network == cueline.NetworkAllow, "checks_network",
			"The sandboxed checks were allowed the network, local ports included"),
		b.about(b.jobsThat(func(j cueline.Job) bool { return j.Spec.Network && !j.StartedAt.IsZero() }), "network", "Jobs that could reach the network, local ports included"),
		b.about(policy.AllowRead, "allowed_read", "Paths that the user let sandboxed jobs read"),
		b.about(slices.Concat(policy.AllowWrite, policy.CheckWritable), "allowed_write", "Paths outside the workdir that the user let jobs or checks write"),
		b.about(jobs(controller.Unconfined), "unconfined", "Jobs that could write wherever the user can"),
		b.about(jobs(controller.ConfinementUnavailable), "confinement_unavailable", "Jobs that were to be confined, on a machine that could not do it"),
		b.about(jobs(controller.SelfSandboxed), "self_sandboxed", "Jobs left to their worker's own sandbox, which cueline does not check"),
		b.about(jobs(""), "confinement_unknown", "Jobs whose confinement is not on record"),
	)
}

func (b *builder) pause() cueline.Error {
	if b.state.Pause == nil {
		return cueline.Error{}
	}
	return *b.state.Pause
}

func (b *builder) blockers() []remark {
	s := b.state
	var held []string
	if s.Approval != nil && !s.Status.Final() {
		for _, spec := range s.Approval.Jobs {
			held = append(held, spec.Key)
		}
	}
	return remarks(
		b.when(s.Status == cueline.Blocked, "blocked", "The controller gave up, for the reason that it claims"),
		b.when(s.Status == cueline.Cancelled, "cancelled", "The run was cancelled", s.Reason),
		b.when(s.Status == cueline.Paused, "paused", "The run is paused", string(b.pause().Code), b.pause().Message),
		b.when(s.Question != "" && !s.Status.Final(), "question", "The controller's question awaits an answer", s.Question),
		b.about(held, "approval", "Jobs that await approval"),
		b.about(b.gatesThatAre(controller.GateFailed), "gates_failed", "Gates that failed"),
	)
}

func (b *builder) nextSteps() []remark {
	s := b.state
	changed := s.Changes.Total > 0 || s.Changes.Unknown != "" && s.BaseTree != ""
	// A command is of no use once it is cut or masked, and a run's id is safe.
	command := func(holds bool, name, message string) []remark {
		if !holds {
			return nil
		}
		return []remark{{Code: name, Message: message, Subjects: []string{"cueline " + name + " " + s.RunID + provided(name == "diff" && len(b.earlier) > 0, " --chain")}}}
	}
	return remarks(
		b.when(b.pause().Next != "", "resolve_pause", "Resolve the pause", b.pause().Next),
		command(s.Status == cueline.Paused, "continue", "Continue the run"),
		command(s.Status == cueline.Running, "status", "See how far the run has come"),
		b.when(s.Status == cueline.Blocked, "start_again", "Remove the blocker, then follow the run up"),
		command(changed, "diff", "Read the patch"),
		command(changed && s.Status.Final() && s.Status != cueline.Complete, "undo", "Take the unfinished change back, unless it is wanted"),
		command(true, "verify", "Check the log, adding --receipt FILE to hold it to this receipt"),
	)
}
