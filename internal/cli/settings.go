package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"github.com/cueline-go/cueline/internal/home"
)

// A setting is a flag whose value can also come from the environment or be saved.
type setting struct {
	name, fallback, usage string
	// clean checks a value, and makes it mean the same in any folder.
	clean func(string) (string, error)
	// controllers are those that read the setting, if it is not for all.
	controllers []string
	// fixed marks what a run's first event settles. The others are kept in its
	// labels, so that continue needs no flag repeated.
	fixed bool
}

func controllers() []string { return []string{"chatgpt", "command", "openai", "relay"} }

func settings() []setting {
	chatgpt, openai := []string{"chatgpt"}, []string{"openai"}
	return []setting{
		{name: "controller", fallback: "chatgpt", clean: oneOf(controllers()...), usage: "who directs the run: `NAME` is chatgpt, command, openai or relay"},
		{name: "controller-cmd", controllers: []string{"command"}, clean: cleanProgram, usage: "the `\"PROGRAM ARGS\"` of the command controller, run without a shell"},
		{name: "model", controllers: slices.Concat(chatgpt, openai), clean: asGiven, usage: "the `MODEL`: a label of the page's picker, or the API's name for it"},
		{name: "base-url", controllers: openai, clean: cleanURL, usage: "the `URL` of a Chat Completions server, for the openai controller"},
		{name: "chatgpt-url", controllers: chatgpt, clean: cleanURL, usage: "the `URL` of the site, a project or a conversation"},
		{name: "chrome", controllers: chatgpt, clean: anchored, usage: "the `PATH` of Chrome or Chromium, if it is in no usual place"},
		{name: "attach", controllers: chatgpt, clean: asGiven, usage: "use the running browser with this debugging `URL`"},
		{name: "headless", controllers: chatgpt, clean: cleanSwitch, usage: "start the browser without a window"},
		{name: "selectors", controllers: chatgpt, clean: home.Expand, usage: "a JSON `FILE` that mends the page's selectors"},
		{name: "notify", clean: cleanProgram, usage: "run `\"PROGRAM ARGS\"`, with the event as JSON on its input, when the run ends or needs you"},
		{name: "config", fixed: true, clean: home.Expand, usage: "the routing `FILE` that registers the workers"},
		{name: "profile", fixed: true, fallback: "balanced", clean: checked(jobsAtOnce), usage: "jobs at once: `PROFILE` is conservative (2), balanced (4), fast (6) or a number"},
		{name: "work", fixed: true, fallback: "allow", clean: oneOf("allow", "ask", "deny"), usage: "whether jobs may change files: `POLICY` is allow, ask or deny"},
		{name: "max-rounds", fixed: true, fallback: "12", clean: checked(positive), usage: "pause after `N` rounds"},
		{name: "max-duration", fixed: true, clean: checked(parseDuration), usage: "pause after this `TIME`, such as 90m"},
	}
}

