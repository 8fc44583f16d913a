// Package realpath says where a path really leads, which every check that a
// path stays inside a folder needs to know.
package realpath

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const maxLinks = 40

// Of returns the absolute path, free of links, that name leads to. A path whose
// links form a loop leads nowhere, and is only made absolute.
func Of(name string) string {
	cwd, _ := os.Getwd() // without one, a relative name stays relative and is inside no folder
	resolved, err := From("", cwd, name)
	if err != nil {
		resolved, _ = filepath.Abs(name)
	}
	return resolved
}

// From walks each name in turn from the folder at, as the kernel would. Unlike
// filepath.EvalSymlinks it goes on past what is missing, so it also tells where
// a dangling link leads. The folder itself must be free of links.
func From(at string, names ...string) (string, error) {
	links := 0
	var err error
	for i := 0; i < len(names) && err == nil; i++ {
		at, err = follow(at, names[i], &links)
	}
	return at, err
}

func follow(at, name string, links *int) (string, error) {
	name = filepath.FromSlash(name)
	const sep = string(filepath.Separator)
	if volume := filepath.VolumeName(name); volume != "" || strings.HasPrefix(name, sep) {
		at, name = volume+sep, name[len(volume):]
	}
	for part := range strings.SplitSeq(name, sep) {
		next := filepath.Join(at, part)
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if *links++; *links > maxLinks {
			return "", errors.New("too many symbolic links, probably a loop")
		}
		if at, err = follow(at, target, links); err != nil {
			return "", err
		}
	}
	return at, nil
}

// Contains reports whether path is dir or lies below it. It follows no link.
func Contains(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
