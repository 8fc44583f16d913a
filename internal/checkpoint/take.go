package checkpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
)

// A snapshot is a finished scan, which saves the next one from reading files again.
type snapshot struct {
	tree                        string
	top                         []entry
	repos, caches, dependencies []string
	// began is when the scan began, by the clock that stamps files.
	began int64
}

// Options says how to take a checkpoint.
type Options struct {
	// Last is the run's latest checkpoint, if it has one.
	Last filetree.Checkpoint
	// FilesOnly copies what Last says about git, which saves starting it.
	FilesOnly bool
	// Leftovers is for format 1: files that were added over this span are left out
	// for as long as their content is the same.
	Leftovers filetree.Span
}

// Take stores the files that are protected or not ignored. Every error but the
// context's wraps ErrUnavailable.
func (w *Folder) Take(ctx context.Context, opts Options) (filetree.Checkpoint, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := opts.Last
	err := w.write(ctx, filelock.Shared, func() (_ []string, err error) {
		if w.cfg.Rules.Unread != 0 {
			return nil, errTooManyEntries
		} else if w.cfg.Rules.Unsure != "" {
			return nil, errors.New(w.cfg.Rules.Unsure)
		}
		if opts.FilesOnly {
			err = w.storeFiles(ctx, &c, opts)
			return []string{c.Tree, c.Attributes}, err
		}
		var outer git.State
		var reading sync.WaitGroup
		reading.Go(func() { outer = w.gitState(ctx, git.Around, w.cfg.Root) })
		err = w.storeFiles(ctx, &c, opts)
		if reading.Wait(); err == nil {
			err = w.storeGit(ctx, &c, outer)
		}
		return []string{c.Tree, c.Attributes, c.Refs}, errors.Join(err, ctx.Err())
	})
	if err != nil {
		return filetree.Checkpoint{}, err
	}
	return c, nil
}

func (w *Folder) storeFiles(ctx context.Context, c *filetree.Checkpoint, opts Options) error {
	began, err := w.fileClock()
	if err != nil {
		return err
	}
	found, err := w.scan(ctx, w.latest.top)
	if err != nil {
		return err
	}
	if w.usual == nil {
		// A run keeps one set, so that two of its tables differ only in exceptions.
		if tables, _ := w.attributeTables(ctx, opts.Last.Attributes); tables[opts.Last.Attributes] != nil {
			w.usual = tables[opts.Last.Attributes].usual
		} else {
			root, _ := statPath(w.cfg.Root) // a wrong guess only makes the tables longer
			w.usual = usualAttributes(root.attrs, found.top)
		}
	}
	enc := encoder{Folder: w, table: attributeTable{w.usual, map[string]exception{}}}
	if enc.leftOut, err = w.addedOver(ctx, opts.Leftovers); err != nil {
		return err
	}
	if enc.root, err = os.OpenRoot(w.cfg.Root); err != nil {
		return err
	}
	defer enc.root.Close()
	encoded, err := enc.folder(ctx, "", found.top)
	if err != nil {
		return err
	}
	tree, treeErr := w.writer.Tree(encoded)
	table, tableErr := w.writer.Blob(enc.table.encode())
	if c.Tree = tree.String(); !w.cfg.Format1 {
		c.Attributes = table.String()
	}
	w.previous, w.latest = w.latest, snapshot{tree: c.Tree, top: found.top, repos: found.repos, caches: found.caches, dependencies: found.dependencies, began: began}
	return errors.Join(treeErr, tableErr)
}

// fileClock reads the clock that stamps files, which lags behind time.Now.
func (w *Folder) fileClock() (int64, error) {
	name := filepath.Join(string(w.store), "HEAD")
	if err := os.Chmod(name, 0o600); err != nil {
		return 0, err
	}
	e, err := statPath(name)
	return e.stamp.changed, err
}

// An encoder turns a scan into a tree and a table of attributes.
type encoder struct {
	*Folder
	root    *os.Root
	table   attributeTable
	leftOut map[string]objects.ID
}

