package eventlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filelock"
)

// Append implements [Store], with one write and one sync. If either fails it
// takes the batch back. It first moves a torn last line to events.torn.
func (d *Dir) Append(ctx context.Context, runID string, events []Event) error {
	folder, err := d.folder(ctx, runID)
	if err != nil || len(events) == 0 {
		return err
	}
	flag := os.O_RDWR
	if events[0].Sequence == 1 {
		flag |= os.O_CREATE
	}
	f, err := openLocked(ctx, filepath.Join(folder, logFile), flag, filelock.Exclusive)
	if errors.Is(err, fs.ErrNotExist) && events[0].Sequence != 1 {
		return CheckAppend(Head{}, events)
	}
	if err != nil {
		return err
	}
	defer d.appended.Wake(runID)
	defer filelock.Release(f)

	v, err := readLog(f, d.recall(runID), math.MaxInt64)
	d.remember(runID, v.mark)
	if err != nil {
		return err
	}
	if err := CheckAppend(v.head, events); err != nil {
		return err
	}
	if v.head.Sequence == 0 {
		err = d.syncFolders(folder)
	}
	if err == nil {
		v.mark, err = d.write(f, v, events)
	}
	if err != nil {
		return fmt.Errorf("append to run %s: %w", runID, err)
	}
	d.remember(runID, v.mark)
	return nil
}

// write makes the events durable after the last one of v, or leaves none of them.
func (d *Dir) write(f *os.File, v view, events []Event) (mark, error) {
	end := v.file.Size() - int64(len(v.torn))
	if v.torn != nil {
		if err := setAside(filepath.Dir(f.Name()), v.torn); err != nil {
			return mark{}, err
		}
		if err := f.Truncate(end); err != nil {
			return mark{}, err
		}
	}
	var batch []byte
	if v.unterminated {
		batch = append(batch, '\n')
	}
	written := mark{head: events[len(events)-1].Head()}
	for _, e := range events {
		written.last = end + int64(len(batch))
		batch = append(append(batch, e.stored...), '\n')
	}
	_, err := f.WriteAt(batch, end)
	if err == nil {
		err = d.syncData(f)
	}
	if err == nil {
		written.file, err = f.Stat()
	}
	if err != nil {
		return mark{}, errors.Join(err, f.Truncate(end))
	}
	return written, nil
}

// setAside keeps a torn line, durably, before the log loses it.
func setAside(folder string, torn []byte) error {
	f, err := os.OpenFile(filepath.Join(folder, tornFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%s\n", torn)
	return errors.Join(err, f.Sync(), f.Close(), disk.SyncDir(os.OpenFile, folder))
}

// syncFolders makes the path to a new log durable, whoever created its folders.
func (d *Dir) syncFolders(folder string) error {
	// The folder above the home is not ours, and need not be readable.
	_ = disk.SyncDir(os.OpenFile, filepath.Join(d.home, ".."))
	runs := filepath.Dir(folder)
	return errors.Join(disk.SyncDir(os.OpenFile, filepath.Dir(runs)), disk.SyncDir(os.OpenFile, runs), disk.SyncDir(os.OpenFile, folder))
}
