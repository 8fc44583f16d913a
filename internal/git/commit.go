package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Entry is a path's mode and object, as in "100644 4b82...". It is empty for a
// path that is absent.
type Entry string

// ID returns the object's id.
func (e Entry) ID() string {
	_, id, _ := strings.Cut(string(e), " ")
	return id
}

// A Draft is a commit in the making: HEAD with some paths as they are on disk. It
// is built in an index of its own, so the user's staged work stays out of it.
type Draft struct {
	git Command
	// Parent is HEAD's commit, and empty on a branch that has none.
	Parent, Tree string
	// Head, Staged and OnDisk hold the entries of the paths.
	Head, Staged, OnDisk map[string]Entry
}

// Ignored returns those of the paths that git ignores and does not track.
func (r Repo) Ignored(ctx context.Context, paths []string) []string {
	var out strings.Builder
	_ = Command{Dir: r.Top, Stdin: joinRecords(paths)}.Run(ctx, &out, "check-ignore", "-z", "--stdin") // it fails if none is
	ignored, _ := splitRecords(out.String(), nil)
	return ignored
}

func joinRecords(records []string) io.Reader {
	if len(records) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(records, "\x00") + "\x00")
}

// Draft drafts a commit of paths, which count from the top. Git's filters, such as
// LFS and line ends, apply as they do for git add.
func (r Repo) Draft(ctx context.Context, paths []string) (d Draft, err error) {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(r.Dir, name)); err == nil {
			return d, errors.New("git is in the middle of a merge, a rebase or the like")
		}
	}
	dir, err := os.MkdirTemp("", "cueline-index-")
	if err != nil {
		return d, err
	}
	defer os.RemoveAll(dir)
	d.git = Command{Dir: r.Top}
	own := Command{Dir: r.Top, Env: []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}, Config: []string{"core.splitIndex=false", "core.sparseCheckout=false"}}
	if d.Staged, err = d.git.entries(ctx); err != nil {
		return d, err
	}
	if d.Parent, _ = d.git.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); d.Parent != "" {
		if _, err = own.Output(ctx, "read-tree", d.Parent); err != nil {
			return d, err
		}
	}
	if d.Head, err = own.entries(ctx); err != nil {
		return d, err
	}
	adding := own
	adding.Stdin = joinRecords(paths)
	if _, err = adding.Output(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return d, err
	}
	if d.OnDisk, err = own.entries(ctx); err == nil {
		d.Tree, err = own.Output(ctx, "write-tree")
	}
	return d, err
}

func (c Command) entries(ctx context.Context) (map[string]Entry, error) {
	records, err := c.Records(ctx, "ls-files", "--stage", "-z")
	entries := make(map[string]Entry, len(records))
	for _, record := range records {
		info, path, _ := strings.Cut(record, "\t")
		entries[path] = Entry(info[:strings.LastIndexByte(info, ' ')])
	}
	return entries, err
}

// Hash returns the id that content would have if it were added at path.
func (d Draft) Hash(ctx context.Context, path string, content io.Reader) (string, error) {
	hashing := d.git
	hashing.Stdin = content
	return hashing.Output(ctx, "hash-object", "--stdin", "--path="+path)
}

// Commit makes the commit under the user's identity, signed if their settings say
// so, and moves HEAD to it. With a branch, it creates that and switches to it.
// Whichever step a crash interrupts, doing it all again finishes the work.
func (d Draft) Commit(ctx context.Context, paths []string, message, branch string) (commit string, err error) {
	args := []string{"commit-tree", d.Tree}
	if d.Parent != "" {
		args = append(args, "-p", d.Parent)
	}
	if sign, _ := d.git.Output(ctx, "config", "--type=bool", "commit.gpgSign"); sign == "true" {
		args = append(args, "-S")
	}
	committing := d.git
	committing.Stdin = strings.NewReader(message)
	if commit, err = committing.Output(ctx, args...); err != nil {
		return "", err
	}

	ref, old := "HEAD", d.Parent
	if branch != "" && branch != d.Branch(ctx) {
		if _, err := d.git.Output(ctx, "check-ref-format", "refs/heads/"+branch); err != nil || strings.HasPrefix(branch, "-") {
			return "", fmt.Errorf("%q cannot be the name of a branch", branch)
		}
		ref = "refs/heads/" + branch
		old, _ = d.git.Output(ctx, "rev-parse", "--quiet", "--verify", ref)
		if was, _ := d.git.Output(ctx, "log", "-1", "--format=%T %P", ref, "--"); old != "" && was != d.Tree+" "+d.Parent {
			return "", fmt.Errorf("the branch %s exists already", branch)
		}
	}
	if err := d.stage(ctx, paths); err != nil {
		return "", err
	}
	if _, err = d.git.Output(ctx, "update-ref", "-m", "commit: by cueline", ref, commit, old); err == nil && ref != "HEAD" {
		_, err = d.git.Output(ctx, "symbolic-ref", "HEAD", ref)
	}
	return commit, err
}

// stage brings the user's index into line for these paths, and no others.
func (d Draft) stage(ctx context.Context, paths []string) error {
	var lines []string
	for _, path := range paths {
		// Removals go first, since a file may take a folder's place.
		if entry := d.OnDisk[path]; entry != "" {
			lines = append(lines, string(entry)+"\t"+path)
		} else {
			lines = slices.Insert(lines, 0, "0 "+strings.Repeat("0", len(d.Tree))+"\t"+path)
		}
	}
	staging := d.git
	staging.Stdin = joinRecords(lines)
	_, err := staging.Output(ctx, "update-index", "-z", "--index-info")
	return err
}

// Branch returns the current branch, or nothing if HEAD is detached.
func (d Draft) Branch(ctx context.Context) string {
	branch, _ := d.git.Output(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	return branch
}

// Find returns the latest commit on this branch whose message holds the text, if any.
func (d Draft) Find(ctx context.Context, text string) string {
	commit, _ := d.git.Output(ctx, "log", "-1", "--format=%H", "--fixed-strings", "--grep="+text, "HEAD", "--")
	return commit
}
