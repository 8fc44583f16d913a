package objects

import (
	"bytes"
	"context"
	"crypto/sha1"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Edit stores a tree that is root with some files set to other versions. The zero
// version deletes a file, and a folder that becomes empty goes with it.
func (w *Writer) Edit(ctx context.Context, root ID, edits map[string]Version) (ID, error) {
	folders := map[string]map[string]Version{".": {}}
	for name := range edits {
		for dir := path.Dir(name); folders[dir] == nil; dir = path.Dir(dir) {
			folders[dir] = map[string]Version{}
		}
	}
	// A folder's id is in its parent, so they are read a level at a time.
	for dirs, ids := []string{"."}, []ID{root}; len(dirs) > 0; {
		var nextDirs []string
		var nextIDs []ID
		err := w.store.Read(ctx, ids, func(i int, content io.Reader) error {
			err := decodeTree(content, folders[dirs[i]])
			for name, v := range folders[dirs[i]] {
				if child := path.Join(dirs[i], name); v.Mode == Folder && folders[child] != nil {
					nextDirs, nextIDs = append(nextDirs, child), append(nextIDs, v.ID)
				}
			}
			return err
		})
		if err != nil {
			return ID{}, err
		}
		dirs, ids = nextDirs, nextIDs
	}
	for name, v := range edits {
		if in := folders[path.Dir(name)]; v.Mode != 0 || in[path.Base(name)].Mode != Folder {
			in[path.Base(name)] = v
		}
	}
	// Sorted backwards, every folder comes before its parent.
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		if dir == "." {
			continue
		}
		parent, name := folders[path.Dir(dir)], path.Base(dir)
		if encoded := encodeTree(folders[dir]); len(encoded) > 0 {
			id, err := w.Tree(encoded)
			if err != nil {
				return ID{}, err
			}
			parent[name] = Version{Folder, id}
		} else if parent[name].Mode == Folder {
			delete(parent, name)
		}
	}
	return w.Tree(encodeTree(folders["."]))
}

func decodeTree(content io.Reader, into map[string]Version) error {
	data, err := io.ReadAll(content)
	for err == nil && len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(header), " ")
		var mode uint64
		if mode, err = strconv.ParseUint(octal, 8, 32); err != nil || len(rest) < sha1.Size {
			return fmt.Errorf("a stored tree has the damaged entry %q", header)
		}
		into[name], data = Version{Mode(mode), ID(rest)}, rest[sha1.Size:]
	}
	return err
}

func encodeTree(entries map[string]Version) (encoded []byte) {
	sortKey := func(name string) string {
		if entries[name].Mode == Folder {
			return name + "/"
		}
		return name
	}
	for _, name := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return strings.Compare(sortKey(a), sortKey(b)) }) {
		if v := entries[name]; v.Mode != 0 {
			encoded = AppendEntry(encoded, name, v)
		}
	}
	return encoded
}
