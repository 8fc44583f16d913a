package adaptertest

import (
	"context"
	"errors"
	"sync"

	"github.com/cueline-go/cueline/eventlog"
)

// isLocked checks that both stores say so, and refuse the lock if it is held.
func (s storeTest) isLocked(runID string, want bool) {
	s.is.Helper()
	for _, store := range []eventlog.Store{s.one, s.other} {
		locked, err := store.Locked(s.ctx, runID)
		s.is.NoErr(err)
		s.is.Equal(locked, want) // Locked
		if want {
			_, err := store.Lock(s.ctx, runID)
			s.is.True(errors.Is(err, eventlog.ErrLocked)) // a held lock is refused, also to its own store
		}
	}
}

func (s storeTest) lock() {
	s.isLocked("run", false)
	ctx, cancel := context.WithCancel(s.ctx)
	unlock, err := s.one.Lock(ctx, "run")
	cancel() // the lock outlives its context
	s.is.NoErr(err)
	defer unlock()
	s.isLocked("run", true)
	s.isLocked("another", false)
	s.is.NoErr(s.other.Append(s.ctx, "run", s.events(eventlog.Head{}, "a"))) // anyone may append to a locked run

	for _, store := range []eventlog.Store{s.one, s.other} {
		unlock()
		s.isLocked("run", false)
		next, err := store.Lock(s.ctx, "run")
		s.is.NoErr(err)
		defer next()
		unlock() // again, which must not free the next holder's lock
		s.isLocked("run", true)
		unlock = next
	}
}

func (s storeTest) racingLocks() {
	for range 20 {
		var unlocks [4]func()
		var errs [4]error
		var racers sync.WaitGroup
		for i, store := range []eventlog.Store{s.one, s.other, s.one, s.other} {
			racers.Go(func() { unlocks[i], errs[i] = store.Lock(s.ctx, "run") })
		}
		racers.Wait()
		won, lost := 0, 0
		for i, err := range errs {
			if err == nil {
				won++
				unlocks[i]()
			} else if errors.Is(err, eventlog.ErrLocked) {
				lost++
			}
		}
		s.is.Equal([]int{won, lost}, []int{1, 3}) // one driver wins and the others are told so
	}
}

func (s storeTest) lockedNeverFailsLock() {
	s.create("run", "a")
	ctx, cancel := context.WithCancel(s.ctx)
	var prober sync.WaitGroup
	defer prober.Wait()
	defer cancel()
	prober.Go(func() {
		for ctx.Err() == nil {
			_, _ = s.other.Locked(s.ctx, "run")
		}
	})
	for range 200 {
		unlock, err := s.one.Lock(s.ctx, "run")
		s.is.NoErr(err) // asking who holds the lock does not take it
		unlock()
	}
}
