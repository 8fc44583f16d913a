package eventlog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

// A snapshot file is {"crc32":"…","head":{…},"state":…}. The checksum covers
// all that follows it, and the state is kept byte for byte.
const (
	headKey  = `"head":`
	stateKey = `,"state":`
	fileEnd  = "}\n"
)

func checksumField(rest []byte) []byte {
	return fmt.Appendf(nil, `{"crc32":"%08x",`, crc32.ChecksumIEEE(rest))
}

// SaveSnapshot implements [Snapshotter]. It replaces the file whole, unsynced.
func (d *Dir) SaveSnapshot(ctx context.Context, runID string, snapshot Snapshot) error {
	folder, err := d.folder(ctx, runID)
	if err != nil {
		return err
	}
	if !hasLog(folder) {
		return notFound(runID)
	}
	head, err := json.Marshal(snapshot.Head)
	if err != nil {
		return err
	}
	rest := bytes.Join([][]byte{[]byte(headKey), head, []byte(stateKey), snapshot.State, []byte(fileEnd)}, nil)
	f, err := os.CreateTemp(folder, snapshotFile+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(append(checksumField(rest), rest...))
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), filepath.Join(folder, snapshotFile))
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// LoadSnapshot implements [Snapshotter].
func (d *Dir) LoadSnapshot(ctx context.Context, runID string) (Snapshot, error) {
	folder, err := d.folder(ctx, runID)
	if err != nil {
		return Snapshot{}, err
	}
	path := filepath.Join(folder, snapshotFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Snapshot{}, err
	}
	split := bytes.IndexByte(data, ',') + 1
	if !bytes.Equal(data[:split], checksumField(data[split:])) {
		return Snapshot{}, fmt.Errorf("%s was altered, or written by another program", path)
	}
	head, state, _ := bytes.Cut(bytes.TrimPrefix(data[split:], []byte(headKey)), []byte(stateKey))
	snapshot := Snapshot{State: bytes.TrimSuffix(state, []byte(fileEnd))}
	if err := json.Unmarshal(head, &snapshot.Head); err != nil {
		return Snapshot{}, fmt.Errorf("%s: %w", path, err)
	}
	return snapshot, nil
}
