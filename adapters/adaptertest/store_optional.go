package adaptertest

import (
	"errors"

	"github.com/cueline-go/cueline/eventlog"
)

func (s storeTest) snapshot() {
	one, ok := s.one.(eventlog.Snapshotter)
	if !ok {
		s.t.Skip("the store keeps no snapshots")
	}
	other := s.other.(eventlog.Snapshotter)
	err := one.SaveSnapshot(s.ctx, "run", eventlog.Snapshot{State: []byte("{}")})
	s.is.True(errors.Is(err, eventlog.ErrNotFound)) // a snapshot needs a log
	events := s.create("run", "a", "b")
	_, err = one.LoadSnapshot(s.ctx, "run")
	s.is.True(err != nil) // there is no snapshot yet

	for i, state := range []string{`{"z": "\u0000<", "state":1.0}`, `[]`} {
		s.is.NoErr(one.SaveSnapshot(s.ctx, "run", eventlog.Snapshot{Head: events[i].Head(), State: []byte(state)}))
		got, err := other.LoadSnapshot(s.ctx, "run")
		s.is.NoErr(err)
		s.is.Equal(got.Head, events[i].Head())
		s.is.Equal(string(got.State), state)
	}
	_, err = one.LoadSnapshot(s.ctx, "../run")
	s.is.True(errors.Is(err, eventlog.ErrInvalidRunID))
}

func (s storeTest) delete() {
	deleter, ok := s.one.(eventlog.Deleter)
	if !ok {
		s.t.Skip("the store cannot delete")
	}
	kept, old := s.create("kept", "a"), s.create("run", "a", "b")
	s.holds("run", 0, old)
	snapshotter, snapshots := s.one.(eventlog.Snapshotter)
	if snapshots {
		s.is.NoErr(snapshotter.SaveSnapshot(s.ctx, "run", eventlog.Snapshot{Head: old[0].Head(), State: []byte("{}")}))
	}
	unlock, err := s.one.Lock(s.ctx, "run")
	s.is.NoErr(err)
	defer unlock()
	s.is.NoErr(deleter.Delete(s.ctx, "run"))
	s.isLocked("run", true)
	s.is.True(errors.Is(deleter.Delete(s.ctx, "run"), eventlog.ErrNotFound))
	s.is.True(errors.Is(deleter.Delete(s.ctx, ".."), eventlog.ErrInvalidRunID))
	unlock()

	ids, err := s.other.List(s.ctx)
	s.is.NoErr(err)
	s.is.Equal(ids, []string{"kept"})
	s.holds("kept", 0, kept)
	s.holds("run", 1, s.create("run", "x", "y", "z")[1:])
	if snapshots {
		_, err := snapshotter.LoadSnapshot(s.ctx, "run")
		s.is.True(err != nil) // the snapshot went with the run
	}
}

func (s storeTest) survivesRestart() {
	if s.restart == nil {
		s.t.Skip("the harness cannot restart the store's server")
	}
	events := s.create("run", "a")
	unlock, err := s.one.Lock(s.ctx, "run")
	s.is.NoErr(err)
	defer unlock()
	woken := inBackground(func() error { return s.other.Wait(s.ctx, "run", 1) })
	s.restart()

	events = append(events, s.events(events[0].Head(), "b")...)
	s.is.NoErr(s.one.Append(s.ctx, "run", events[1:])) // the lock's holder carries on
	s.is.NoErr(<-woken)                                // and so does a wait
	s.holds("run", 0, events)
	s.isLocked("run", true)
	unlock()
	s.isLocked("run", false)
}
