package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
)

// lanes describes the lanes that can take a job.
func (r *run) lanes(help func(string) string) (lanes []envelope.Lane) {
	for _, name := range slices.Sorted(maps.Keys(r.Driver.Usable)) {
		lane := envelope.Lane{Name: name}
		for _, mode := range []envelope.Mode{envelope.Advise, envelope.Work} {
			for _, id := range r.Driver.Usable[name][mode] {
				if !slices.Contains(lane.Modes, mode) {
					lane.Modes = append(lane.Modes, mode)
				}
				if !slices.Contains(lane.Runners, id) {
					lane.Runners = append(lane.Runners, id)
				}
			}
		}
		about := []string{r.Routing.Lanes[name].Description}
		for _, id := range lane.Runners {
			switch c, _ := r.Routing.Candidate(name, id); {
			case c.Builtin != "":
				about = append(about, help(c.Builtin))
				if lane.Edits = lane.Edits || c.Builtin == "edit"; c.Builtin == "read" {
					lane.ExampleTask = "."
				}
			case c.Description != "":
				about = append(about, id+": "+c.Description)
			}
		}
		lane.Description = cmp.Or(strings.TrimSpace(strings.Join(about, "\n")), "A program of the user's, which is given the task.")
		lanes = append(lanes, lane)
	}
	if checks := r.Policy.Checks; len(checks) > 0 {
		about := "Runs one of the user's checks, alone. The task is exactly its name, one of:"
		for _, check := range checks {
			about += fmt.Sprintf("\n%q", check.Name)
			if check.Name != check.String() {
				about += " (" + check.String() + ")"
			}
		}
		lanes = append(lanes, envelope.Lane{Name: CheckLane, Modes: []envelope.Mode{envelope.Advise}, Description: about})
	}
	return lanes
}

// rules states the policy, and what has happened so far, for a briefing.
func (r *run) rules() []string {
	rules := []string{fmt.Sprintf("The budget ends with round %d. Up to %d jobs run at once.", r.RoundLimit, r.Policy.MaxConcurrent)}
	add := func(applies bool, format string, args ...any) {
		if applies {
			rules = append(rules, fmt.Sprintf(format, args...))
		}
	}
	add(r.Policy.Work == runstate.WorkDeny, "The run is read-only: no work job is allowed.")
	add(r.Policy.Work == runstate.WorkAsk, "A dispatch with a work job is held until the user approves it.")
	add(len(r.Policy.Checks) > 0, `The run completes only if every check passes. cueline runs them for you then, at no cost in rounds, so you need not dispatch them; a failure comes back as evidence.`)
	add(len(r.Policy.Protect) > 0, `These paths are protected, and the run cannot complete while one is changed: %q.`, r.Policy.Protect)
	add(len(r.Policy.Protect) > 0 && r.Format > 1, "A new file that matches counts as a change. If the request needs one, do the rest, and say that the user must unprotect it.")
	add(r.Policy.Review != "", `Before the run completes, an independent reviewer reads the request and the diff, and must approve.`)
	add(r.Policy.Work != runstate.WorkDeny, "Leave git's config and hooks alone.")
	add(r.NoCheckpoints != "", "There are no checkpoints (%s), so jobs list no changes.", r.NoCheckpoints)
	add(r.promptBudget() > 0, "A prompt holds at most %d characters, so that is the most that one round of reading brings.", r.promptBudget())
	add(r.Format > 1 && !r.Policy.NoQuestions, `There is one more action, "ask", with the key "question". It pauses the run until the user answers, which may take hours. Use it in place of "blocked" for what only the user can decide; otherwise assume, and say so.`)
	add(r.Format > 1 && r.Policy.NoQuestions, "The user takes no questions: assume what you must, and say so.")
	sandboxed, live := r.usesCandidate(func(c routing.Candidate) bool { return c.UseSandbox }), r.usesCandidate(func(c routing.Candidate) bool { return c.ACP })
	add(sandboxed && r.Driver.NoSandbox != "", "This machine has no sandbox, so each job that would use it waits for the user's approval. Use few.")
	add(sandboxed && r.Driver.NoSandbox == "", "A sandboxed job has no network unless it says \"network\":true. %s", map[runstate.NetworkPolicy]string{
		runstate.NetworkAllow: "The user allows that.", runstate.NetworkDeny: "The user does not allow that in this run.",
		runstate.NetworkAsk: "The dispatch then waits for the user's approval, so ask only to install something.",
	}[r.Policy.Network])
	add(r.Policy.SandboxChecks, "The checks run in the sandbox too.")
	isolation := r.Format > 1 && r.BaseTree != "" && r.Policy.Work != runstate.WorkDeny
	add(isolation, `A work job with "isolated":true runs in a private copy, beside other jobs, and is merged afterwards; a conflict changes nothing. Use it to run slow jobs side by side.`)
	add(isolation && len(r.Policy.Checks) > 0, `Work jobs with the same "one_of":"NAME" are rival attempts, each in its own copy: the first that passes the checks is merged. If you are unsure which of two fixes is right, send both.`)
	add(live, `A live agent may end its job with a question. To answer, or to have it fix its work, send a new job in the same lane with "resume":"KEY": it continues that job's conversation.`)
	if r.Facts.Origin != nil && !r.Conversation.Inherited {
		add(true, "The request follows up earlier work in this workspace:\n%s", r.Facts.Origin.Summary)
	}
	if r.Conversation.Briefed || !slices.ContainsFunc(r.AllJobs, func(j *job) bool { return !j.forFirstPrompt() }) {
		return rules
	}
	add(true, "You are taking over a run that has had %d jobs. The latest were:", len(r.AllJobs))
	for _, j := range r.latestJobs() {
		add(true, "%s (%s, %s): %.160q", j.Spec.Key, j.Spec.Lane, j.Spec.Mode, j.Spec.Task)
	}
	return rules
}

// usesCandidate reports whether any candidate that can take a job matches.
func (r *run) usesCandidate(match func(routing.Candidate) bool) bool {
	for lane, modes := range r.Driver.Usable {
		for _, id := range slices.Concat(modes[envelope.Advise], modes[envelope.Work]) {
			if candidate, _ := r.Routing.Candidate(lane, id); match(candidate) {
				return true
			}
		}
	}
	return false
}
