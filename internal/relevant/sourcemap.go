package relevant

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

const namesPerFile = 6

// sourceMap describes what is not shown, in the room that is left: the likeliest
// definitions of the best files, and then the project's folders.
func (s *selection) sourceMap(candidates []*file) string {
	room := min(s.room, 2*s.Budget*mapShare/100) - length(mapHeading)
	var rest []*file
	for _, f := range s.files {
		if s.shown[f] == nil {
			rest = append(rest, f)
		}
	}
	folders := folderLines(rest, room/2)
	room -= length(folders)
	var out strings.Builder
	for _, f := range candidates {
		if shown := s.shown[f]; shown != nil && shown.kind != Code {
			continue
		}
		if line := definitionsLine(f); length(line) <= room {
			room -= length(line)
			out.WriteString(line)
		}
	}
	return out.String() + folders
}

// definitionsLine gives "a.go: Parse 10-40, Token 42-50" for the
// likeliest parts that are not shown.
func definitionsLine(f *file) string {
	parts := slices.DeleteFunc(slices.Clone(f.parts), func(p *part) bool {
		return p.chosen || len(p.names) == 0 || len(p.names[0]) > 60
	})
	if len(parts) == 0 {
		return ""
	}
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(b.chance, a.chance) })
	parts = parts[:min(len(parts), namesPerFile)]
	slices.SortFunc(parts, func(a, b *part) int { return a.first - b.first })
	entries := make([]string, len(parts))
	for i, p := range parts {
		entries[i] = fmt.Sprintf("%s %d-%d", p.names[0], p.first, p.last)
	}
	return fmt.Sprintf("%s: %s\n", quote(f.path), strings.Join(entries, ", "))
}

// folderLines names every file if there is room. Otherwise it counts the files
// of each folder, and opens first the folders with the most source in them.
func folderLines(files []*file, room int) string {
	byFolder := map[string][]string{}
	for _, f := range files {
		byFolder[path.Dir(f.path)] = append(byFolder[path.Dir(f.path)], quote(path.Base(f.path)))
	}
	var named strings.Builder
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if named.Len() <= room {
			fmt.Fprintf(&named, "%s: %s\n", quote(folder+"/"), strings.Join(byFolder[folder], ", "))
		}
	}
	if named.Len() <= room {
		return named.String()
	}

	total, sources := map[string]int{}, map[string]int{}
	for _, f := range files {
		for folder := path.Dir(f.path); folder != "."; folder = path.Dir(folder) {
			if total[folder]++; f.role == source {
				sources[folder]++
			}
		}
	}
	// A folder sorts before those inside it, since it holds all that they do.
	folders := slices.SortedFunc(maps.Keys(total), func(a, b string) int {
		return cmp.Or(min(strings.Count(a, "/"), 1)-min(strings.Count(b, "/"), 1), sources[b]-sources[a], total[b]-total[a], strings.Compare(a, b))
	})
	lines := []string{fmt.Sprintf("./ (%d files)\n", len(files))}
	if room -= len(lines[0]); room < 0 {
		return ""
	}
	for _, folder := range folders {
		line := fmt.Sprintf("%s (%d)\n", quote(folder+"/"), total[folder])
		if room -= length(line); room < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Sort(lines[1:])
	return strings.Join(lines, "")
}
