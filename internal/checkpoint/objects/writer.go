package objects

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/cueline-go/cueline/internal/disk"
)

// kind is an object's type, numbered as in gitformat-pack(5).
type kind byte

const (
	tree kind = 2
	blob kind = 3
)

// FileID returns the name that git gives to a file's content.
func FileID(content io.Reader, size int64) (ID, error) {
	sum := newHash(blob, size)
	_, err := io.Copy(sum, &exactReader{content, size})
	return ID(sum.Sum(nil)), err
}

func newHash(k kind, size int64) hash.Hash {
	name := "blob"
	if k == tree {
		name = "tree"
	}
	sum := sha1.New()
	fmt.Fprintf(sum, "%s %d\x00", name, size)
	return sum
}

// AppendEntry adds an entry to the encoding of a tree. Entries go in the order
// of their names, with a slash after each folder's.
func AppendEntry(encoded []byte, name string, v Version) []byte {
	encoded = append(strconv.AppendUint(encoded, uint64(v.Mode), 8), ' ')
	encoded = append(append(encoded, name...), 0)
	return append(encoded, v.ID[:]...)
}

// A Writer adds objects to a store, one pack for each Commit. It is not safe
// for concurrent use, though several may share a store. After an error, Close it.
type Writer struct {
	store   Store
	packs   []string // those whose objects are in stored
	stored  map[ID]bool
	pending map[ID]bool
	count   uint32   // of the objects in the spool
	spool   *os.File // the pending objects: a pack without its two ends
	buf     *bufio.Writer
	zip     *zlib.Writer
}

// NewWriter returns a writer that has yet to Refresh.
func (s Store) NewWriter() *Writer { return &Writer{store: s, pending: map[ID]bool{}} }

// Refresh makes the store if need be, and learns what it holds now.
func (w *Writer) Refresh() error {
	if !w.store.exists() {
		if _, err := exec.LookPath("git"); err != nil {
			return err
		}
		w.packs, w.stored = nil, map[ID]bool{}
		return w.store.create()
	}
	packs, err := w.store.listPacks()
	if err != nil || w.stored != nil && slices.Equal(packs, w.packs) {
		return err
	}
	if w.stored == nil || slices.ContainsFunc(w.packs, func(pack string) bool { return !slices.Contains(packs, pack) }) {
		w.packs, w.stored = nil, map[ID]bool{}
	}
	for _, pack := range packs {
		if slices.Contains(w.packs, pack) {
			continue
		}
		ids, err := readIndex(pack)
		if err != nil {
			return err
		}
		for _, id := range ids {
			w.stored[id] = true
		}
	}
	w.packs = packs
	// The process that wrote a pack may have died before this step.
	return disk.SyncDir(os.OpenFile, w.store.packDir())
}

// Has reports whether an object is stored, or will be by the next Commit.
func (w *Writer) Has(id ID) bool { return w.stored[id] || w.pending[id] }

// Crowded reports whether the store has so many packs that Compact may help.
func (w *Writer) Crowded() bool { return len(w.packs) >= maxSmallPacks }

// File adds the content of a file, without holding a large one in memory.
func (w *Writer) File(f *os.File, size int64) (ID, error) {
	if size < 1<<20 {
		data := make([]byte, size)
		n, err := io.ReadFull(f, data)
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
			return ID{}, err
		}
		return w.Blob(data[:n])
	}
	id, err := FileID(f, size)
	if err != nil || w.Has(id) {
		return id, err
	}
	// The file may change between the two readings, so the second names it.
	sum := newHash(blob, size)
	err = w.write(blob, size, io.TeeReader(&exactReader{io.NewSectionReader(f, 0, size), size}, sum))
	id = ID(sum.Sum(nil))
	w.pending[id] = true
	return id, err
}

// Blob adds the content of a file or the target of a link.
func (w *Writer) Blob(data []byte) (ID, error) { return w.add(blob, data) }

// Tree adds a tree that AppendEntry encoded.
func (w *Writer) Tree(encoded []byte) (ID, error) { return w.add(tree, encoded) }

func (w *Writer) add(k kind, data []byte) (ID, error) {
	sum := newHash(k, int64(len(data)))
	sum.Write(data)
	id := ID(sum.Sum(nil))
	if w.Has(id) {
		return id, nil
	}
	w.pending[id] = true
	return id, w.write(k, int64(len(data)), bytes.NewReader(data))
}

// write adds one object to the pack.
func (w *Writer) write(k kind, size int64, content io.Reader) (err error) {
	if w.spool == nil {
		if w.spool, err = os.CreateTemp(string(w.store), "tmp-"); err != nil {
			return err
		}
		os.Remove(w.spool.Name()) // so that a kill leaves nothing; on Windows it waits for Close
		w.buf = bufio.NewWriterSize(w.spool, 64<<10)
		if w.zip, err = zlib.NewWriterLevel(w.buf, zlib.BestSpeed); err != nil {
			return err
		}
	}
	w.count++
	header := []byte{byte(k)<<4 | byte(size&0xf)}
	if rest := uint64(size >> 4); rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, rest)
	}
	if _, err := w.buf.Write(header); err != nil {
		return err
	}
	w.zip.Reset(w.buf)
	if _, err := io.Copy(w.zip, content); err != nil {
		return err
	}
	return w.zip.Close()
}

// Commit has git check and store the pending objects. Once it returns they
// survive a power cut.
func (w *Writer) Commit(ctx context.Context) error {
	if w.spool == nil {
		return nil
	}
	defer w.Close()
	if err := w.buf.Flush(); err != nil {
		return err
	}
	if _, err := w.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), w.count)
	sum := sha1.New()
	body := io.TeeReader(io.MultiReader(bytes.NewReader(header), w.spool), sum)
	trailer := &lateReader{content: func() []byte { return sum.Sum(nil) }}
	if err := w.store.run(ctx, io.MultiReader(body, trailer), nil, "index-pack", "--stdin"); err != nil {
		return err
	}
	return w.Refresh()
}

// Close drops the pending objects.
func (w *Writer) Close() {
	if w.spool != nil {
		w.spool.Close()
		os.Remove(w.spool.Name())
	}
	w.spool, w.buf, w.zip, w.count = nil, nil, nil, 0
	clear(w.pending)
}

// A lateReader asks for its content when it is first read.
type lateReader struct {
	content func() []byte
	r       io.Reader
}

func (l *lateReader) Read(p []byte) (int, error) {
	if l.r == nil {
		l.r = bytes.NewReader(l.content())
	}
	return l.r.Read(p)
}
