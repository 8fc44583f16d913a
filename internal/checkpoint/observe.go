package checkpoint

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/internal/filetree"
)

// A Look says how to observe the workspace.
type Look struct {
	filetree.History
	Author filetree.Author
	// JobBegan is when the author's job started, if it is one.
	JobBegan time.Time
	// Again says that the author is a check whose last run changed more than its output.
	Again bool
	// FilesOnly is that of Options.
	FilesOnly bool
}

// Observe takes a checkpoint, and works out who changed what.
func (w *Folder) Observe(ctx context.Context, look Look) (r filetree.Report, err error) {
	r.History = look.History
	opts := Options{Last: look.Latest, FilesOnly: look.FilesOnly}
	if w.cfg.Format1 && look.Author == filetree.Check {
		all, err := w.Take(ctx, opts)
		if err != nil {
			return r, err
		}
		r.Leftovers = filetree.Span{From: look.Latest.Tree, To: all.Tree}
	}
	opts.Leftovers = r.Leftovers
	if r.Latest, err = w.Take(ctx, opts); err != nil {
		return r, err
	}
	r.GitActivity = w.GitActivity(ctx, look.Latest, r.Latest)
	if r.Same = !w.cfg.Format1 && r.Latest.Tree == look.Latest.Tree && r.Latest.Attributes == look.Latest.Attributes; r.Same {
		return r, nil
	}

	step, err := w.fileDeltas(ctx, filetree.Span{From: look.Latest.Tree, To: r.Latest.Tree})
	if err != nil && look.Author != filetree.Others {
		return r, unavailable(ctx, err)
	}
	for _, d := range step {
		r.Step = append(r.Step, changeOf(d))
	}
	if err == nil && look.Author != filetree.Others {
		r.MovedIn, err = w.movedIn(ctx, look, step)
	}
	if err == nil {
		err = w.separate(ctx, look, step, &r)
	}
	if err == nil {
		err = w.compare(ctx, &r)
	}
	if errors.Is(err, objects.ErrMissing) {
		// The run has moved to another machine, and its earlier trees have not.
		r.Source, r.Incomplete, err = r.Latest.Tree, err.Error(), nil
	}
	return r, unavailable(ctx, err)
}

// separate moves the extra trees on, according to who made the step.
func (w *Folder) separate(ctx context.Context, look Look, step []objects.Delta, r *filetree.Report) error {
	if w.cfg.Format1 || look.Author == filetree.WorkJob && look.Source == look.Latest.Tree {
		r.Source = r.Latest.Tree
		return nil
	}
	own, err := w.fileDeltas(ctx, filetree.Span{From: look.OwnBase, To: look.Source})
	if err != nil {
		return err
	}
	byRun := map[string]objects.Delta{}
	for _, d := range own {
		byRun[d.Path] = d
	}
	if look.Author == filetree.Check {
		if step, err = w.withoutOutputs(ctx, look, step, byRun); err != nil {
			return err
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	return w.write(ctx, filelock.Shared, func() (_ []string, err error) {
		source, ownBase := map[string]objects.Version{}, map[string]objects.Version{}
		for _, d := range step {
			if source[d.Path] = d.New; look.Author != filetree.Others {
				continue
			}
			if v, ok := w.withoutRun(ctx, d, byRun); ok {
				ownBase[d.Path] = v
			} else {
				r.Mixed = append(r.Mixed, d.Path)
			}
		}
		if r.Source, err = w.edit(ctx, look.Source, source); err == nil {
			r.OwnBase, err = w.edit(ctx, look.OwnBase, ownBase)
		}
		return []string{r.Source, r.OwnBase}, err
	})
}

// withoutRun returns a file as somebody's edit would have left it, had the run
// not changed it. That fails where the two edits overlap.
func (w *Folder) withoutRun(ctx context.Context, theirs objects.Delta, byRun map[string]objects.Delta) (objects.Version, bool) {
	ours, both := byRun[theirs.Path]
	if !both || theirs.New == ours.Old {
		return theirs.New, true
	}
	if ours.Old.Mode == 0 || theirs.Old.Mode == 0 || theirs.New.Mode == 0 {
		return objects.Version{}, false
	}
	id, clean, err := w.writer.MergeFile(ctx, theirs.Old.ID, ours.Old.ID, theirs.New.ID)
	if theirs.Old.Mode != theirs.New.Mode {
		ours.Old.Mode = theirs.New.Mode
	}
	return objects.Version{Mode: ours.Old.Mode, ID: id}, clean && err == nil
}

func (w *Folder) edit(ctx context.Context, tree string, edits map[string]objects.Version) (string, error) {
	id, err := objects.ParseID(tree)
	if err == nil && len(edits) > 0 {
		id, err = w.writer.Edit(ctx, id, edits)
	}
	return id.String(), err
}

// compare fills in the report's lists.
func (w *Folder) compare(ctx context.Context, r *filetree.Report) error {
	spans := []filetree.Span{
		{From: r.OwnBase, To: r.Latest.Tree}, {From: r.Start.Tree, To: r.OwnBase}, {From: r.Source, To: r.Latest.Tree},
	}
	if r.OwnBase != r.Start.Tree {
		spans = append(spans, filetree.Span{From: r.Start.Tree, To: r.Latest.Tree})
	}
	lists, err := w.Changes(ctx, spans...)
	if err != nil {
		return err
	}
	r.Own, r.Others, r.Outputs, r.All = lists[0], lists[1], lists[2], lists[0]
	if len(lists) > 3 {
		r.All = lists[3]
	}
	if len(w.cfg.Protect) == 0 {
		return nil // only protection needs the rest
	}
	hidden, err := w.AttributeChanges(ctx, r.Start, r.Latest)
	for _, c := range hidden {
		if c.Kind == filetree.Added {
			r.NewFolders = append(r.NewFolders, c.Path)
		} else {
			r.All = append(slices.Clip(r.All), c)
		}
	}
	return err
}

// Import copies another run's history into this run's checkpoints, where Join needs
// it. Only a run of format 1 has a repository of its own to copy from.
func (w *Folder) Import(ctx context.Context, from *Folder, h filetree.History) error {
	if from.store == w.store {
		return nil
	}
	roots := []string{h.Start.Tree, h.OwnBase, h.Source, h.Latest.Tree}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.write(ctx, filelock.Shared, func() ([]string, error) {
		var missing []objects.ID
		for _, root := range roots {
			if id, err := objects.ParseID(root); err == nil && !w.writer.Has(id) {
				missing = append(missing, id)
			}
		}
		if len(missing) == 0 {
			return roots, nil
		}
		return roots, from.store.CopyTo(ctx, w.store, missing)
	})
}

// Join returns the history of two runs as one, as if the later had gone on from the
// earlier. Whatever changed between them counts as others' changes.
func (w *Folder) Join(ctx context.Context, earlier, later filetree.History) (r filetree.Report, err error) {
	r.History = earlier
	for _, stage := range []struct {
		author filetree.Author
		span   filetree.Span
	}{
		{filetree.Others, filetree.Span{From: earlier.Latest.Tree, To: later.OwnBase}},
		{filetree.WorkJob, filetree.Span{From: later.OwnBase, To: later.Source}},
	} {
		look := Look{History: r.History, Author: stage.author}
		step, err := w.fileDeltas(ctx, stage.span)
		if r.Latest.Tree = stage.span.To; err == nil {
			err = w.separate(ctx, look, step, &r)
		}
		if err != nil {
			return r, unavailable(ctx, err)
		}
	}
	r.Latest = later.Latest
	return r, unavailable(ctx, w.compare(ctx, &r))
}
