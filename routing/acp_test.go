package routing_test

import (
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
)

func TestAnACPCandidateIsResolved(t *testing.T) {
	is := is.New(t)
	config, err := routing.Parse("routing.json", withCandidate(`"id": "x", "argv": ["x", "acp"], "acp": true, "agent": true, "acp_modes": {"advise": "plan"}`))
	is.NoErr(err)
	req := routing.Request{Workspace: "/w", Spec: envelope.JobSpec{Lane: "a", Runner: "x", Mode: envelope.Advise, Task: "/logout"}}
	job, err := config.Resolve(req)
	is.NoErr(err)
	is.Equal([]any{job.ACP, job.ACPMode, job.Argv}, []any{true, "plan", []string{"x", "acp"}})
	is.True(strings.Contains(job.Stdin, "\n/logout\n") && strings.Contains(job.Stdin, "end with your question"))

	config.Lanes["a"].Candidates[0].Argv[1] = "{task}"
	_, err = config.Resolve(req)
	refused(t, err, "ROUTE_TEMPLATE_TASK_DUPLICATE", "remove {task}")
}

func TestMistakesInAnACPCandidate(t *testing.T) {
	for keys, want := range map[string]string{
		`"acp_agent": "claude"`:                                `has no effect without "acp"`,
		`"acp_modes": {"work": "x"}`:                           `has no effect without "acp"`,
		`"acp": true, "acp_mode": "plan"`:                      `did you mean "acp_modes"`,
		`"acp": true, "acp_modes": {"plan": "x"}`:              "is no mode",
		`"acp": true, "task_input": "script"`:                  "gets its task through the protocol",
		`"acp": true, "output": "claude"`:                      "gives its answer through the protocol",
		`"acp": true, "known_agent": true`:                     `name the agent in "acp_agent"`,
		`"acp": true, "acp_agent": "clippy"`:                   "is no known agent",
		`"acp": true, "acp_agent": "agy", "use_sandbox": true`: "hides the sign-in",
	} {
		_, err := routing.Parse("routing.json", withCandidate(`"id": "x", "argv": ["x"], `+keys))
		refused(t, err, "ROUTING_CONFIG_INVALID", want)
	}
}

func TestAReviewerCannotWorkAsALiveAgent(t *testing.T) {
	resolve := func(lane, candidate, reviewer string) error {
		_, err := routing.Default().Resolve(routing.Request{Exclude: reviewer, Spec: envelope.JobSpec{Lane: lane, Runner: candidate, Mode: envelope.Work, Task: "x"}})
		return err
	}
	refused(t, resolve("live", "claude-live", "claude-default"), "ROUTE_RUNNER_FORBIDDEN", "both work and review")
	refused(t, resolve("codex", "codex-default", "codex-live"), "ROUTE_RUNNER_FORBIDDEN", "both work and review")
	is.New(t).NoErr(resolve("live", "codex-live", "claude-default"))
}
