package failures

import (
	"path"
	"strings"
)

// Resolve turns the locations' paths into those of files, which are
// slash-separated and relative to the folder root. It keeps their order, and
// drops a location that is in none of the files or could be in several.
//
// A path may be bare, as go test prints it, relative to a folder below root, or
// from another copy of the project, as in a bug report.
func Resolve(locations []Location, root string, files []string) []Location {
	byName := map[string][]string{}
	for _, at := range locations {
		byName[path.Base(at.Path)] = nil
	}
	for _, file := range files {
		name := path.Base(file)
		if same, wanted := byName[name]; wanted {
			byName[name] = append(same, file)
		}
	}
	prefix := strings.TrimSuffix(cleanPath(root), "/") + "/"
	var resolved []Location
	for _, at := range locations {
		if file := resolve(at, prefix, byName[path.Base(at.Path)]); file != "" {
			resolved = append(resolved, Location{Path: file, Line: at.Line, Function: at.Function})
		}
	}
	return distinct(resolved)
}

func resolve(at Location, rootPrefix string, files []string) string {
	name, inRoot := strings.CutPrefix(at.Path, rootPrefix)
	for startsWith(name, "../") {
		name = name[3:]
	}
	// An installed copy of the project is under a folder of dependencies.
	installed := name
	for _, folder := range []string{"site-packages/", "dist-packages/", "node_modules/"} {
		if i := strings.LastIndex(installed, folder); i >= 0 {
			installed = installed[i+len(folder):]
		}
	}
	absolute := startsWith(name, "/", "~") || len(name) > 2 && name[1] == ':'
	best, bestScore := "", 0
	for _, file := range files {
		score := 0
		switch shared := sharedEnd(file, name); {
		case at.Package != "":
			score = 1 + 2*sharedEnd(path.Dir(file), at.Package)
			if dir := path.Dir(file); dir == "." || endsWith(at.Package, "/"+dir) {
				score++
			}
		case file == name:
			return file
		case installed != name:
			if endsWith("/"+file, "/"+installed) && holds(installed, "/") {
				score = 1
			}
		case inRoot, absolute && isLibrary(name):
		case endsWith(name, "/"+file), endsWith(file, "/"+name), shared >= 2:
			score = shared
		}
		if score > bestScore {
			best, bestScore = file, score
		} else if score == bestScore {
			best = ""
		}
	}
	return best
}

// sharedEnd counts the elements that two paths have in common at their ends.
func sharedEnd(a, b string) (n int) {
	for a != "." && a != "/" && path.Base(a) == path.Base(b) {
		a, b, n = path.Dir(a), path.Dir(b), n+1
	}
	return n
}
