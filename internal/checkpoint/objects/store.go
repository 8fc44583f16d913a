// Package objects keeps trees of files in a bare git repository of our own.
//
// It hands git finished objects, so no index, attribute or filter is involved,
// and there is no lock for a killed process to leave behind.
package objects

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/git"
)

// ErrMissing says that a tree is not in the store.
var ErrMissing = errors.New("not stored on this machine")

// bigFile is the size from which a file is streamed, and not compared by lines.
const bigFile = 8 << 20

// An ID is git's name for an object.
type ID [sha1.Size]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// ParseID reads an id in hexadecimal.
func ParseID(s string) (ID, error) {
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

func (s Store) packDir() string { return filepath.Join(string(s), "objects", "pack") }

func (s Store) exists() bool {
	_, err := os.Stat(filepath.Join(string(s), "HEAD"))
	return err == nil
}

// create lays out the least that gitrepository-layout(5) asks for, HEAD last.
func (s Store) create() error {
	if err := disk.MkdirAll(s.packDir()); err != nil {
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
		Dir: string(s), Private: true, Env: []string{"GIT_DIR=.", "GIT_LITERAL_PATHSPECS=1"}, Stdin: in,
		Config: []string{
			"core.bare=true", "core.fsync=all", "core.fsyncMethod=fsync", "core.sharedRepository=0600", "pack.writeReverseIndex=false",
			// These keep git's memory small, however large the files are.
			fmt.Sprint("core.bigFileThreshold=", bigFile), "core.packedGitWindowSize=4m", "core.packedGitLimit=16m",
		},
	}.Run(ctx, out, args...)
}

// Read calls visit with the content of each object in turn.
func (s Store) Read(ctx context.Context, ids []ID, visit func(i int, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	r, w := io.Pipe()
	var git sync.WaitGroup
	git.Go(func() { w.CloseWithError(s.run(ctx, lines(ids), w, "cat-file", "--batch=%(objectsize)")) })
	defer git.Wait()
	defer r.Close()
	out := bufio.NewReaderSize(r, 64<<10)
	for i, id := range ids {
		header, err := out.ReadString('\n')
		size, unparsed := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
		if err != nil || unparsed != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("object %.12s is %w", id, ErrMissing))
		}
		content := &exactReader{out, size}
		if err := visit(i, content); err != nil {
			return err
		}
		content.left++ // the line break that follows
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
	}
	return nil
}

// Bytes returns the content of one small object.
func (s Store) Bytes(ctx context.Context, name string) (data []byte, _ error) {
	id, err := ParseID(name)
	if err != nil {
		return nil, err
	}
	err = s.Read(ctx, []ID{id}, func(_ int, content io.Reader) (err error) {
		data, err = io.ReadAll(content)
		return err
	})
	return data, err
}

func lines(ids []ID) io.Reader {
	var text bytes.Buffer
	for _, id := range ids {
		fmt.Fprintln(&text, id)
	}
	return &text
}

// An exactReader reads so many bytes, and fails if there are fewer. So a file
// that was cut short never passes for a whole one.
type exactReader struct {
	r    io.Reader
	left int64
}

func (e *exactReader) Read(p []byte) (int, error) {
	if e.left == 0 {
		return 0, io.EOF
	}
	n, err := e.r.Read(p[:min(int64(len(p)), e.left)])
	if e.left -= int64(n); errors.Is(err, io.EOF) && e.left > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Export writes a pack of a tree's objects, for another repository.
func (s Store) Export(ctx context.Context, out io.Writer, tree string) error {
	if _, err := ParseID(tree); err != nil {
		return err
	}
	return s.run(ctx, strings.NewReader(tree+"\n"), out, "pack-objects", "--quiet", "--revs", "--window=0", "--stdout")
}
