package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/realpath"
)

// CanConfine returns nil if [Process] can enforce [WriteRules] on this
// machine, or says why it cannot. It needs Landlock as of Linux 6.2.
func CanConfine() error { return checkLandlock() }

// writablePaths returns the real paths that a confined job may write to, its
// private folder aside. Landlock cannot exclude a folder from a writable one,
// so a path that overlaps what must stay untouched is refused.
func writablePaths(job Job, home, tempDir string) ([]string, error) {
	var declared []string
	if job.Writes {
		declared = append(declared, job.Workspace)
	}
	declared = append(declared, job.Confine.Writable...)
	for i, path := range declared {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			userHome, err := os.UserHomeDir()
			if err != nil {
				return nil, fmt.Errorf("writable path %s: %w", path, err)
			}
			path = filepath.Join(userHome, rest)
		}
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("writable path %q must be absolute or begin with ~/", path)
		}
		declared[i] = filepath.Clean(path)
	}

	home = realpath.Of(home)
	if realpath.Contains(home, realpath.Of(tempDir)) {
		return nil, fmt.Errorf("the temporary folder %s is in cueline's home, which a confined job may not write to; set TMPDIR to another", tempDir)
	}
	var paths []string
	for _, path := range declared {
		resolved := realpath.Of(path)
		if overlap(resolved, home) {
			return nil, fmt.Errorf("writable path %s overlaps cueline's home %s, which a confined job may not write to; name a narrower path or move the home", path, home)
		}
		if !job.Writes && job.Workspace != "" && overlap(resolved, realpath.Of(job.Workspace)) {
			return nil, fmt.Errorf("writable path %s overlaps the workspace %s, which this job may only read; name a path outside it", path, job.Workspace)
		}
		// A path inside another needs no rule, and must not get one: an earlier
		// job could have made it a link to anywhere.
		if !slices.ContainsFunc(declared, func(outer string) bool { return outer != path && leadsThrough(path, outer) }) {
			paths = append(paths, resolved)
		}
	}
	return paths, nil
}

// leadsThrough says whether any folder on the way to path is really in dir.
func leadsThrough(path, dir string) bool {
	dir = realpath.Of(dir)
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if realpath.Contains(dir, realpath.Of(parent)) {
			return true
		}
	}
	return false
}

func overlap(a, b string) bool { return realpath.Contains(a, b) || realpath.Contains(b, a) }
