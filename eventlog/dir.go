package eventlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/internal/wakeup"
)

// The files in a run's folder.
const (
	logFile      = "events.jsonl"
	tornFile     = "events.torn"
	snapshotFile = "snapshot.json"
	lockFile     = "driver.lock"
	// segmentsDir is where later versions of CueLine for Node keep their events.
	segmentsDir = "events.jsonl.segments"
)

const (
	// maxMarks bounds a Dir's memory. A forgotten log is verified again.
	maxMarks = 4096
	// pollEvery is how often Wait looks for another process's append.
	pollEvery = 200 * time.Millisecond
)

// A Dir is a [Store], [Snapshotter] and [Deleter] on a local disk. It keeps a run
// in runs/<id>/events.jsonl under its home, for the owner's eyes only.
//
// A Dir verifies a log from its first line when it first meets it, and again
// whenever the file has changed other than by growing. Otherwise a call costs
// the same however long the log is. Only a lock keeps a file open, so there is
// nothing to close.
type Dir struct {
	home     string
	syncData func(*os.File) error
	appended wakeup.Hub

	mu    sync.Mutex
	marks map[string]mark
}

// NewDir returns the store under home. The first write creates the folder.
func NewDir(home string) *Dir {
	return &Dir{home: home, syncData: syncData, marks: map[string]mark{}}
}

// folder returns the run's folder, if the call may go ahead.
func (d *Dir) folder(ctx context.Context, runID string) (string, error) {
	if err := CheckRunID(runID); err != nil {
		return "", err
	}
	if !filepath.IsLocal(runID) {
		return "", fmt.Errorf("%w %q: the name is reserved on this system", ErrInvalidRunID, runID)
	}
	folder := filepath.Join(d.home, "runs", runID)
	if segmented(folder) {
		return "", fmt.Errorf("%w: %s holds the segmented log of a later CueLine for Node", ErrForeignFormat, folder)
	}
	return folder, ctx.Err()
}

func segmented(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, segmentsDir))
	return err == nil
}

// hasLog is true of an unreadable log too. A folder may hold only a lock.
func hasLog(folder string) bool {
	file, err := os.Stat(filepath.Join(folder, logFile))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return file.Size() > 0
}

func notFound(runID string) error { return fmt.Errorf("%w: %s", ErrNotFound, runID) }

func (d *Dir) recall(runID string) mark {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.marks[runID]
}

// remember keeps the mark. The zero mark forgets the run.
func (d *Dir) remember(runID string, m mark) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.marks, runID)
	if m.head.Sequence == 0 {
		return
	}
	if len(d.marks) == maxMarks {
		for other := range d.marks {
			delete(d.marks, other)
			break
		}
	}
	d.marks[runID] = m
}

// Read implements [Store]. It leaves out a torn last line, and reports any other
// damage as [ErrDamaged], with the number of the line.
func (d *Dir) Read(ctx context.Context, runID string, after int64) ([]Event, error) {
	v, err := d.view(ctx, runID, after)
	return v.past(after), err
}

func (d *Dir) view(ctx context.Context, runID string, after int64) (view, error) {
	folder, err := d.folder(ctx, runID)
	if err != nil {
		return view{}, err
	}
	// The shared lock keeps a batch from view until it is durable.
	f, err := openLocked(ctx, filepath.Join(folder, logFile), os.O_RDONLY, filelock.Shared)
	if errors.Is(err, fs.ErrNotExist) {
		return view{}, notFound(runID)
	}
	if err != nil {
		return view{}, err
	}
	defer filelock.Release(f)
	v, err := readLog(f, d.recall(runID), after)
	d.remember(runID, v.mark)
	if err == nil && v.head.Sequence == 0 {
		err = notFound(runID)
	}
	return v, err
}

// Wait implements [Store]. An append through d wakes it at once; for any other
// it looks at the file's size five times a second.
func (d *Dir) Wait(ctx context.Context, runID string, after int64) error {
	folder, err := d.folder(ctx, runID)
	if err != nil {
		return err
	}
	woken, stop := d.appended.Watch(runID)
	defer stop()
	poll := time.NewTimer(pollEvery)
	defer poll.Stop()
	path, seen := filepath.Join(folder, logFile), d.recall(runID)
	for {
		if file, err := os.Stat(path); err != nil || !unchanged(seen.file, file) {
			v, err := d.view(ctx, runID, after)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
			seen = v.mark
		}
		if seen.head.Sequence > max(after, 0) {
			return nil
		}
		// All waiters poll on the same beat, so the process wakes once for them.
		poll.Reset(time.Until(time.Now().Truncate(pollEvery).Add(pollEvery)))
		select {
		case <-woken:
		case <-poll.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// List implements [Store].
func (d *Dir) List(ctx context.Context) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	runs := filepath.Join(d.home, "runs")
	entries, err := os.ReadDir(runs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, entry := range entries {
		id, folder := entry.Name(), filepath.Join(runs, entry.Name())
		if !entry.Type().IsRegular() && CheckRunID(id) == nil && (hasLog(folder) || segmented(folder)) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// Delete implements [Deleter]. The folder itself goes when the lock is released.
func (d *Dir) Delete(ctx context.Context, runID string) error {
	folder, err := d.folder(ctx, runID)
	if err != nil {
		return err
	}
	if !hasLog(folder) {
		return notFound(runID)
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	// The log goes last: a run that is half deleted is still listed.
	for _, entry := range entries {
		if name := entry.Name(); name != logFile && name != lockFile {
			if err := os.RemoveAll(filepath.Join(folder, name)); err != nil {
				return err
			}
		}
	}
	d.remember(runID, mark{})
	return os.Remove(filepath.Join(folder, logFile))
}
