// Package objects keeps trees of files in a bare git repository of our own.
//
// It hands git finished objects, so no index, attribute or filter is involved,
// and there is no lock for a killed process to leave behind.
package objects

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/git"
)

// ErrMissing says that a tree is not in the store.
var ErrMissing = errors.New("not stored on this machine")

// An ID is git's name for an object.
type ID [sha1.Size]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

func parseID(s string) (ID, error) {
	raw, err := hex.DecodeString(s)
	if err != nil || len(raw) != sha1.Size {
		return ID{}, fmt.Errorf("%q is not the id of a git object", s)
	}
	return ID(raw), nil
}

// A Mode is git's kind of tree entry. Zero means that there is none.
type Mode uint32

// The modes.
const (
	File       Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Folder     Mode = 0o040000
)

// A Version is the state of one path. The zero value is its absence.
type Version struct {
	Mode Mode
	ID   ID
}

// A Store is the folder of a repository, which the first Writer makes.
type Store string

func (s Store) packs() string { return filepath.Join(string(s), "objects", "pack") }

func (s Store) exists() bool {
	_, err := os.Stat(filepath.Join(string(s), "HEAD"))
	return err == nil
}

// create lays out the least that gitrepository-layout(5) asks for, HEAD last.
func (s Store) create() error {
	if err := disk.MkdirAll(s.packs()); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(string(s), "refs"), 0o700); err != nil {
		return err
	}
	return disk.Write(filepath.Join(string(s), "HEAD"), []byte("ref: refs/heads/none\n"))
}

// run runs git, cut off from all configuration but ours.
func (s Store) run(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	return git.Command{
		Dir: string(s), Private: true, Env: []string{"GIT_DIR=."}, Stdin: in,
		Config: []string{"core.bare=true", "core.fsync=all", "core.fsyncMethod=fsync", "core.sharedRepository=0600", "pack.writeReverseIndex=false"},
	}.Run(ctx, out, args...)
}

// Blobs returns the content of files.
func (s Store) Blobs(ctx context.Context, ids []ID) (map[ID][]byte, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var in, out bytes.Buffer
	for _, id := range ids {
		fmt.Fprintln(&in, id)
	}
	if err := s.run(ctx, &in, &out, "cat-file", "--batch=%(objectsize)"); err != nil {
		return nil, err
	}
	blobs := make(map[ID][]byte, len(ids))
	for _, id := range ids {
		var size int
		if _, err := fmt.Fscanln(&out, &size); err != nil || size >= out.Len() {
			return nil, fmt.Errorf("object %s is %w", id, ErrMissing)
		}
		blobs[id] = out.Next(size + 1)[:size]
	}
	return blobs, nil
}
