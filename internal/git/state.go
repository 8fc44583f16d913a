package git

import (
	"context"
	"sync"
)

// State is what a checkpoint records of a repository.
type State struct {
	// Programs holds a digest of each setting or hook that makes git run a program,
	// by a description such as "the hook pre-commit".
	Programs map[string]string
	// Refs lists the branches, tags and stashes, for [Repo.Activity].
	Refs string
	// Digest is that of [Repo.Digest], for runs of format 1.
	Digest string
}

// State reads the repository's programs and, if asked, its refs.
func (r Repo) State(ctx context.Context, withRefs bool) (s State) {
	var reading sync.WaitGroup
	if withRefs {
		reading.Go(func() { s.Refs = r.refs(ctx) })
	}
	s.Programs = r.programs(ctx)
	reading.Wait()
	return s
}
