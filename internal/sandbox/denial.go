package sandbox

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/cueline-go/cueline/internal/realpath"
)

// Neither kernel tells an ordinary user what it denied. So a denial is read from
// what the program printed, and believed only if the limits do forbid it.

const (
	maxDenials = 3
	// maxComplaints and maxLine bound the work on a hostile output.
	maxComplaints = 200
	maxLine       = 2 << 10
)

// complaints are the system's errors as programs print them, in lower case.
const (
	readOnlyComplaints   = "read-only file system|erofs|device or resource busy|ebusy"
	permissionComplaints = "permission denied|eacces|operation not permitted|eperm"
	missingComplaints    = "no such file|enoent|directory nonexistent|not found|cannot find module|does not exist"
	networkComplaints    = "network is unreachable|enotcached|enetunreach|eai_again|enotfound|failure in name resolution|could not resolve|" +
		"couldn't resolve|no such host|dial tcp: lookup|econnrefused|connection refused|couldn't connect|could not connect|failed to connect"
	privilegeComplaints = "no new privileges|bwrap: |effective uid is not 0|newuidmap|snap-confine"
)

// find returns where the first of the phrases is in text, or -1 and -1. A phrase
// must begin a word: "modulenotfounderror" is no ENOTFOUND.
func find(text, phrases string) (start, end int) {
	for phrase := range strings.SplitSeq(phrases, "|") {
		for i := 0; ; i++ {
			next := strings.Index(text[i:], phrase)
			if i += next; next < 0 {
				break
			} else if i == 0 || text[i-1] < 'a' || text[i-1] > 'z' {
				return i, i + len(phrase)
			}
		}
	}
	return -1, -1
}

func mentions(text, phrases string) bool {
	start, _ := find(text, phrases)
	return start >= 0
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}

// Explain says what the limits seem to have denied a program that failed with
// this output, and how a person can allow it. It returns "" if it finds nothing.
func (l *Limits) Explain(output string) string {
	if l.tool != nil && strings.HasPrefix(output, "bwrap: ") {
		return "the sandbox could not start the program"
	}
	var found, paths []string
	lines, complaints := strings.Split(colour.ReplaceAllString(output, ""), "\n"), 0
	for i := len(lines) - 1; i >= 0 && len(found) < maxDenials && complaints < maxComplaints; i-- {
		lower := lowerASCII(lines[i][:min(len(lines[i]), maxLine)])
		start, end := find(lower, readOnlyComplaints+"|"+permissionComplaints+"|"+missingComplaints)
		if start < 0 {
			continue
		}
		complaints++
		path := pathNear(lines[i][:start], lines[i][end:len(lower)], lines[max(0, i-3):i])
		if path == "" {
			continue
		}
		path = l.expand(path, l.Dir)
		if denial := l.explainPath(path, lower); denial != "" && !slices.Contains(paths, path) {
			found, paths = append(found, denial), append(paths, path)
		}
	}
	slices.Reverse(found)
	switch lower := lowerASCII(strings.Join(lines, "\n")); {
	case l.tool != nil && !l.Network && (mentions(lower, networkComplaints) || strings.Contains(lower, "reading file://") && strings.Contains(lower, "/cache/download/")):
		found = append(found, `the job had no network, not even the host's ports; a job that needs it must ask with "network": true`)
	case l.tool == nil && mentions(lower, privilegeComplaints):
		found = append(found, "a confined program cannot mount or gain privileges, as sudo, snaps and containers do; for checks, a run started with --unconfined-checks allows that")
	}
	return strings.Join(found, "; ")
}

var (
	colour = regexp.MustCompile("\x1b\\[[0-9;]*m")
	quoted = regexp.MustCompile("(?:^|[\\s(])['\"`‘]([^'\"`‘’]+)['\"`’]")
)

