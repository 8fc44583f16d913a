package objects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// MergeFile stores the three-way merge of one file's versions, unless they conflict.
func (w *Writer) MergeFile(ctx context.Context, base, ours, theirs ID) (merged ID, clean bool, _ error) {
	dir, err := os.MkdirTemp(string(w.store), "tmp-")
	if err != nil {
		return merged, false, err
	}
	defer os.RemoveAll(dir)
	var names []string
	err = w.store.Read(ctx, []ID{ours, base, theirs}, func(i int, content io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(content, bigFile))
		if len(data) == bigFile {
			data = []byte{0} // like a binary file, it is not merged
		}
		names = append(names, filepath.Join(dir, strconv.Itoa(i)))
		return errors.Join(err, os.WriteFile(names[i], data, 0o600))
	})
	if err != nil {
		return merged, false, err
	}
	var out bytes.Buffer
	if w.store.run(ctx, nil, &out, append([]string{"merge-file", "--stdout"}, names...)...) != nil {
		return merged, false, ctx.Err()
	}
	merged, err = w.Blob(out.Bytes())
	return merged, true, err
}

// A Merge is the result of a three-way merge of trees.
type Merge struct {
	// Tree has conflict markers in the files that conflict.
	Tree string
	// Clean is false if there is any conflict. Paths and Messages then describe them.
	Clean    bool
	Paths    []string
	Messages string
	// Labels turns the names in conflict markers into words.
	Labels *strings.Replacer
}

// Merge has git merge two trees that both come from base. It needs git 2.38.
func (s Store) Merge(ctx context.Context, base, ours, theirs string) (m Merge, err error) {
	// Before 2.40, git merges only commits, and finds their base itself.
	commits := make([]string, 3)
	for i, tree := range []string{base, ours, theirs} {
		var parents []string
		if i > 0 {
			parents = commits[:1]
		}
		if commits[i], err = s.commit(ctx, tree, parents...); err != nil {
			return m, err
		}
	}
	defer s.removeLoose()
	var out strings.Builder
	err = s.run(ctx, nil, &out, "merge-tree", "--write-tree", "--name-only", commits[1], commits[2])
	m.Tree, m.Messages, _ = strings.Cut(out.String(), "\n")
	if _, unfinished := ParseID(m.Tree); unfinished != nil {
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 128 {
			return Merge{}, errors.New("merging needs git 2.38 or later")
		}
		return Merge{}, fmt.Errorf("git merged nothing: %w", err)
	}
	m.Clean = err == nil
	paths, messages, _ := strings.Cut(m.Messages, "\n\n")
	for _, name := range slices.Compact(strings.Split(paths, "\n")) {
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		if name != "" {
			m.Paths = append(m.Paths, name)
		}
	}
	m.Labels = strings.NewReplacer(commits[1], "workspace", commits[2], "job")
	m.Messages = m.Labels.Replace(messages)
	return m, s.packLoose(ctx, m.Tree)
}

// commit wraps a tree in a commit. The same tree and parents give the same commit.
func (s Store) commit(ctx context.Context, tree string, parents ...string) (string, error) {
	text := "tree " + tree + "\n"
	for _, parent := range parents {
		text += "parent " + parent + "\n"
	}
	text += "author cueline <> 0 +0000\ncommitter cueline <> 0 +0000\n\nA checkpoint\n"
	var out strings.Builder
	err := s.run(ctx, strings.NewReader(text), &out, "hash-object", "-w", "-t", "commit", "--stdin")
	return strings.TrimSpace(out.String()), err
}

// packLoose moves what git wrote for a tree into a pack, where a Writer looks.
func (s Store) packLoose(ctx context.Context, tree string) error {
	return s.run(ctx, strings.NewReader(tree+"\n"), nil, "pack-objects", "--quiet", "--revs", "--incremental", "--non-empty", "--window=0", "objects/pack/pack")
}

// removeLoose deletes the objects that are in no pack. Nobody else may be writing.
func (s Store) removeLoose() {
	dirs, _ := os.ReadDir(filepath.Dir(s.packDir()))
	for _, dir := range dirs {
		if len(dir.Name()) == 2 {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(s.packDir()), dir.Name()))
		}
	}
}
