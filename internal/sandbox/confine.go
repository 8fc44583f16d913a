package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/realpath"
)

// Caches says which package caches a confined program may write.
type Caches int

// The choices of caches.
const (
	NoCaches Caches = iota
	// ForProject are caches that only the agents of one project use.
	ForProject
	// OfUser are the ones that the user's own builds use.
	OfUser
)

// sharedDevices are what terminals, shared memory and GPUs need.
const sharedDevices = `null zero full random urandom tty ptmx pts shm mqueue dri kfd dxg kvm`

// Confine works out the limits of a program that may read, connect and bind as
// the user may, except for the hidden paths. It needs [CanConfine].
//
// Landlock cannot take a folder out of a writable one. So the caller must refuse
// a path in Writable that holds a hidden or read-only one.
func Confine(p Policy, caches Caches) (*Limits, error) {
	p.Env = slices.Clone(p.Env)
	l := &Limits{Policy: p, view: newView(p), tempDir: p.Private}
	l.Env.Set("TMPDIR", p.Private)
	if caches == ForProject {
		if err := l.useProjectCaches("agents", true); err != nil {
			return nil, err
		}
	}
	nvidia, _ := filepath.Glob("/dev/nvidia*") // the pattern is valid
	wanted := slices.DeleteFunc(append(inFolder("/dev", sharedDevices), nvidia...), func(path string) bool { return !exists(path) })
	if caches == OfUser {
		wanted = append(wanted, p.userCaches()...)
		l.view.jobWritten = append(l.view.jobWritten, realPaths(p.userCaches())...)
	}
	if p.Writes {
		l.view.allow(p.Workspace, writable)
		if repo, ok := repoOf(realpath.Of(p.Workspace)); ok && repo.Dir != repo.Common && p.Original == "" {
			wanted = append(wanted, writablePartsOf(repo)...)
		}
	}
	l.view.allow(p.Private, writable)
	offLimits := append(p.mustNotWrite(), realPaths(p.Hidden)...)
	wanted = slices.DeleteFunc(wanted, func(path string) bool { return holds(realpath.Of(path), offLimits...) })
	for _, path := range append(wanted, p.Writable...) {
		if !within(realpath.Of(path), offLimits...) && !l.view.leadsThroughJobLink(path) {
			_ = os.MkdirAll(path, 0o700) // it may be a file; and what we cannot create, nor could the job
			l.view.allow(path, writable)
		}
	}
	for _, path := range p.Hidden {
		l.view.hide(path)
	}
	return l, nil
}

func (l *Limits) writablePaths() []string {
	return slices.DeleteFunc(l.view.paths(), func(path string) bool { return l.view.rules[path].access != writable })
}