// pathNear picks the path that an error is about from the text around it:
//
//	EROFS: read-only file system, open '/a'    Node and Python: quoted, after it
//	Permission denied @ rb_sysopen - /a        Ruby: bare, after it
//	touch: cannot touch '/a': Read-only ...    quoted, before it
//	sh: 1: cannot create /a: Read-only ...     bare, right before it
//	failed to create `/a` ... Caused by: ...   Rust: on an earlier line
func pathNear(before, after string, earlier []string) string {
	lastQuoted := func(text string) string {
		if all := quoted.FindAllStringSubmatch(text[:min(len(text), maxLine)], -1); all != nil {
			return all[len(all)-1][1]
		}
		return ""
	}
	if path := lastQuoted(after); path != "" {
		return path
	}
	if _, path, ok := strings.Cut(after, " - /"); ok {
		path, _, _ = strings.Cut(path, " (")
		return "/" + path
	}
	before = strings.TrimRight(before, ": (")
	clause := before[strings.LastIndex(before, ": ")+1:]
	if path := lastQuoted(clause); path != "" {
		return path
	}
	if _, path, ok := strings.Cut(" "+clause, " /"); ok {
		return "/" + path
	}
	if words := strings.Fields(clause); len(words) > 0 {
		if last := words[len(words)-1]; len(words) == 1 && strings.Contains(before, ": ") || strings.ContainsAny(last, "/.") {
			return last
		}
		return ""
	}
	for _, line := range slices.Backward(earlier) {
		if path := lastQuoted(line); path != "" {
			return path
		}
	}
	return ""
}

func (l *Limits) explainPath(path, complaint string) string {
	who := "the sandbox"
	if l.tool == nil {
		who = "confinement"
	}
	target := realpath.Of(path)
	rule, rulePath := l.view.governing(target)
	missing := mentions(complaint, missingComplaints)
	// On Linux the sandbox refuses a write as a read-only file system does.
	refusedWrite := mentions(complaint, readOnlyComplaints) || (l.tool == nil || !canMount) && mentions(complaint, permissionComplaints)

	switch access := l.view.accessTo(target); {
	case within(target, realPaths(l.Hidden)...):
		return fmt.Sprintf("%s denied access to %q, which is cueline's own and cannot be allowed", who, path)
	case access == writable && (!rule.fixed || rulePath != target), !refusedWrite && (access != hidden || rule.access == readOnly):
		return ""
	case refusedWrite && within(target, l.mustNotWrite()...):
		return fmt.Sprintf("%s denied a write to %q: this job may only read that folder", who, path)
	case refusedWrite && (canMount || access != hidden):
		return fmt.Sprintf("%s denied a write to %q; %s", who, path, howToAllow("write", l.toAllow(target)))
	case exists(target):
		return fmt.Sprintf("%s hides %q; %s, or --allow-write", who, path, howToAllow("read", target))
	case !missing, isDir(filepath.Dir(target)) && !l.view.shows(filepath.Dir(target)):
		return fmt.Sprintf("%s hides the folder of %q; %s, or --allow-read", who, path, howToAllow("write", l.toAllow(target)))
	}
	return ""
}

// shows says whether a folder exists in the sandbox, if only as an empty one.
func (v *view) shows(dir string) bool {
	return slices.ContainsFunc(v.paths(), func(path string) bool { return realpath.Contains(dir, path) && v.rules[path].access != hidden })
}

// toAllow returns the path to allow for a write to target. A missing file needs
// its folder, unless that is as wide as the user's home.
func (l *Limits) toAllow(target string) string {
	if top, _, ok := strings.Cut(target, "/.git/"); ok {
		return filepath.Join(top, ".git") // git replaces its files through lock files
	}
	if exists(target) {
		return target
	}
	for !exists(filepath.Dir(target)) {
		target = filepath.Dir(target)
	}
	dir := filepath.Dir(target)
	wide := slices.Concat(realPaths(l.Hidden), realPaths(inFolder(l.Env.Home(), sharedFolders)))
	if holds(dir, wide...) {
		return target
	}
	return dir
}

func howToAllow(what, path string) string {
	how := fmt.Sprintf("the person can allow it with `cueline continue RUN --allow-%s %s`", what, shellquote.Join(path))
	if !exists(path) {
		how += " (after creating it, if it is to be a file)"
	}
	return how
}
