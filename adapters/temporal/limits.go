package temporal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/runner"
)

// limit joins the driver's limits to those that this machine has put on a job. A
// sandboxed job gets only what both sides allow.
func (a authority) limit(job *runner.Job, req request) error {
	allow := a.opts.Allow
	if asked := req.Sandbox; asked != nil {
		if asked.Network && !allow.Network {
			return errors.New("the job asks for the network, which this worker gives no sandboxed job; set WorkerOptions.Allow.Network")
		}
		candidate, _ := a.opts.Routing.Candidate(job.Lane, job.Candidate)
		writable := slices.Concat(allow.Writable, candidate.Writable)
		job.Confine, job.Sandbox = nil, &runner.Sandbox{
			Network:  asked.Network,
			Readable: commonPaths(asked.Readable, slices.Concat(allow.Readable, writable)),
			Writable: commonPaths(asked.Writable, writable),
			Env:      slices.DeleteFunc(slices.Concat(allow.Env, candidate.PassEnv), func(name string) bool { return !slices.Contains(asked.Env, name) }),
		}
		return nil
	}
	if req.Copy == nil || job.Sandbox != nil {
		return nil
	}
	switch asked := req.Copy.Confine; {
	case asked != nil && job.Confine == nil:
		return fmt.Errorf("the driver confines %q, and this worker's routing does not; give it \"confine\": true", job.Candidate)
	case asked != nil:
		job.Confine.Writable = slices.Concat(job.Confine.Writable, commonPaths(asked.Writable, allow.Writable))
		if asked.Caches == "" || job.Confine.Caches == runner.UserCaches && asked.Caches == runner.ProjectCaches {
			job.Confine.Caches = asked.Caches
		}
	case req.Copy.Check != nil && !job.Confine.Required: // the user has lifted the checks' confinement
		job.Confine = nil
	}
	return nil
}

// commonPaths returns what lies in both lists of folders, with links resolved. Of
// /data and /data/cache it is /data/cache, whichever side names which.
func commonPaths(asked, allowed []string) (common []string) {
	for _, ours := range allowed {
		for _, theirs := range asked {
			switch ours, theirs := fullPath(ours), fullPath(theirs); {
			case ours == "" || theirs == "":
			case realpath.Contains(theirs, ours):
				common = append(common, ours)
			case realpath.Contains(ours, theirs):
				common = append(common, theirs)
			}
		}
	}
	return common
}

// fullPath returns "" for a path that is neither absolute nor begins with "~/".
func fullPath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(home, rest)
		}
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return realpath.Of(path)
}
