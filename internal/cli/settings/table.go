// Package settings holds the command's settings: flags whose values can also come
// from the environment, or be saved for a project or for the user.
package settings

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/cueline-go/cueline/internal/home"
)

// A Setting describes one setting.
type Setting struct {
	Name string
	Kind Kind
	// Controllers are those that read the setting, if it is not for all.
	Controllers []string
	// Fixed marks what a run's first event records. The others are kept in its
	// labels, so that continue needs no flag repeated.
	Fixed bool
	// Clean checks a value, and makes it mean the same in any folder.
	Clean func(string) (string, error)

	fallback, usage string
}

// A Kind says how many values a setting takes.
type Kind int

// A Single setting and a Switch take the value of the strongest source. The values
// of a List add up, so that no flag drops a saved check.
const (
	Single Kind = iota
	Switch
	List
)

// Controllers returns the values of the setting "controller".
func Controllers() []string { return []string{"chatgpt", "command", "openai", "plan", "relay"} }

// All returns every setting.
func All() []Setting {
	chatgpt, openai, apis := []string{"chatgpt"}, []string{"openai"}, []string{"openai", "plan"}
	controller := []Setting{
		{Name: "controller", fallback: "chatgpt", Clean: oneOf(Controllers()...), usage: "who directs the run: `NAME` is chatgpt (the page), plan, openai, relay (copy and paste) or command"},
		{Name: "controller-cmd", Controllers: []string{"command"}, Clean: cleanProgram, usage: "the `\"PROGRAM ARGS\"` of the command controller, run without a shell"},
		{Name: "model", Controllers: slices.Concat(chatgpt, apis), Clean: asGiven, usage: "the `MODEL`, as the ChatGPT page or the API names it"},
		{Name: "base-url", Controllers: openai, Clean: cleanURL, usage: "the `URL` of the API, if it is not OpenAI's"},
		{Name: "api", Controllers: openai, Clean: oneOf("chat", "responses"), usage: "the `API` of the openai controller: chat or responses (default: chat, if it serves the model)"},
		{Name: "effort", Controllers: apis, Clean: oneOf("none", "minimal", "low", "medium", "high", "xhigh", "max"), usage: "how hard the model thinks: `LEVEL` is none, minimal, low, medium, high, xhigh or max"},
		{Name: "no-store", Kind: Switch, Controllers: openai, Clean: cleanSwitch, usage: "ask the Responses API to store nothing; a crash then loses the reply under way"},
		{Name: "max-output-tokens", Controllers: openai, Clean: checked(Positive), usage: "at most `N` tokens in a reply, reasoning included"},
		{Name: "chatgpt-url", Controllers: chatgpt, Clean: cleanURL, usage: "the `URL` of the ChatGPT site, a project or a conversation"},
		{Name: "chrome", Controllers: chatgpt, Clean: anchored, usage: "the `PATH` of Chrome or Chromium, if it is not found"},
		{Name: "attach", Controllers: chatgpt, Clean: asGiven, usage: "use the running browser with this debugging `URL`"},
		{Name: "headless", Kind: Switch, Controllers: chatgpt, Clean: cleanSwitch, usage: "start the browser without a window"},
		{Name: "selectors", Controllers: chatgpt, Clean: home.Expand, usage: "a JSON `FILE` of CSS selectors, for a ChatGPT page that has changed"},
		{Name: "notify", Clean: cleanProgram, usage: "run `\"PROGRAM ARGS\"`, with the event as JSON on its input, when the run ends or needs you"},
	}
	fixed := []Setting{
		{Name: "check", Kind: List, Clean: cleanExactProgram, usage: "complete only if `\"PROGRAM ARGS\"` succeeds; repeats"},
		{Name: "protect", Kind: List, Clean: notEmpty, usage: "complete only if this `PATH` or quoted glob is unchanged; repeats"},
		{Name: "check-timeout", fallback: "10m", Clean: checked(Duration), usage: "the `TIME` that each check may take"},
		{Name: "sandbox-checks", Kind: Switch, Clean: cleanSwitch, usage: "run checks in the sandbox, away from your credentials and the network"},
		{Name: "setup", Clean: cleanExactProgram, usage: "run `\"PROGRAM ARGS\"`, such as \"npm ci\", in a new worktree before the run starts"},
		{Name: "env", Kind: List, Clean: cleanVariable, usage: "give jobs the variable `NAME` as it is now, wherever the run is continued; repeats"},
		{Name: "context", Clean: oneOf("auto", "none"), usage: "choose code for the first prompt: `MODE` is auto or none (default: auto, but none for the command controller)"},
		{Name: "check-wait", Clean: checked(Duration), usage: "the `TIME` that the first prompt waits for the checks' output (default 1m)"},
		{Name: "prompt-budget", Clean: checked(Positive), usage: "at most `N` characters in a prompt, beside the request (default 60000 for a chat)"},
		{Name: "evidence", Clean: oneOf("plain", "json"), usage: "how prompts show jobs' output: `FORMAT` is plain or json (default: plain for a chat)"},
		{Name: "no-questions", Kind: Switch, Clean: cleanSwitch, usage: "do not let the controller ask you questions"},
		{Name: "work", fallback: "allow", Clean: oneOf("allow", "ask", "deny"), usage: "whether jobs may change files: `POLICY` is allow, ask or deny"},
		{Name: "network", fallback: "ask", Clean: oneOf("allow", "ask", "deny"), usage: "whether sandboxed jobs may use the network: `POLICY` is allow, ask or deny"},
		{Name: "allow-read", Kind: List, Clean: cleanPath, usage: "let sandboxed jobs read `PATH` too; repeats"},
		{Name: "allow-write", Kind: List, Clean: cleanPath, usage: "let jobs and checks write to `PATH` too; repeats"},
		{Name: "config", Clean: home.Expand, usage: "the routing `FILE`, which registers the workers"},
		{Name: "profile", fallback: "balanced", Clean: checked(JobsAtOnce), usage: "jobs at once: `PROFILE` is conservative (2), balanced (4), fast (6) or a number"},
		{Name: "max-rounds", fallback: "12", Clean: checked(Positive), usage: "pause after `N` rounds, each one message to the chat"},
		{Name: "max-duration", Clean: checked(Duration), usage: "pause after this `TIME`, such as 90m"},
	}
	for i := range fixed {
		fixed[i].Fixed = true
	}
	return append(controller, fixed...)
}

// Named returns the setting with that name.
func Named(name string) (Setting, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(s Setting) bool { return s.Name == name }); i >= 0 {
		return all[i], true
	}
	return Setting{}, false
}

// Serves reports whether that controller reads the setting.
func (s Setting) Serves(controller string) bool {
	return s.Controllers == nil || slices.Contains(s.Controllers, controller)
}

// Variable returns the name of the setting's environment variable.
func (s Setting) Variable() string {
	return "CUELINE_" + strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))
}

// AddFlags defines the flags of the settings that keep accepts.
func AddFlags(flags *pflag.FlagSet, keep func(Setting) bool) {
	flags.SortFlags = false
	for _, s := range All() {
		switch {
		case !keep(s):
		case s.Kind == Switch:
			flags.Bool(s.Name, false, s.usage)
		case s.Kind == List:
			flags.StringArray(s.Name, nil, s.usage)
		default:
			flags.String(s.Name, s.fallback, s.usage)
		}
	}
}
