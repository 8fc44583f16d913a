package adaptertest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline/eventlog"
)

// A StoreHarness is one empty place to keep runs.
type StoreHarness struct {
	// Open returns a store on that place, as another process would open it. Every
	// store that it returns sees the same runs and the same locks.
	Open func() eventlog.Store
	// Restart stops the server that keeps the runs, and starts it again. Set it for
	// a store that carries on by itself afterwards.
	Restart func()
}

// TestStore checks an [eventlog.Store], and its optional interfaces if it has
// them. It calls setup once for each subtest.
func TestStore(t *testing.T, setup func(t *testing.T) StoreHarness) {
	for _, test := range []struct {
		name string
		run  func(storeTest)
	}{
		{"KeepsBytes", storeTest.keepsBytes},
		{"ReadsFromSequence", storeTest.readsFromSequence},
		{"MissingRun", storeTest.missingRun},
		{"Conflict", storeTest.conflict},
		{"RacingAppends", storeTest.racingAppends},
		{"Wait", storeTest.wait},
		{"List", storeTest.list},
		{"RefusedCalls", storeTest.refusedCalls},
		{"Lock", storeTest.lock},
		{"RacingLocks", storeTest.racingLocks},
		{"LockedNeverFailsLock", storeTest.lockedNeverFailsLock},
		{"Snapshot", storeTest.snapshot},
		{"Delete", storeTest.delete},
		{"Restart", storeTest.survivesRestart},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := setup(t)
			test.run(storeTest{t: t, is: is.New(t), ctx: bounded(t), open: h.Open, restart: h.Restart, one: h.Open(), other: h.Open()})
		})
	}
}

// A storeTest has two stores on the same runs.
type storeTest struct {
	t          *testing.T
	is         *is.I
	ctx        context.Context
	open       func() eventlog.Store
	restart    func()
	one, other eventlog.Store
}

// events returns one event for each text, following head.
func (s storeTest) events(head eventlog.Head, texts ...string) (events []eventlog.Event) {
	for _, text := range texts {
		e, err := head.Next(time.Now(), "notice", text)
		s.is.NoErr(err)
		events, head = append(events, e), e.Head()
	}
	return events
}

func (s storeTest) create(runID string, texts ...string) []eventlog.Event {
	s.is.Helper()
	events := s.events(eventlog.Head{}, texts...)
	s.is.NoErr(s.one.Append(s.ctx, runID, events))
	return events
}

// holds checks what both stores read past after.
func (s storeTest) holds(runID string, after int64, want []eventlog.Event) {
	s.is.Helper()
	for _, store := range []eventlog.Store{s.one, s.other} {
		got, err := store.Read(s.ctx, runID, after)
		s.is.NoErr(err)
		s.is.True(slices.EqualFunc(got, want, func(a, b eventlog.Event) bool {
			return a.Head() == b.Head() && a.Type == b.Type && a.Prev == b.Prev &&
				a.Timestamp.Equal(b.Timestamp) && bytes.Equal(a.Payload, b.Payload)
		})) // Read returns the events that were appended, byte for byte
	}
}

func (s storeTest) keepsBytes() {
	// Encoding this again would change its spaces, order, escape and number.
	first, err := eventlog.Parse([]byte(`{"type":"odd", "prev":"","payload":{"b":1.0,"a":"\u0041\u0000` + "\xff" + `"},"sequence":1,"timestamp":"2026-01-02T03:04:05.600Z"}`))
	s.is.NoErr(err)
	events := append([]eventlog.Event{first}, s.events(first.Head(), "\x00<&>\u2028🙂\r\n'\\", strings.Repeat("long ", 200_000))...)
	s.is.NoErr(s.one.Append(s.ctx, "run", events))
	s.other = s.open()
	s.holds("run", 0, events)
}

func (s storeTest) readsFromSequence() {
	events := s.create("run", "a", "b", "c")
	s.create("Run-2", "unrelated")
	s.holds("run", 0, events)
	more := s.events(events[2].Head(), "d", "e")
	s.is.NoErr(s.other.Append(s.ctx, "run", more))
	s.is.NoErr(s.other.Append(s.ctx, "run", nil))
	events = append(events, more...)
	for after := 7; after >= 0; after-- {
		s.holds("run", int64(after), events[min(after, len(events)):])
	}
}

