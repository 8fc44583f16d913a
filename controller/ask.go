package controller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
)

// ask words the next turn. It shows what has changed since the last turn that
// got a reply, so evidence is not lost with a turn that fails.
func (r *run) ask() *turnRequested {
	id := r.identity()
	id.Round = r.roundToAsk()
	id.RequestID = r.mint("msg", 12, id.Round, r.Talk.Began)
	prompt := envelope.Prompt{
		TurnID:      r.mint("turn", 16, r.Head.Sequence),
		Observation: envelope.Observation{Identity: id, UserRequest: r.Request},
		Offsets:     r.Offsets,
		Faults:      r.Talk.Faults,
	}

	shown := r.watched
	if !r.Talk.Briefed || r.Talk.Rebrief {
		prompt.Briefing = &envelope.Briefing{Lanes: r.lanes(), Rules: r.rules(), Workspace: r.Workdir + "\n" + r.Ground.Overview}
	}
	if !r.Talk.Briefed {
		older := slices.DeleteFunc(slices.Clone(r.watched), func(j *job) bool { return !j.Status.Active() || slices.Contains(r.latestJobs(), j) })
		shown = slices.Concat(older, r.latestJobs())
	}
	for _, j := range shown {
		prompt.Observation.Jobs = append(prompt.Observation.Jobs, j.Report())
	}

	notices := &prompt.Observation.Notices
	for _, n := range r.Notices {
		if !r.Talk.Briefed || n.Sequence > r.SeenThrough {
			*notices = append(*notices, n.Text)
		}
	}
	if id.Round == r.RoundLimit && id.Round > 1 {
		*notices = append(*notices, "This is the last round of the budget. After it the run pauses until the user continues it.")
	}

	turn := &turnRequested{TurnID: prompt.TurnID, Round: id.Round, RequestID: id.RequestID, Prompt: prompt.String()}
	if len(r.Talk.Faults) > 0 {
		turn.RepairAttempt = max(1, r.Talk.Effort.Repairs)
	}
	return turn
}

// lanes describes the lanes that can take a job.
func (r *run) lanes() (lanes []envelope.Lane) {
	for _, name := range slices.Sorted(maps.Keys(r.Host.Usable)) {
		lane := envelope.Lane{Name: name}
		for _, mode := range []envelope.Mode{envelope.Advise, envelope.Work} {
			for _, id := range r.Host.Usable[name][mode] {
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
				about = append(about, builtin.Help(c.Builtin))
				if c.Builtin == "read" {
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
		lanes = append(lanes, envelope.Lane{Name: checkLane, Modes: []envelope.Mode{envelope.Advise}, Description: about})
	}
	return lanes
}

// rules words the policy, and the story so far, for a briefing.
func (r *run) rules() []string {
	rules := []string{fmt.Sprintf("The budget ends with round %d. Up to %d advise jobs run at once.", r.RoundLimit, r.Policy.MaxConcurrent)}
	add := func(applies bool, format string, args ...any) {
		if applies {
			rules = append(rules, fmt.Sprintf(format, args...))
		}
	}
	add(r.Policy.Work == WorkDeny, "The run is read-only: no work job is allowed.")
	add(r.Policy.Work == WorkAsk, "A dispatch with a work job is held until the user approves it.")
	add(len(r.Policy.Checks) > 0, `"complete" is accepted only if every check passes. Those not yet passed on the final tree are run for you then, at no cost in rounds, and a failure comes back as evidence.`)
	add(len(r.Policy.Protect) > 0, `These paths are protected, and "complete" is refused while one is changed: %q.`, r.Policy.Protect)
	add(r.Policy.Review != "", `On "complete" an independent reviewer reads the request and the diff, and must approve.`)
	add(r.Policy.Work != WorkDeny, "Leave git's config and hooks alone.")
	add(r.NoCheckpoints != "", "There are no checkpoints (%s), so jobs list no changes.", r.NoCheckpoints)
	if r.Talk.Briefed || len(r.All) == 0 {
		return rules
	}
	add(true, "You are taking over a run that has had %d jobs, and the listing of the workspace is from before them. The latest were:", len(r.All))
	for _, j := range r.latestJobs() {
		add(true, "%s (%s, %s): %.160q", j.Spec.Key, j.Spec.Lane, j.Spec.Mode, j.Spec.Task)
	}
	return rules
}