func (s setting) env() string {
	return "CUELINE_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

func (s setting) serves(controller string) bool {
	return s.controllers == nil || slices.Contains(s.controllers, controller)
}

// addSettings gives a command the flags of the settings that keep accepts.
func addSettings(flags *pflag.FlagSet, keep func(setting) bool) {
	flags.SortFlags = false
	for _, s := range settings() {
		switch {
		case !keep(s):
		case s.name == "headless":
			flags.Bool(s.name, false, s.usage)
		default:
			flags.String(s.name, s.fallback, s.usage)
		}
	}
}

// A choice is a setting's value, and where it came from.
type choice struct {
	Value  string `json:"value"`
	Source source `json:"source"`
}

type source string

// The sources, strongest first.
const (
	fromFlag    source = "flag"
	fromRun     source = "run"
	fromEnv     source = "environment"
	fromProject source = "project"
	fromUser    source = "user"
	fromDefault source = "default"
)

// choices holds every setting by its name.
type choices map[string]choice

func (c choices) value(name string) string { return c[name].Value }

// choose settles every setting for the project in dir.
func (a *app) choose(flags *pflag.FlagSet, dir string) (choices, error) {
	folders, chosen := a.settingsFolders(dir), choices{}
	for _, s := range settings() {
		c, place, err := a.lookUp(s, flags, folders)
		if err != nil {
			return nil, err
		}
		if c.Value != "" {
			c.Value, err = s.clean(c.Value)
		}
		if err != nil && c.Source == fromFlag {
			return nil, misusef("%s: %w", place, err)
		} else if err != nil {
			return nil, failure(codeSetting, "correct or unset it", "%s: %w", place, err)
		}
		chosen[s.name] = c
	}
	return chosen, nil
}

func (a *app) lookUp(s setting, flags *pflag.FlagSet, folders []settingsFolder) (_ choice, place string, _ error) {
	if flags.Changed(s.name) {
		return choice{flags.Lookup(s.name).Value.String(), fromFlag}, "--" + s.name, nil
	}
	if value := strings.TrimSpace(os.Getenv(s.env())); value != "" {
		return choice{value, fromEnv}, s.env(), nil
	}
	for _, settingsFolder := range folders {
		value, err := a.readText(settingsFolder.path(s.name))
		if !errors.Is(err, os.ErrNotExist) {
			return choice{strings.TrimSpace(value), settingsFolder.source}, settingsFolder.path(s.name), err
		}
	}
	return choice{s.fallback, fromDefault}, "", nil
}

func asGiven(value string) (string, error) { return value, nil }

func oneOf(allowed ...string) func(string) (string, error) {
	return func(value string) (string, error) {
		if !slices.Contains(allowed, value) {
			return "", fmt.Errorf("%q is not one of %s", value, strings.Join(allowed, ", "))
		}
		return value, nil
	}
}

func checked[T any](parse func(string) (T, error)) func(string) (string, error) {
	return func(value string) (string, error) {
		_, err := parse(value)
		return value, err
	}
}

func positive(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a number from 1 up", value)
	}
	return n, nil
}

func jobsAtOnce(profile string) (int, error) {
	number, _ := positive(profile)
	if n := cmp.Or(map[string]int{"conservative": 2, "balanced": 4, "fast": 6}[profile], number); n > 0 {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not conservative, balanced, fast or a number from 1 up", profile)
}

// parseDuration also takes whole days.
func parseDuration(value string) (time.Duration, error) {
	text, unit := value, time.Duration(1)
	if days, ok := strings.CutSuffix(value, "d"); ok {
		text, unit = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d*unit/unit != d {
		return 0, fmt.Errorf("%q is not a length of time, such as 90m, 2h or 30d", value)
	}
	return d * unit, nil
}

func cleanSwitch(value string) (string, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return "", fmt.Errorf("%q is not true or false", value)
	}
	return strconv.FormatBool(on), nil
}

func cleanURL(value string) (string, error) {
	if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("it is not an http:// or https:// URL")
	}
	return value, nil
}

// anchored makes a program's relative path absolute. A bare name is left to be
// found on PATH.
func anchored(program string) (string, error) {
	if filepath.Base(program) == program {
		return program, nil
	}
	return home.Expand(program)
}

func cleanProgram(value string) (string, error) {
	argv, err := splitProgram(value)
	if err == nil {
		argv[0], err = anchored(argv[0])
	}
	return shellquote.Join(argv...), err
}

// splitProgram splits a command into words as a shell would. It refuses what
// only a shell could run, which would otherwise pass as arguments: a check of
// "true && false" must not succeed.
func splitProgram(value string) ([]string, error) {
	argv, err := shellquote.Split(value)
	if err != nil {
		return nil, fmt.Errorf("cannot split %q into words: %w", value, err)
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("it names no program")
	}
	bare := strings.Fields(value)
	for _, operator := range []string{"&&", "||", "|", ";", ">", ">>", "<", "2>&1"} {
		if slices.Contains(argv, operator) && slices.Contains(bare, operator) {
			return nil, fmt.Errorf("%q needs a shell, and none is used: write sh -c '...'", operator)
		}
	}
	return argv, nil
}
