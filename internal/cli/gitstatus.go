package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/git"
)

// gitStatus returns git's two-letter status of each of the changed files that has one,
// by its path from the workdir.
func gitStatus(ctx context.Context, workdir string, changes []controller.Change) (map[string]string, error) {
	repo, inRepo := git.Around(workdir)
	if len(changes) == 0 || !inRepo {
		return nil, nil
	}
	command := git.Command{Dir: workdir, Env: []string{"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="}}
	// git status runs filters, and a job may have set one up that nobody has accepted.
	filters, _ := command.Records(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\.`) // it fails if there is none
	for _, key := range filters {
		if strings.Contains(key, "=") {
			return nil, fmt.Errorf("cannot turn off the git setting %s", key)
		}
		command.Config = append(command.Config, key+"=")
	}
	args := []string{"status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=all", "--"}
	for _, c := range changes {
		args = append(args, c.Path)
	}
	records, err := command.Records(ctx, args...)
	status := map[string]string{}
	for _, record := range records {
		// A file whose deletion is staged has a second record, as untracked.
		path := strings.TrimPrefix(record[len("XY "):], repo.Prefix(workdir))
		if status[path] == "" {
			status[path] = record[:2]
		} else {
			status[path] = "D?"
		}
	}
	return status, err
}

// hasUncommittedChanges reports whether git lists a file that the run changed. It is
// only for hints, so a failure counts as no.
func hasUncommittedChanges(ctx context.Context, run *cueline.State) bool {
	status, _ := gitStatus(ctx, run.Workdir, view.SourceChanges(run.Changes))
	return len(status) > 0
}

// stagedOtherwise returns the changed files that git's index has in a third version,
// neither the committed one nor the one on disk. It too is only for a hint.
func stagedOtherwise(ctx context.Context, workdir string, changes []controller.Change) (paths []string) {
	status, _ := gitStatus(ctx, workdir, changes)
	for _, path := range slices.Sorted(maps.Keys(status)) {
		if xy := status[path]; xy != "??" && !strings.Contains(xy, " ") {
			paths = append(paths, path)
		}
	}
	return paths
}
