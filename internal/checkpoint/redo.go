package checkpoint

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filetree"
)

// undoRecord is what one undo changed. All the content that it overwrote or
// deleted is in the run's checkpoints, since PlanUndo refuses any other.
type undoRecord struct {
	Moves   []move
	Changes []filetree.Change
	At      time.Time
}

func (w *Folder) undoFile(n int) string { return w.runFile(filepath.Join("undone", fmt.Sprint(n))) }

// Undos counts the undos that have not been redone.
func (w *Folder) Undos() (n int) {
	for ; ; n++ {
		if _, err := os.Stat(w.undoFile(n + 1)); err != nil {
			return n
		}
	}
}

// Undo applies a plan, having recorded it for Redo.
func (w *Folder) Undo(ctx context.Context, p *Plan) error {
	if len(p.moves) == 0 {
		return nil
	}
	var record bytes.Buffer // gob, since a path need not be UTF-8
	name := w.undoFile(w.Undos() + 1)
	if err := errors.Join(gob.NewEncoder(&record).Encode(undoRecord{p.moves, p.Changes, time.Now()}), disk.MkdirAll(filepath.Dir(name))); err != nil {
		return err
	}
	if err := disk.Write(name, record.Bytes()); err != nil {
		return err
	}
	err := w.Apply(ctx, p)
	if errors.Is(err, errRolledBack) {
		_ = os.Remove(name) // if it stays, Redo finds nothing to bring back
	}
	return err
}

// Undone lists what the undos since a moment have changed, but for those that were redone.
func (w *Folder) Undone(since time.Time) (changes []filetree.Change, _ error) {
	listed := map[string]bool{}
	for n := w.Undos(); n > 0; n-- {
		record, err := readUndo(w.undoFile(n))
		if err != nil || record.At.Before(since) {
			return changes, err
		}
		for _, c := range record.Changes {
			if !listed[c.Path] {
				listed[c.Path], changes = true, append(changes, c)
			}
		}
	}
	return changes, nil
}

func readUndo(name string) (record undoRecord, _ error) {
	data, err := os.ReadFile(name)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&record)
	}
	return record, err
}

// Redo brings back what the latest undo took away, and returns what it changed.
// If somebody has edited one of the files since, the error wraps ErrEditedSince.
func (w *Folder) Redo(ctx context.Context) ([]filetree.Change, error) {
	name := w.undoFile(w.Undos())
	record, err := readUndo(name)
	if disk.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The undo is a step like any other, and taking it back is the redo.
	before, after := &attributeTable{exceptions: map[string]exception{}}, &attributeTable{exceptions: map[string]exception{}}
	counts := map[string]filetree.Change{}
	for _, c := range record.Changes {
		counts[c.Path] = c
	}
	histories := map[string]*history{}
	for _, m := range record.Moves {
		h := &history{first: before}
		if m.From.Attributes != nil {
			before.exceptions[m.Path] = exception{attributes: *m.From.Attributes}
		}
		if m.To.Attributes != nil {
			h.last, after.exceptions[m.Path] = after, exception{attributes: *m.To.Attributes}
		}
		if m.From.Version != m.To.Version {
			h.add(objects.Delta{Old: m.From.Version, New: m.To.Version, Insertions: counts[m.Path].Insertions, Deletions: counts[m.Path].Deletions})
		}
		histories[m.Path] = h
	}
	p, err := w.plan(ctx, histories)
	if err == nil {
		err = w.Apply(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	return p.Changes, os.Remove(name)
}