func (s storeTest) missingRun() {
	late := s.events(eventlog.Head{}, "a", "b")[1:]
	s.is.True(errors.Is(s.one.Append(s.ctx, "run", late), eventlog.ErrConflict)) // only sequence 1 creates a run
	for after := range int64(2) {
		_, err := s.one.Read(s.ctx, "run", after)
		s.is.True(errors.Is(err, eventlog.ErrNotFound)) // Read of a missing run
	}
}

func (s storeTest) conflict() {
	events := s.create("run", "a", "b")
	next := s.events(events[1].Head(), "c", "d", "e")
	for _, batch := range [][]eventlog.Event{
		s.events(eventlog.Head{}, "again"),
		s.events(events[0].Head(), "stale", "staler"),
		next[1:],
		s.events(s.events(eventlog.Head{}, "x", "y")[1].Head(), "of another log"),
	} {
		s.is.True(errors.Is(s.other.Append(s.ctx, "run", batch), eventlog.ErrConflict)) // the batch does not follow the log's end
	}
	s.is.True(s.other.Append(s.ctx, "run", []eventlog.Event{next[0], next[2]}) != nil) // a batch with a gap is refused
	s.holds("run", 0, events)
}

func (s storeTest) racingAppends() {
	var log []eventlog.Event
	var head eventlog.Head
	for range 10 {
		var batches [4][]eventlog.Event
		var results [4]<-chan error
		for i, store := range []eventlog.Store{s.one, s.other, s.one, s.other} {
			batches[i] = s.events(head, strings.Repeat("x", i), "second")
			results[i] = inBackground(func() error { return store.Append(s.ctx, "run", batches[i]) })
		}
		won, lost := 0, 0
		for i, result := range results {
			if err := <-result; err == nil {
				won, log, head = won+1, append(log, batches[i]...), batches[i][1].Head()
			} else if errors.Is(err, eventlog.ErrConflict) {
				lost++
			}
		}
		s.is.Equal([]int{won, lost}, []int{1, 3}) // one append wins and the others conflict
	}
	s.holds("run", 0, log)
}

func (s storeTest) wait() {
	events := s.events(eventlog.Head{}, "a", "b", "c")
	for i, writer := range []eventlog.Store{s.other, s.other, s.one} {
		after := int64(i)
		var waiters errgroup.Group
		for range 3 {
			waiters.Go(func() error { return s.one.Wait(s.ctx, "run", after) })
		}
		brief, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
		err := s.one.Wait(brief, "run", after)
		cancel()
		s.is.True(errors.Is(err, context.DeadlineExceeded)) // Wait blocks while nothing is new
		s.is.NoErr(writer.Append(s.ctx, "run", events[i:i+1]))
		s.is.NoErr(waiters.Wait())                    // an append wakes every waiter
		s.is.NoErr(s.other.Wait(s.ctx, "run", after)) // Wait sees what came before it
	}
}

func (s storeTest) list() {
	unlock, err := s.one.Lock(s.ctx, "only-locked")
	s.is.NoErr(err)
	defer unlock()
	ids, err := s.other.List(s.ctx)
	s.is.NoErr(err)
	s.is.Equal(len(ids), 0) // a lock alone makes no run
	want := []string{"9", "B", "a-2", "a.1", "a_0", strings.Repeat("z", 128)}
	for _, id := range slices.Backward(want) {
		s.create(id, "a", "b")
	}
	ids, err = s.other.List(s.ctx)
	s.is.NoErr(err)
	s.is.Equal(ids, want) // sorted by bytes
}

func (s storeTest) refusedCalls() {
	refuses := func(ctx context.Context, id string, want error) {
		_, readErr := s.one.Read(ctx, id, 0)
		_, lockErr := s.one.Lock(ctx, id)
		_, lockedErr := s.one.Locked(ctx, id)
		appendErr := s.one.Append(ctx, id, s.events(eventlog.Head{}, "a"))
		for _, err := range []error{readErr, lockErr, lockedErr, appendErr} {
			s.is.True(errors.Is(err, want)) // a bad id or an ended context is refused
		}
		s.is.True(errors.Is(s.one.Wait(ctx, id, 0), want)) // by Wait too
	}
	for _, id := range []string{"", ".", "..", "../up", "a/b", `a\b`, "-a", "a\x00", "é", strings.Repeat("a", 129)} {
		refuses(s.ctx, id, eventlog.ErrInvalidRunID)
	}
	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	refuses(ended, "run", context.Canceled)
	ids, err := s.one.List(s.ctx)
	s.is.NoErr(err)
	s.is.Equal(len(ids), 0) // nothing was created
}
