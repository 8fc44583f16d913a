package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"io/fs"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/sandbox"
)

// WriteRules let a job write only to a private temporary folder, shared memory,
// the workspace if [Job.Writes] is set, and what the fields add. The job can
// read anything but the files in cueline's home, and use the network.
type WriteRules struct {
	// Writable paths are absolute, or begin with "~/" for the home folder. One
	// that is missing is created, as a folder. None may overlap cueline's home,
	// nor the workspace of a job that does not write.
	Writable []string `json:"writable,omitempty"`
	// Caches says which package caches the job may fill.
	Caches Caches `json:"caches,omitempty"`
	// Required refuses the job where confinement is not to be had. Otherwise it
	// runs, and [Outcome.Confined] is false.
	Required bool `json:"required,omitempty"`
}

// Caches are the folders in which tools such as Go, npm, pip and cargo keep
// downloads and results. The zero value lets a job write none.
type Caches string

const (
	// ProjectCaches are kept for the project's jobs. The user's builds never
	// read them.
	ProjectCaches Caches = "project"
	// UserCaches are the ones that the user's own builds use.
	UserCaches Caches = "user"
)

// A Sandbox lets a job write only to the workspace if [Job.Writes] is set, a
// private temporary folder, shared memory and the project's package caches. It
// can read toolchains and ordinary folders, but no credentials. It cannot change
// git's config or hooks, nor reach other processes. Of the runner's environment
// it gets only the variables of toolchains and the like. The fields allow more.
type Sandbox struct {
	// Network shares the host's network, its loopback included. Otherwise the job
	// has only a loopback of its own.
	Network bool `json:"network,omitempty"`
	// Readable and Writable paths are absolute, or begin with "~/". A Writable one
	// that is missing is created, as a folder. None opens cueline's home, or makes
	// the workspace writable for a job that does not write.
	Readable []string `json:"readable,omitempty"`
	Writable []string `json:"writable,omitempty"`
	// Env names more variables to keep, unless they are in [Job.Withhold]. Those
	// that [Job.Env] sets are always kept.
	Env []string `json:"env,omitempty"`
	// Borrowed names folders of [Job.CopyOf], such as "web/node_modules", that
	// appear read-only at the same place in the copy. Each leaves an empty folder
	// there, or on macOS a link. One that is missing is skipped.
	Borrowed []string `json:"borrowed,omitempty"`
}

// CheckLimits are a run's limits on its checks.
type CheckLimits struct {
	// Sandbox puts checks in the sandbox. Otherwise they are confined, and may
	// fill the user's own caches, as they would in a shell.
	Sandbox bool
	// Required is [WriteRules.Required]. A sandbox is always required.
	Required bool
	// Writable is what the person allowed. The others are as in [Sandbox], and
	// matter only there.
	Writable, Readable, Env, Borrowed []string
	Network                           bool
}

// Apply returns the job with these limits in place of any that it had.
func (l CheckLimits) Apply(job Job) Job {
	job.Confine, job.Sandbox = nil, nil
	if l.Sandbox {
		job.Sandbox = &Sandbox{
			Network: l.Network, Readable: slices.Clone(l.Readable), Writable: slices.Clone(l.Writable),
			Env: slices.Clone(l.Env), Borrowed: slices.Clone(l.Borrowed),
		}
	} else {
		job.Confine = &WriteRules{Writable: slices.Clone(l.Writable), Caches: UserCaches, Required: l.Required}
	}
	return job
}

// CanConfine returns nil if [Process] can enforce [WriteRules] on this
// machine, or says why it cannot. It needs Landlock as of Linux 6.2.
func CanConfine() error { return sandbox.CanConfine() }

// hiddenPaths hold the user's sign-ins: cueline's home, and the places where a
// browser that is a snap or a Flatpak has to keep its profile.
func hiddenPaths(home string) []string {
	paths := []string{home}
	if user, err := os.UserHomeDir(); err == nil {
		paths = append(paths, filepath.Join(user, "snap", "chromium", "common"))
		for _, pattern := range []string{"snap/*/common/cueline", ".var/app/*/cueline"} {
			found, _ := fs.Glob(os.DirFS(user), pattern) // the pattern is valid
			for _, name := range found {
				paths = append(paths, filepath.Join(user, name))
			}
		}
	}
	return paths
}

