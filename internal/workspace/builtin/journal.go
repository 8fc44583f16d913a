package builtin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace"
)

// A journal is on disk before an edit touches its first file. Once the edit is
// done, only the result is kept. It is stored with gob, which goes by the names of
// fields: release 1.0 wrote all but Versions and From, so rename none.
type journal struct {
	Swaps    []swap
	Result   string
	Versions map[string]string
}

// A swap replaces what one path holds.
type swap struct {
	Path     string
	Old, New content
	From     string // the path of another swap, whose file moves here
}

func (j journal) swap(path string) swap {
	if i := slices.IndexFunc(j.Swaps, func(s swap) bool { return s.Path == path }); i >= 0 {
		return j.Swaps[i]
	}
	return swap{}
}

// FinishEdit completes an edit that a crash may have cut short, and returns Edit's
// result. If the edit had changed nothing, the error is [workspace.ErrNotStarted].
// If somebody else has since edited one of the files, it changes none, and the
// error wraps [workspace.ErrEditedSince].
func (l *Lanes) FinishEdit(ctx context.Context, jobID string) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	j, err := l.loadJournal(jobID)
	if err != nil || len(j.Swaps) == 0 {
		return Result{j.Result, j.Versions}, err
	}
	root, err := os.OpenRoot(l.workspace.Root())
	if err != nil {
		return Result{}, workspace.PathError(".", err)
	}
	defer root.Close()
	changed, edited := j.progress(root)
	defer func() {
		for _, s := range j.Swaps {
			_ = root.Remove(disk.TempName(s.Path))
		}
	}()
	switch already := cmp.Or(workspace.ListNames(changed), "none"); {
	case len(edited) > 0:
		return Result{}, fmt.Errorf("the edit was interrupted and is left unfinished; %w: %s; already changed: %s; read the files and edit again",
			workspace.ErrEditedSince, workspace.ListNames(edited), already)
	case len(changed) == 0:
		return Result{}, cmp.Or(l.dropJournal(jobID), workspace.ErrNotStarted)
	default:
		if err := (&writer{root: root}).apply(j); err != nil {
			return Result{}, fmt.Errorf("the edit was interrupted and cannot be finished: %w; already changed: %s", err, already)
		}
	}
	return l.closeJournal(jobID, j), nil
}

// progress lists the paths that the edit has changed, wholly or in part, and
// those that hold something which it cannot have left there.
func (j journal) progress(root *os.Root) (changed, edited []string) {
	movesAway := map[string]bool{}
	for _, s := range j.Swaps {
		movesAway[s.From] = true
	}
	for _, s := range j.Swaps {
		before := s.Old // what is there when the new content is written
		if s.From != "" {
			before = j.swap(s.From).Old
		}
		now, obstacle, err := look(root, s.Path)
		_, noTemp := root.Lstat(disk.TempName(s.Path))
		switch {
		case err != nil || obstacle != "":
			edited = append(edited, workspace.Quote(s.Path))
		case now.equal(s.Old):
		case now.equal(s.New), now.equal(before), !now.exists() && movesAway[s.Path],
			now.isFile() && s.New.isFile() && (bytes.Equal(now.Data, s.New.Data) || noTemp == nil && disk.Mixed(now.Data, before.Data, s.New.Data)):
			changed = append(changed, workspace.Quote(s.Path))
		default:
			edited = append(edited, workspace.Quote(s.Path))
		}
	}
	return changed, edited
}

func (l *Lanes) journalPath(jobID string) (string, error) {
	return l.workspace.RunFile(filepath.Join("edits", fmt.Sprintf("%x", sha256.Sum256([]byte(jobID)))))
}

func (l *Lanes) loadJournal(jobID string) (j journal, err error) {
	name, err := l.journalPath(jobID)
	if err != nil {
		return j, err
	}
	f, err := os.Open(name)
	if errors.Is(err, os.ErrNotExist) {
		return j, workspace.ErrNotStarted
	} else if err != nil {
		return j, err
	}
	defer f.Close()
	if err := gob.NewDecoder(f).Decode(&j); err != nil {
		return journal{}, fmt.Errorf("the edit's journal is damaged (%w); read the files to see what it changed", err)
	}
	return j, nil
}

func (l *Lanes) saveJournal(jobID string, j journal) error {
	name, err := l.journalPath(jobID)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(j); err != nil {
		return err
	}
	if err := disk.MkdirAll(filepath.Dir(name)); err != nil {
		return err
	}
	return disk.Write(name, encoded.Bytes())
}

// closeJournal marks an edit as done and returns its result. If that fails, the
// full journal stays, from which FinishEdit comes to the same answer.
func (l *Lanes) closeJournal(jobID string, j journal) Result {
	_ = l.saveJournal(jobID, journal{Result: j.Result, Versions: j.Versions})
	return Result{j.Result, j.Versions}
}

func (l *Lanes) dropJournal(jobID string) error {
	name, err := l.journalPath(jobID)
	if err != nil {
		return err
	}
	return os.Remove(name)
}
