package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cueline-go/cueline/internal/disk"
)

// programList holds digests, by a description of what they are of.
type programList map[string]string

func (p programList) add(what, content string) {
	what = strings.ToValidUTF8(what, "?")
	p[what] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(p[what]+content)))
}

// programs finds all in the repository's own settings that makes git run a program.
func (r Repo) programs(ctx context.Context) programList {
	found := programList{}
	hooks := []string{filepath.Join(r.Common, "hooks")}
	records, err := r.records(ctx, r.Top, "config", "-z", "--list", "--show-scope", "--show-origin")
	if err != nil {
		found.add("a config file that git cannot read", contentOf(filepath.Join(r.Common, "config"))+contentOf(filepath.Join(r.Dir, "config.worktree")))
	}
	for record := range slices.Chunk(records[:len(records)/3*3], 3) {
		scope, origin := record[0], under(r.Top, strings.TrimPrefix(record[1], "file:"))
		key, value, _ := strings.Cut(record[2], "\n")
		if key == "core.hookspath" && scope != "command" {
			hooks = append(hooks, configPath(r.Top, value))
		}
		switch {
		case scope != "local" && scope != "worktree":
		case strings.HasPrefix(key, "includeif."):
			// Git has not read the file unless the condition holds right now.
			found.add("the setting "+key, value+contentOf(configPath(filepath.Dir(origin), value)))
		case runsProgram(key, value):
			found.add("the setting "+key, value)
		}
	}
	// An attribute can switch on a filter that the user's own settings define.
	for word := range strings.FieldsSeq(contentOf(filepath.Join(r.Common, "info", "attributes"))) {
		if name, driver, _ := strings.Cut(word, "="); driver != "" && driver != "lfs" && slices.Contains([]string{"filter", "diff", "merge"}, name) {
			found.add("the file .git/info/attributes", word)
		}
	}
	for _, dir := range slices.Compact(hooks) {
		entries, _ := os.ReadDir(dir) // a folder that cannot be listed holds no hooks
		for _, e := range entries {
			name := filepath.Join(dir, e.Name())
			info, err := os.Stat(name) // it follows links, as git does
			// A hook that is not executable yet counts too, since a mode is easily overlooked.
			if err != nil || info.IsDir() || strings.Contains(e.Name(), ".") && !strings.HasSuffix(name, ".exe") && (info.Mode()&0o111 == 0 || strings.HasSuffix(name, ".sample")) {
				continue
			}
			if content := contentOf(name); !lfsHook().MatchString(content) {
				shown, _ := filepath.Rel(r.Top, name)
				found.add("the hook "+filepath.ToSlash(shown), content)
			}
		}
	}
	return found
}

// lfsHook matches the hooks that Git LFS installs. Their message may be any text
// that the shell expands nothing in.
var lfsHook = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^#!/bin/sh\n(command -v git-lfs >/dev/null 2>&1 \|\| \{ (echo|printf) >&2( "([^"$\\` + "`" + `]|\\n)*")+; exit [02]; \}\n)?git lfs [a-z-]+ "\$@"\n?$`)
})

// runsProgram reports whether a setting names a program, or a place to find one.
// The list follows git-config(1). Git prints keys in lower case.
func runsProgram(key, value string) bool {
	section, _, _ := strings.Cut(key, ".")
	name := key[strings.LastIndexByte(key, '.')+1:]
	isSwitch := slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "0", "1"}, strings.ToLower(value))
	switch {
	case strings.HasPrefix(key, "filter.lfs.") && isLFSCommand(value):
		return false
	case section == "alias", section == "hook":
		return true
	case section == "pager", key == "core.fsmonitor":
		return !isSwitch
	case section == "protocol":
		return key == "protocol.allow" || key == "protocol.ext.allow"
	case section == "url":
		return strings.Contains(key, "::") && !strings.Contains(key, "[")
	case name == "url" || name == "pushurl" || name == "remote" || name == "pushremote" || name == "pushdefault":
		// NAME::ADDRESS runs the helper git-remote-NAME, and ext:: any command.
		helper, _, found := strings.Cut(value, "::")
		return found && !strings.ContainsAny(helper, "/[")
	case name == "update":
		return strings.HasPrefix(value, "!")
	case name == "path":
		return slices.Contains([]string{"difftool", "mergetool", "browser", "man", "lfs"}, section)
	case name == "smtpserver":
		return filepath.IsAbs(value)
	}
	return slices.ContainsFunc([]string{"cmd", "command", "hook", "program"}, func(end string) bool { return strings.HasSuffix(name, end) }) ||
		slices.Contains([]string{
			"hookspath", "templatedir", "editor", "pager", "askpass", "gitproxy", "helper", "external", "textconv", "driver", "clean", "smudge",
			"process", "uploadpack", "receivepack", "vcs", "difffilter", "tunnel", "httpd", "browser", "standalonetransferagent",
		}, name)
}

func isLFSCommand(value string) bool {
	return slices.Contains([]string{
		"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs smudge --skip -- %f", "git-lfs filter-process", "git-lfs filter-process --skip",
	}, value)
}

// contentOf returns a file's content or, for one that cannot be read, what tells
// its versions apart.
func contentOf(name string) string {
	data, err := disk.Read(os.OpenFile, name, 64<<20)
	if info, missing := os.Stat(name); err != nil && missing == nil {
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	return string(data)
}
