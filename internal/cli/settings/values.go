package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/home"
)

// Positive parses a whole number from 1 up.
func Positive(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a number from 1 up", value)
	}
	return n, nil
}

// JobsAtOnce parses the setting "profile".
func JobsAtOnce(profile string) (int, error) {
	number, _ := Positive(profile)
	if n := cmp.Or(map[string]int{"conservative": 2, "balanced": 4, "fast": 6}[profile], number); n > 0 {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not conservative, balanced, fast or a number from 1 up", profile)
}

// Duration is time.ParseDuration that also takes days, as in 30d.
func Duration(value string) (time.Duration, error) {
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

func asGiven(value string) (string, error) { return value, nil }

func notEmpty(value string) (string, error) {
	if strings.TrimSpace(value) == "" {
		return "", errors.New("it is empty")
	}
	return value, nil
}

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

func cleanPath(value string) (string, error) {
	if _, err := notEmpty(value); err != nil {
		return "", err
	}
	return home.Expand(value)
}

// cleanVariable never quotes what follows "=", which may be a secret.
func cleanVariable(value string) (string, error) {
	if name, _, hasValue := strings.Cut(value, "="); hasValue {
		return "", fmt.Errorf("it takes only a name: set %[1]s in your shell, and give just %[1]s here", name)
	} else if name == "" || strings.ContainsAny(name, ", \t") {
		return "", fmt.Errorf("%q is not the name of one variable; give each name by itself", name)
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
	words, err := argv.Split(value)
	if err == nil {
		words[0], err = anchored(words[0])
	}
	return shellquote.Join(words...), err
}

// cleanExactProgram leaves a relative path as it is, since it counts from the workdir.
func cleanExactProgram(value string) (string, error) {
	_, err := argv.SplitExact(value, "")
	return strings.TrimSpace(value), err
}
