package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/internal/disk"
)

// A journal is on disk before an edit touches its first file. Once the edit is
// done, only the result is kept.
type journal struct {
	Swaps  []swap
	Result string
}

// FinishEdit settles an edit that a crash may have cut short. If the edit had
// changed nothing, the error is ErrNotStarted. Otherwise it makes the remaining
// changes and returns Edit's result, unless somebody else has edited one of the
// files: then it changes none, and the error wraps ErrEditedSince. The caller
// holds the lock.
func (w *Workspace) FinishEdit(ctx context.Context, jobID string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	j, err := w.loadJournal(jobID)
	if err != nil || len(j.Swaps) == 0 {
		return j.Result, err
	}
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return "", about(".", err)
	}
	defer root.Close()
	var todo []swap
	var done, edited []string
	for _, s := range j.Swaps {
		_ = root.Remove(tempName(s.Path))
		switch now, obstacle, err := look(root, s.Path, maxBlobBytes); {
		case err == nil && now.equal(s.New):
			done = append(done, quote(s.Path))
		case err == nil && now.equal(s.Old) && obstacle == "":
			todo = append(todo, s)
		default:
			edited = append(edited, quote(s.Path))
		}
	}
	switch {
	case len(edited) > 0:
		if len(done) == 0 {
			done = []string{"none"}
		}
		return "", fmt.Errorf("the edit was interrupted and is left unfinished; %w: %s; already changed: %s; read the files and edit again",
			ErrEditedSince, listed(edited), listed(done))
	case len(done) == 0:
		if err := w.dropJournal(jobID); err != nil {
			return "", err
		}
		return "", ErrNotStarted
	}
	if err := swapAll(root, todo); err != nil {
		return "", fmt.Errorf("the edit was interrupted and cannot be finished: %w; already changed: %s", err, listed(done))
	}
	return w.closeJournal(jobID, j), nil
}

func (w *Workspace) journalPath(jobID string) (string, error) {
	return w.own(filepath.Join("edits", fmt.Sprintf("%x", sha256.Sum256([]byte(jobID)))))
}

func (w *Workspace) loadJournal(jobID string) (j journal, err error) {
	name, err := w.journalPath(jobID)
	if err != nil {
		return j, err
	}
	f, err := os.Open(name)
	if errors.Is(err, os.ErrNotExist) {
		return j, ErrNotStarted
	} else if err != nil {
		return j, err
	}
	defer f.Close()
	if err := gob.NewDecoder(f).Decode(&j); err != nil {
		return journal{}, fmt.Errorf("the edit's journal is damaged (%w); read the files to see what it changed", err)
	}
	return j, nil
}

func (w *Workspace) saveJournal(jobID string, j journal) error {
	name, err := w.journalPath(jobID)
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
func (w *Workspace) closeJournal(jobID string, j journal) string {
	_ = w.saveJournal(jobID, journal{Result: j.Result})
	return j.Result
}

func (w *Workspace) dropJournal(jobID string) error {
	name, err := w.journalPath(jobID)
	if err != nil {
		return err
	}
	return os.Remove(name)
}
