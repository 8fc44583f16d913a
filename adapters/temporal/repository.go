package temporal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// A repository is a git folder that no job has written to: the .git of the
// driver's copy, or the store in which a worker keeps one job's trees.
type repository string

// command is cut off from the user's settings, so no filter or autocrlf applies.
func (r repository) command() git.Command {
	return git.Command{Dir: string(r), Private: true, Config: []string{"core.protectHFS=true", "core.protectNTFS=true"}, Env: []string{
		"GIT_DIR=.", "GIT_AUTHOR_NAME=cueline", "GIT_AUTHOR_EMAIL=cueline@invalid", "GIT_COMMITTER_NAME=cueline", "GIT_COMMITTER_EMAIL=cueline@invalid",
	}}
}

func (r repository) init(ctx context.Context) error {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return err
	}
	return r.command().Run(ctx, nil, "init", "--quiet", "--bare", "--template=")
}

// isObjectID says whether a text from another machine is safe as git's argument.
func isObjectID(text string) bool {
	_, err := objects.ParseID(text)
	return err == nil
}

func (r repository) has(ctx context.Context, commit string) bool {
	return r.command().Run(ctx, nil, "cat-file", "-e", commit+"^{commit}") == nil
}

// commit wraps a tree for the remote. The parent may be empty.
func (r repository) commit(ctx context.Context, tree, parent string, message []byte) (string, error) {
	command, args := r.command(), []string{"commit-tree", tree}
	if command.Stdin = bytes.NewReader(message); parent != "" {
		args = append(args, "-p", parent)
	}
	return command.Output(ctx, args...)
}

// readCommit returns a commit's tree and message.
func (r repository) readCommit(ctx context.Context, commit string) (tree string, message []byte, _ error) {
	text, err := r.command().Output(ctx, "cat-file", "commit", commit)
	tree, _, _ = strings.Cut(strings.TrimPrefix(text, "tree "), "\n")
	_, body, _ := strings.Cut(text, "\n\n")
	return tree, []byte(body), err
}

// The most that a tree may hold. A checkpoint has the same limits.
const (
	maxTreeBytes = 2 << 30
	maxFileBytes = 256 << 20
)

// files lists the files and links of a commit from another machine. It refuses a
// tree that no checkpoint could be: a few small objects can describe a huge one.
func (r repository) files(ctx context.Context, commit string) (paths []string, _ error) {
	var listing treeListing
	if err := r.command().Run(ctx, &listing, "ls-tree", "-r", "-t", "-l", "-z", commit); err != nil {
		return nil, cmp.Or(listing.err, err)
	}
	var total int64
	for record := range strings.FieldsFuncSeq(listing.text.String(), func(c rune) bool { return c == 0 }) {
		header, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(header) // mode, type, id and size
		if len(fields) == 4 && fields[1] == "tree" {
			continue
		}
		if len(fields) != 4 || fields[1] != "blob" || !filepath.IsLocal(path) {
			return nil, fmt.Errorf("%q is neither a file nor a link inside the workspace", path)
		}
		size, err := strconv.ParseInt(fields[3], 10, 64)
		if total += size; err != nil || size > maxFileBytes || total > maxTreeBytes {
			return nil, fmt.Errorf("%q is larger than %d MiB, or brings the files to more than %d GiB", path, maxFileBytes>>20, maxTreeBytes>>30)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// A treeListing keeps git's list of a tree, and stops git if that is too long.
type treeListing struct {
	text    strings.Builder
	entries int
	err     error
}

func (l *treeListing) Write(p []byte) (int, error) {
	if l.entries += bytes.Count(p, []byte{0}); l.entries > ignore.MaxEntries || l.text.Len() > 512*ignore.MaxEntries {
		l.err = fmt.Errorf("there are more than %d files and folders, or their names are too long", ignore.MaxEntries)
		return 0, l.err
	}
	return l.text.Write(p)
}

// update takes the files of a copy from one commit to another. Git writes neither
// into .git nor through a link, and the copy's .git/info/attributes keeps every
// byte as it is. An update that was cut short can be run again.
func (r repository) update(ctx context.Context, from, to string) error {
	index := filepath.Join(string(r), "index-"+rand.Text())
	defer os.Remove(index)
	command := r.command()
	command.Env = append(command.Env, "GIT_INDEX_FILE="+index, "GIT_WORK_TREE="+filepath.Dir(string(r)))
	for _, args := range [][]string{
		{"read-tree", from},
		{"update-index", "-q", "--refresh"}, // so that only what differs is written
		{"read-tree", "--reset", "-u", to},
	} {
		if err := command.Run(ctx, nil, args...); err != nil {
			return err
		}
	}
	return nil
}