// folder stores what is new in a folder, and returns the folder as a tree.
func (enc *encoder) folder(ctx context.Context, prefix string, entries []entry) ([]byte, error) {
	encoded := make([]byte, 0, 48*len(entries))
	for i := range entries {
		e := &entries[i]
		inTree, err := enc.entry(ctx, prefix, e)
		if err != nil {
			return nil, err
		}
		if !inTree && e.Mode == objects.Folder && e.name == "__pycache__" {
			continue
		}
		if !inTree || e.attrs != enc.table.usual[e.Mode] {
			enc.table.exceptions[prefix+e.name] = exception{e.attrs, e.Mode, !inTree}
		}
		if inTree && (len(enc.leftOut) == 0 || enc.leftOut[prefix+e.name] != e.ID) {
			encoded = objects.AppendEntry(encoded, e.name, e.Version)
		}
	}
	return encoded, nil
}

func (enc *encoder) entry(ctx context.Context, prefix string, e *entry) (inTree bool, err error) {
	if e.Mode == special {
		return false, nil
	}
	if e.ID == (objects.ID{}) {
		e.attrs.Extended = readExtended(enc.abs(prefix + e.name))
	}
	switch {
	case e.Mode == objects.Folder:
		encoded, err := enc.folder(ctx, prefix+e.name+"/", e.children)
		if err != nil || len(encoded) == 0 {
			return false, err
		}
		e.ID, err = enc.writer.Tree(encoded)
		return true, err
	case enc.writer.Has(e.ID):
		return true, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	}
	if e.ID, err = readContent(enc.root, prefix+e.name, e.Mode, enc.writer.Blob, enc.writer.File); unreadable(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("%q: %w", prefix+e.name, err)
	}
	return true, nil
}

// readContent gives what git stores for a link or a file to the matching function.
func readContent(root *os.Root, rel string, mode objects.Mode, link func([]byte) (objects.ID, error), file func(*os.File, int64) (objects.ID, error)) (objects.ID, error) {
	if mode == objects.Symlink {
		target, err := root.Readlink(rel)
		if err != nil {
			return objects.ID{}, err
		}
		return link([]byte(filepath.ToSlash(target)))
	}
	f, size, err := disk.Open(root.OpenFile, rel)
	if err != nil {
		return objects.ID{}, err
	}
	defer f.Close()
	return file(f, size)
}

// addedOver returns the files that were added over a span. It knows of none if
// the trees stayed on another machine: then they count as changes, which is safe.
func (w *Folder) addedOver(ctx context.Context, span filetree.Span) (map[string]objects.ID, error) {
	deltas, err := w.fileDeltas(ctx, span)
	if err != nil && !errors.Is(err, objects.ErrMissing) {
		return nil, err
	}
	added := map[string]objects.ID{}
	for _, d := range deltas {
		if d.Old.Mode == 0 {
			added[d.Path] = d.New.ID
		}
	}
	return added, nil
}

func (w *Folder) gitState(ctx context.Context, find func(string) (git.Repo, bool), dir string) git.State {
	repo, ok := find(dir)
	switch {
	case !ok:
		return git.State{}
	case w.cfg.Format1:
		return git.State{Digest: repo.Digest(ctx)}
	}
	return repo.State(ctx, dir == w.cfg.Root)
}

// storeGit records the repository around the workspace, and those inside it.
func (w *Folder) storeGit(ctx context.Context, c *filetree.Checkpoint, outer git.State) error {
	c.Git, c.Programs, c.Refs = outer.Digest, outer.Programs, ""
	for _, rel := range slices.Sorted(slices.Values(w.latest.repos)) {
		nested := w.gitState(ctx, git.At, w.abs(rel))
		if nested.Digest != "" {
			c.Git = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %s", c.Git, rel, nested.Digest)))
		}
		for what, digest := range nested.Programs {
			if c.Programs == nil {
				c.Programs = map[string]string{}
			}
			c.Programs[what+" in "+strings.ToValidUTF8(rel, "?")] = digest
		}
	}
	if outer.Refs == "" {
		return nil
	}
	id, err := w.writer.Blob([]byte(outer.Refs))
	c.Refs = id.String()
	return err
}