// checkLimits checks the paths of a confined or sandboxed job, and puts them in
// the plan in absolute form.
func (pl *plan) checkLimits() (err error) {
	job, box := pl.Job, cmp.Or(pl.Job.Sandbox, &Sandbox{})
	writable := box.Writable
	if job.Sandbox == nil {
		if _, ok := cachesOf(job.Confine.Caches); !ok {
			return fmt.Errorf("unknown caches %q; use %q, %q or none", job.Confine.Caches, ProjectCaches, UserCaches)
		}
		writable = job.Confine.Writable
	} else if !filepath.IsAbs(job.Workspace) {
		return fmt.Errorf("a sandboxed job needs a workspace with an absolute path, not %q", job.Workspace)
	}
	if pl.Writable, err = absolutePaths("writable", writable); err != nil {
		return err
	}
	if pl.Readable, err = absolutePaths("readable", box.Readable); err != nil {
		return err
	}
	for _, name := range box.Borrowed {
		if job.CopyOf == "" || !filepath.IsLocal(name) || filepath.Clean(name) == "." {
			return fmt.Errorf("cannot borrow %q: it must be a relative path inside the workspace of which this one is a copy", name)
		}
	}

	home := realpath.Of(pl.Home)
	if realpath.Contains(home, realpath.Of(pl.TempDir)) {
		return fmt.Errorf("the temporary folder %s is in cueline's home, which a confined job may not write to; set TMPDIR to another", pl.TempDir)
	}
	if job.Sandbox != nil {
		for _, path := range append([]string{job.Workspace}, pl.Readable...) {
			if realpath.Contains(home, realpath.Of(path)) {
				return fmt.Errorf("%s is in cueline's home, which no job may read; name another path or move the home", path)
			}
		}
	}
	if job.CopyOf != "" && (!filepath.IsAbs(job.CopyOf) || overlap(realpath.Of(job.Workspace), realpath.Of(job.CopyOf))) {
		return fmt.Errorf("the copy %s must lie apart from the workspace %s, and both paths must be absolute", job.Workspace, job.CopyOf)
	}
	return pl.checkWritable(home)
}

// checkWritable refuses a path that overlaps what must stay untouched. Landlock
// cannot take a folder out of a writable one. The sandbox can, but a job could
// still move cueline's home by renaming a folder above it.
func (pl *plan) checkWritable(home string) error {
	job, paths := pl.Job, pl.Writable
	if job.Writes {
		if !filepath.IsAbs(job.Workspace) {
			return fmt.Errorf("the workspace %q must be absolute", job.Workspace)
		}
		paths = append([]string{job.Workspace}, paths...)
	}
	for _, path := range paths {
		resolved := realpath.Of(path)
		switch {
		case overlap(resolved, home):
			return fmt.Errorf("writable path %s overlaps cueline's home %s, which a confined job may not write to; name a narrower path or move the home", path, home)
		case job.Sandbox != nil:
		case !job.Writes && job.Workspace != "" && overlap(resolved, realpath.Of(job.Workspace)):
			return fmt.Errorf("writable path %s overlaps the workspace %s, which this job may only read; name a path outside it", path, job.Workspace)
		case job.CopyOf != "" && realpath.Contains(resolved, realpath.Of(job.CopyOf)):
			return fmt.Errorf("writable path %s holds the workspace %s, which a job in a copy may only read; name a narrower path", path, job.CopyOf)
		}
	}
	return nil
}

func absolutePaths(kind string, declared []string) (paths []string, err error) {
	for _, path := range declared {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			userHome, err := os.UserHomeDir()
			if err != nil {
				return nil, fmt.Errorf("%s path %s: %w", kind, path, err)
			}
			path = filepath.Join(userHome, rest)
		}
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("%s path %q must be absolute or begin with ~/", kind, path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths, nil
}

func cachesOf(caches Caches) (sandbox.Caches, bool) {
	kind, ok := map[Caches]sandbox.Caches{"": sandbox.NoCaches, ProjectCaches: sandbox.ForProject, UserCaches: sandbox.OfUser}[caches]
	return kind, ok
}

func overlap(a, b string) bool { return realpath.Contains(a, b) || realpath.Contains(b, a) }
