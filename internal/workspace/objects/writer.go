package objects

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
)

// kind is an object's type, numbered as in gitformat-pack(5).
type kind byte

const (
	tree kind = 2
	blob kind = 3
)

// BlobID returns the name that git gives to a file's content.
func BlobID(data []byte) ID { return hash(blob, data) }

func hash(k kind, data []byte) ID {
	name := "blob"
	if k == tree {
		name = "tree"
	}
	sum := sha1.New()
	fmt.Fprintf(sum, "%s %d\x00", name, len(data))
	sum.Write(data)
	return ID(sum.Sum(nil))
}

// AppendEntry adds an entry to the encoding of a tree. Entries go in the order
// of their names, with a slash after each folder's.
func AppendEntry(encoded []byte, name string, v Version) []byte {
	encoded = append(strconv.AppendUint(encoded, uint64(v.Mode), 8), ' ')
	encoded = append(append(encoded, name...), 0)
	return append(encoded, v.ID[:]...)
}

// A Writer adds objects to a store, one pack for each Commit. It is not safe
// for concurrent use, though several may share a store. After an error, Close
// it and make another.
type Writer struct {
	store   Store
	stored  map[ID]bool
	pending map[ID]bool
	spool   *os.File // the pending objects: a pack without its two ends
	buf     *bufio.Writer
	zip     *zlib.Writer
}

// NewWriter makes the store if need be, and learns what it holds.
func (s Store) NewWriter(ctx context.Context) (*Writer, error) {
	w := &Writer{store: s, stored: map[ID]bool{}, pending: map[ID]bool{}}
	if !s.exists() {
		return w, s.create()
	}
	var out strings.Builder
	if err := s.run(ctx, nil, &out, "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"); err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(out.String()) {
		id, err := parseID(name)
		if err != nil {
			return nil, err
		}
		w.stored[id] = true
	}
	// The process that wrote them may have died before this step.
	return w, disk.SyncDir(os.OpenFile, s.packs())
}

// Stale reports whether the store was deleted under the Writer.
func (w *Writer) Stale() bool { return !w.store.exists() }

// Blob adds the content of a file or the target of a link.
func (w *Writer) Blob(data []byte) (ID, error) { return w.add(blob, data) }

// Tree adds a tree that AppendEntry encoded.
func (w *Writer) Tree(encoded []byte) (ID, error) { return w.add(tree, encoded) }

func (w *Writer) add(k kind, data []byte) (id ID, err error) {
	id = hash(k, data)
	if w.stored[id] || w.pending[id] {
		return id, nil
	}
	if w.spool == nil {
		if w.spool, err = os.CreateTemp(string(w.store), "tmp-"); err != nil {
			return id, err
		}
		os.Remove(w.spool.Name()) // so that a kill leaves nothing; on Windows it waits for Close
		w.buf = bufio.NewWriterSize(w.spool, 64<<10)
		if w.zip, err = zlib.NewWriterLevel(w.buf, zlib.BestSpeed); err != nil {
			return id, err
		}
	}
	w.pending[id] = true
	header := []byte{byte(k)<<4 | byte(len(data)&0xf)}
	if rest := uint64(len(data) >> 4); rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, rest)
	}
	if _, err := w.buf.Write(header); err != nil {
		return id, err
	}
	w.zip.Reset(w.buf)
	if _, err := w.zip.Write(data); err != nil {
		return id, err
	}
	return id, w.zip.Close()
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
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(w.pending)))
	sum := sha1.New()
	body := io.TeeReader(io.MultiReader(bytes.NewReader(header), w.spool), sum)
	trailer := &lateReader{content: func() []byte { return sum.Sum(nil) }}
	if err := w.store.run(ctx, io.MultiReader(body, trailer), nil, "index-pack", "--stdin"); err != nil {
		return err
	}
	if err := disk.SyncDir(os.OpenFile, w.store.packs()); err != nil {
		return err
	}
	maps.Copy(w.stored, w.pending)
	return nil
}

// Close drops the pending objects.
func (w *Writer) Close() {
	if w.spool != nil {
		w.spool.Close()
		os.Remove(w.spool.Name())
	}
	w.spool, w.buf, w.zip, w.pending = nil, nil, nil, map[ID]bool{}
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
