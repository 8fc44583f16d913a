package git

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// refs lists "VALUE NAME" lines. A stash's name is "stash/" and its commit.
func (r Repo) refs(ctx context.Context) string {
	var list strings.Builder
	branch, onBranch := strings.CutPrefix(pointer(filepath.Join(r.Dir, "HEAD")), "ref: refs/heads/")
	if onBranch {
		fmt.Fprintln(&list, branch, "branch")
	}
	out, _ := r.read(ctx, r.Top, "show-ref", "--head") // it fails in a repository with no commit
	for line := range strings.SplitSeq(out, "\n") {
		switch _, name, _ := strings.Cut(line, " "); {
		case name == "HEAD" && !onBranch, strings.HasPrefix(name, "refs/heads/"), strings.HasPrefix(name, "refs/tags/"):
			fmt.Fprintln(&list, line)
		case name == "refs/stash":
			stashes, _ := r.read(ctx, r.Top, "rev-list", "--walk-reflogs", name, "--")
			for commit := range strings.FieldsSeq(stashes) {
				fmt.Fprintln(&list, commit, "stash/"+commit)
			}
		}
	}
	return list.String()
}

// Activity says in words how two lists of [State.Refs] differ. It names the commit
// of whatever is gone, so that a person can get it back.
func (r Repo) Activity(ctx context.Context, before, after string) (activity []string) {
	const most = 20
	old, now := parseRefs(before), parseRefs(after)
	all := maps.Clone(old)
	maps.Copy(all, now)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		was, is := old[name], now[name]
		if was == is {
			continue
		} else if len(activity) == most {
			return append(activity, "changed more refs")
		}
		if text := r.describeChange(ctx, name, was, is); text != "" {
			activity = append(activity, text)
		}
	}
	return activity
}

func (r Repo) describeChange(ctx context.Context, name, was, is string) string {
	what := strings.NewReplacer("refs/heads/", "branch ", "refs/tags/", "tag ").Replace(name)
	switch stash := strings.HasPrefix(name, "stash/"); {
	case name == "branch" && was != "" && is != "":
		return fmt.Sprintf("switched from branch %s to %s", was, is)
	case name == "branch", name == "HEAD" && is == "":
		return ""
	case name == "HEAD" && was == "":
		return fmt.Sprintf("detached HEAD at commit %.12s", is)
	case stash && is == "":
		return fmt.Sprintf("dropped the stash %.12s", was)
	case stash:
		return fmt.Sprintf("added the stash %.12s", is)
	case is == "":
		return fmt.Sprintf("deleted %s, which was at commit %.12s", what, was)
	case was == "":
		return fmt.Sprintf("created %s at commit %.12s", what, is)
	}
	if _, err := r.read(ctx, r.Top, "merge-base", "--is-ancestor", was, is); err == nil {
		return fmt.Sprintf("committed to %s, from %.12s to %.12s", what, was, is)
	}
	return fmt.Sprintf("moved %s from commit %.12s to %.12s", what, was, is)
}

func parseRefs(list string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(list) {
		value, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = value
	}
	return refs
}
