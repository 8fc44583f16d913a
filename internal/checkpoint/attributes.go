package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
)

// attributes is what undo must restore of a path, and a git tree does not hold.
type attributes struct {
	// Perm has the bits of chmod(2).
	Perm uint32 `json:"perm"`
	UID  uint32 `json:"uid,omitempty"`
	GID  uint32 `json:"gid,omitempty"`
	// Inode is set for a file that has hard links.
	Inode    uint64 `json:"inode,omitempty"`
	Extended string `json:"extended,omitempty"`
}

// same compares all but the hard links.
func (a attributes) same(b attributes) bool {
	a.Inode = b.Inode
	return a == b
}

// An attributeTable holds the attributes of a whole checkpoint, as the usual ones
// for each mode and the exceptions. It is small for almost every workspace.
type attributeTable struct {
	usual      map[objects.Mode]attributes
	exceptions map[string]exception
}

type exception struct {
	attributes
	Mode objects.Mode `json:"mode"`
	// NotInTree marks a special or unreadable file, or a folder with no stored file.
	NotInTree bool `json:"not_in_tree,omitempty"`
}

// of returns the attributes of a path that exists, or nil if none were recorded.
func (t *attributeTable) of(rel string, mode objects.Mode) *attributes {
	if t == nil || mode == 0 {
		return nil
	}
	if e, ok := t.exceptions[rel]; ok {
		return &e.attributes
	}
	if usual, ok := t.usual[mode]; ok {
		return &usual
	}
	return nil
}

// hardLinks lists the paths of each file that has several, by its inode.
func (t *attributeTable) hardLinks() map[uint64][]string {
	groups := map[uint64][]string{}
	for _, rel := range slices.Sorted(maps.Keys(t.exceptions)) {
		if inode := t.exceptions[rel].Inode; inode != 0 {
			groups[inode] = append(groups[inode], rel)
		}
	}
	return groups
}

// differing lists the paths whose exceptions are not the same in both tables.
func (t *attributeTable) differing(other *attributeTable) (paths []string) {
	if t == nil || other == nil || t == other {
		return nil
	}
	for rel, e := range t.exceptions {
		if other.exceptions[rel] != e {
			paths = append(paths, rel)
		}
	}
	for rel := range other.exceptions {
		if _, ok := t.exceptions[rel]; !ok {
			paths = append(paths, rel)
		}
	}
	slices.Sort(paths)
	return paths
}

// usualAttributes returns the most common attributes for each mode. Where the
// workspace has no path of a mode yet, new ones are expected to be like its root.
func usualAttributes(root attributes, top []entry) map[objects.Mode]attributes {
	type key struct {
		objects.Mode
		attributes
	}
	file := root
	file.Perm &= 0o666
	counts, usual := map[key]int{}, map[objects.Mode]attributes{objects.File: file, objects.Executable: root, objects.Folder: root}
	walk("", top, func(_ string, e *entry) {
		k := key{e.Mode, attributes{Perm: e.attrs.Perm, UID: e.attrs.UID, GID: e.attrs.GID}}
		if counts[k]++; counts[k] > counts[key{e.Mode, usual[e.Mode]}] {
			usual[e.Mode] = k.attributes
		}
	})
	return usual
}

// encode writes the usual attributes on the first line, and an exception on each
// of the others. A path is quoted, since it need not be UTF-8.
func (t *attributeTable) encode() []byte {
	encoded, _ := json.Marshal(t.usual) // numbers and ASCII always encode
	for _, rel := range slices.Sorted(maps.Keys(t.exceptions)) {
		line, _ := json.Marshal(t.exceptions[rel])
		encoded = fmt.Appendf(encoded, "\n%q\t%s", rel, line)
	}
	return encoded
}

func decodeAttributes(encoded []byte) (*attributeTable, error) {
	lines := strings.Split(string(encoded), "\n")
	t := &attributeTable{exceptions: map[string]exception{}}
	err := json.Unmarshal([]byte(lines[0]), &t.usual)
	for i := 1; i < len(lines) && err == nil; i++ {
		var rel string
		var e exception
		quoted, value, _ := strings.Cut(lines[i], "\t")
		if rel, err = strconv.Unquote(quoted); err == nil {
			err = json.Unmarshal([]byte(value), &e)
		}
		t.exceptions[rel] = e
	}
	return t, err
}

// attributeTables loads tables by their ids. The empty id, which a checkpoint of
// format 1 has, gives nil.
func (w *Folder) attributeTables(ctx context.Context, names ...string) (map[string]*attributeTable, error) {
	tables := map[string]*attributeTable{}
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	ids, err := parseIDs(names...)
	if err != nil {
		return nil, err
	}
	return tables, w.store.Read(ctx, ids, func(i int, content io.Reader) error {
		encoded, err := io.ReadAll(content)
		if err == nil {
			tables[names[i]], err = decodeAttributes(encoded)
		}
		return err
	})
}

func parseIDs(names ...string) (ids []objects.ID, err error) {
	ids = make([]objects.ID, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		ids[i], err = objects.ParseID(names[i])
	}
	return ids, err
}
