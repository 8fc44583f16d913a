package objects

import (
	"context"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
)

// Every checkpoint adds a pack, and git opens them all. So once there are
// maxSmallPacks below smallPack bytes, they are joined.
const (
	maxSmallPacks = 40
	smallPack     = 4 << 20
)

// listPacks returns the paths of the finished packs, without their extension.
func (s Store) listPacks() (packs []string, _ error) {
	entries, err := os.ReadDir(s.packDir())
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".idx"); ok && strings.HasPrefix(name, "pack-") {
			packs = append(packs, filepath.Join(s.packDir(), name))
		}
	}
	return packs, err
}

// readIndex lists a pack's objects. In version 2 of gitformat-pack(5), their ids
// follow a table whose last entry is their number.
func readIndex(pack string) ([]ID, error) {
	const start = 8 + 256*4
	data, err := os.ReadFile(pack + ".idx")
	if err != nil {
		return nil, err
	}
	if len(data) < start || uint64(len(data)-start) < sha1.Size*uint64(binary.BigEndian.Uint32(data[start-4:])) {
		return nil, fmt.Errorf("%s.idx is cut short", pack)
	}
	ids := make([]ID, binary.BigEndian.Uint32(data[start-4:]))
	for i := range ids {
		copy(ids[i][:], data[start+i*sha1.Size:])
	}
	return ids, nil
}

// Compact joins small packs, if there are many. Nobody else may be writing.
func (s Store) Compact(ctx context.Context) error {
	packs, err := s.listPacks()
	small := slices.DeleteFunc(packs, func(pack string) bool {
		info, err := os.Stat(pack + ".pack")
		return err != nil || info.Size() >= smallPack
	})
	if err != nil || len(small) < maxSmallPacks {
		return err
	}
	return s.repack(ctx, small, func(ID) bool { return true })
}

// KeepOnly deletes every object that the roots, one id a line, do not lead to.
// Nobody else may be writing.
func (s Store) KeepOnly(ctx context.Context, roots string) error {
	var out strings.Builder
	if err := s.run(ctx, strings.NewReader(roots), &out, "rev-list", "--objects", "--no-object-names", "--ignore-missing", "--stdin"); err != nil {
		return err
	}
	live := map[ID]bool{}
	for name := range strings.FieldsSeq(out.String()) {
		id, err := ParseID(name)
		if err != nil {
			return err
		}
		live[id] = true
	}
	packs, err := s.listPacks()
	if err != nil {
		return err
	}
	withGarbage := slices.DeleteFunc(packs, func(pack string) bool {
		ids, _ := readIndex(pack) // a pack that cannot be read is left alone
		return !slices.ContainsFunc(ids, func(id ID) bool { return !live[id] })
	})
	return s.repack(ctx, withGarbage, func(id ID) bool { return live[id] })
}

// CopyTo adds to another store, which exists, all that the roots lead to.
func (s Store) CopyTo(ctx context.Context, other Store, roots []ID) error {
	if err := s.run(ctx, lines(roots), io.Discard, "pack-objects", "--quiet", "--window=0", "--revs", filepath.Join(other.packDir(), "pack")); err != nil {
		return err
	}
	return disk.SyncDir(os.OpenFile, other.packDir())
}

// repack replaces packs with one that holds those of their objects to keep.
func (s Store) repack(ctx context.Context, packs []string, keep func(ID) bool) error {
	kept := map[ID]bool{}
	for _, pack := range packs {
		ids, err := readIndex(pack)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if keep(id) {
				kept[id] = true
			}
		}
	}
	var made strings.Builder
	if len(kept) > 0 {
		if err := s.run(ctx, lines(slices.Collect(maps.Keys(kept))), &made, "pack-objects", "--quiet", "--window=0", "objects/pack/pack"); err != nil {
			return err
		}
		if err := disk.SyncDir(os.OpenFile, s.packDir()); err != nil {
			return err
		}
	}
	for _, pack := range packs {
		if filepath.Base(pack) == "pack-"+strings.TrimSpace(made.String()) {
			continue
		}
		// The index goes first, since it is what makes a pack count.
		if err := os.Remove(pack + ".idx"); err != nil {
			return err
		}
		_ = os.Remove(pack + ".pack")
	}
	return nil
}
