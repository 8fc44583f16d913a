package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/adapters/plan"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) printNext(ctx context.Context, out *terminal.Stream, state *cueline.State) {
	printCommands(out, "Next", a.nextCommands(ctx, state))
}

func printCommands(out *terminal.Stream, title string, commands []string) {
	if len(commands) > 0 {
		view.Heading(out, title)
		out.Println(terminal.Indented("  ", display.Plain(strings.Join(commands, "\n"))))
	}
}

// nextCommands returns what to type next, in order.
func (a *app) nextCommands(ctx context.Context, state *cueline.State) []string {
	if state.Status.Final() {
		return a.commandsAfterEnd(ctx, state)
	}
	on := func(verb string) string { return a.commandOn(verb, state.RunID) }
	resume := on("continue") + secretFlags(state)
	// thenResume follows a command with continue, unless the run will go on by itself.
	thenResume := func(command string, restartsDetached bool) []string {
		if steer.HasDriver(state) || restartsDetached && wasDetached(state) && secretFlags(state) == "" {
			return []string{command}
		}
		return []string{command, resume}
	}
	var code cueline.Code
	if state.Pause != nil {
		code = state.Pause.Code
	}
	held := slices.IndexFunc(state.Jobs, func(j cueline.Job) bool { return j.Held })
	switch {
	case state.Approval != nil:
		return thenResume(on("approve")+"    # or: "+on("deny")+` "REASON"`, false)
	case state.Question != "":
		return thenResume(on("say")+` "YOUR ANSWER"`, true)
	case held >= 0:
		return thenResume(on("say")+" --job "+state.Jobs[held].Spec.Key+` "WHAT TO DO"`, true)
	case state.Turn != nil && state.Adapter == "relay":
		return []string{on("prompt") + "    # give this to the chat", on("answer") + "    # and its reply to this"}
	case steer.HasDriver(state):
		return []string{on("log -f")}
	case code == controller.CodeGitChanged && changedGitSettings(state) != "":
		return thenResume(on("accept")+"    # once you have read what git would run", true)
	case code == controller.CodeStagnant && len(state.UnseenNotes) == 0:
		return thenResume(on("say")+` "WHAT TO TRY"`, true)
	case code == chatgpt.CodeSignInRequired || code == chatgpt.CodeChallenge:
		return []string{"cueline login", resume}
	case code == plan.CodeSignedOut:
		return []string{"cueline login --plan", resume}
	case code == chatgpt.CodeConversationMissing:
		return []string{on("continue --new-conversation") + secretFlags(state)}
	}
	return []string{resume}
}

func (a *app) commandsAfterEnd(ctx context.Context, state *cueline.State) (next []string) {
	on := func(verb string) string { return a.commandOn(verb, state.RunID) }
	var chain string
	if state.Parent != nil { // as commit covers it
		chain = " --chain"
	}
	if state.Changes.Total > 0 || state.Changes.Unknown != "" {
		next = append(next, on("diff"+chain), on("receipt"+chain))
	}
	if a.undoneFiles(ctx, state).Total > 0 {
		next = append(next, on("redo"))
	} else if state.Status == cueline.Complete && hasUncommittedChanges(ctx, state) {
		if next = append(next, on("commit")); worktreeOf(state) != nil {
			next[len(next)-1] += "    # or, to change your own checkout: " + on("apply")
		}
	}
	if exists(state.Workdir) && state.Status != cueline.Cancelled {
		followUp := on("followup") + secretFlags(state)
		for _, gate := range state.Gates {
			if gate.Kind == controller.GateProtect && gate.Status == controller.GateFailed {
				followUp += " --unprotect " + argv.Quote(gate.Name)
			}
		}
		next = append(next, followUp+` "WHAT NEXT"`)
	}
	return next
}

// commandOn returns a command line that acts on a run of this store.
func (a *app) commandOn(verb, runID string) string {
	command := "cueline " + verb + " " + runID
	if a.storeURL != "" {
		command += " --store " + argv.Quote(masked(a.storeURL))
	}
	return command
}
