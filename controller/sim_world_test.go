package controller_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"hash/crc32"

	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/routing"
)

var errDead = errors.New("the process is dead")

// A world is all that survives a crash, and the record of what really happened.
type world struct {
	scenario
	dir       string
	store     fake.Store
	lazyStore bool

	mu               sync.Mutex
	points, crashAt  int
	crashes          int
	adapter          string
	conversations    map[string]map[string]*simTurn
	calls            int
	badReplies       map[string]bool // by turn
	processes        map[string]*process
	folders          map[string]folder // the workspace and its copies, by path
	journal          map[string]bool
	shown, notesSeen map[string]bool
	notesSent        int
	cancelled        bool
	violations       []string
	final            *controller.State
}

func newWorld(dir string, s scenario, crashAt int, lazyStore bool) *world {
	return &world{
		scenario: s, dir: dir, crashAt: crashAt, lazyStore: lazyStore, adapter: "first",
		conversations: map[string]map[string]*simTurn{}, badReplies: map[string]bool{}, processes: map[string]*process{},
		folders: map[string]folder{dir: {}}, journal: map[string]bool{}, shown: map[string]bool{}, notesSeen: map[string]bool{},
	}
}

// violate needs w.mu while a life is under way.
func (w *world) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

// isDurable says whether the log holds an event of one of the types with all the texts.
func (w *world) isDurable(types []string, texts ...string) bool {
	events, _ := w.store.Read(context.Background(), "sim", 0)
	return slices.ContainsFunc(events, func(e eventlog.Event) bool {
		return slices.Contains(types, e.Type) && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(e.Payload), text) })
	})
}

// outsider is another process, which never crashes.
func (w *world) outsider() controller.Config {
	l := w.newLife()
	l.immortal = true
	return l.config()
}

func (w *world) signal(m controller.Message) bool {
	_, err := w.outsider().Signal(context.Background(), "sim", m)
	return err == nil
}

// A life is one process. Once it is dead, nothing that it does has any effect.
type life struct {
	*world
	ctx         context.Context
	cancel      context.CancelFunc
	immortal    bool
	dead        chan struct{}
	unlock      func()
	resumed     bool
	diskFull    bool
	diskWasFull bool
	// held is a batch that a lazy store has acknowledged and not written.
	held []eventlog.Event
}

func (w *world) newLife() *life {
	l := &life{world: w, dead: make(chan struct{}), unlock: func() {}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *life) config() controller.Config {
	program := func(id string) routing.Lane {
		return routing.Lane{Candidates: []routing.Candidate{{ID: id, Argv: []string{id}, TaskInput: routing.TaskOnStdin, Sandboxed: true, ACP: id == "agent"}}}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := controller.Config{
		Browser: simBrowser{l, l.adapter}, Runner: simRunner{l}, Store: simStore{&l.store, l},
		Home: "/nonexistent", RunID: "sim", Workdir: l.dir, Policy: l.Policy, LeaveJobs: l.LeaveJobs,
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
			"agent": program("agent"), "reviewer": program("reviewer"),
			"edit": {Candidates: []routing.Candidate{{ID: "edit", Builtin: "edit"}}},
		}},
		OnEvent: func(controller.Event) { l.resumed = true },
	}
	if l.Keeper {
		c.Runner = simKeeper{simRunner{l}}
	}
	return c.WithTree(func(root string) controller.Tree { return simTree{life: l, root: root} })
}

func (l *life) isDead() bool {
	select {
	case <-l.dead:
		return true
	default:
		return false
	}
}

// effect does something to the world, with a point to crash at on either side.
// dying says that the process dies in the middle of it.
func (l *life) effect(name string, do func(dying bool)) error {
	if !l.immortal {
		time.Sleep(jitter(name))
	}
	for _, during := range []bool{false, true} {
		l.mu.Lock()
		if l.isDead() {
			l.mu.Unlock()
			return errDead
		}
		var now upset
		if !l.immortal {
			l.points++
			now = l.Upsets[l.points]
		}
		dying := !l.immortal && l.points == l.crashAt
		if during {
			do(dying)
		}
		if dying {
			l.die()
		}
		l.mu.Unlock()
		if dying {
			return errDead
		}
		l.upset(now)
	}
	return nil
}

// jitter is a moment of simulated time that differs from name to name. Goroutines
// that are ready together then go in the same order each time, so a seed repeats.
func jitter(name string) time.Duration {
	return time.Duration(1 + crc32.ChecksumIEEE([]byte(name))%10_000)
}

func (l *life) die() {
	if l.crashes++; l.crashes == 1 {
		l.crashAt += l.SecondCrash
	}
	close(l.dead)
	l.unlock()
	l.cancel()
	for _, p := range l.processes {
		if !l.Keeper {
			p.finish(killed())
		}
	}
}

func (l *life) upset(u upset) {
	var note, cancelled bool
	switch u {
	case "note":
		l.mu.Lock()
		text := fmt.Sprint("note ", l.points)
		l.mu.Unlock()
		note = l.signal(controller.Note{Text: text})
	case "cancel job":
		_ = l.signal(controller.Cancel{Job: "j0"}) || l.signal(controller.Cancel{Job: "j1"}) || l.signal(controller.Cancel{Job: "j2"})
	case "redirect", "pause job":
		direction := map[upset]string{"redirect": "Use the other API."}[u]
		_ = l.signal(controller.Interrupt{Job: "j0", Direction: direction}) || l.signal(controller.Interrupt{Job: "j1", Direction: direction})
	case "cancel run":
		cancelled = l.signal(controller.Cancel{})
	case "interrupt", "new adapter":
		l.cancel()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancelled, l.diskFull = l.cancelled || cancelled, l.diskFull || u == "disk full"
	if note {
		l.notesSent++
	}
	if u == "new adapter" {
		l.adapter += "+"
	}
}

type simStore struct {
	*fake.Store
	*life
}

func (s simStore) Append(ctx context.Context, runID string, events []eventlog.Event) (err error) {
	died := s.effect("append", func(dying bool) {
		switch {
		case s.diskFull:
			s.diskWasFull, err = true, errors.New("no space left on device")
			return
		case dying:
			events = events[:1+s.Cut%len(events)]
		case s.lazyStore && events[len(events)-1].Type != controller.EventRunCompleted:
			events, s.held = s.held, events
		default:
			events = append(s.held, events...)
		}
		if len(events) > 0 {
			err = s.Store.Append(context.WithoutCancel(ctx), runID, events)
		}
	})
	if died != nil {
		return died
	}
	return err
}

func (s simStore) Lock(ctx context.Context, runID string) (func(), error) {
	unlock, err := s.Store.Lock(ctx, runID)
	if err == nil {
		s.unlock = unlock
	}
	return unlock, err
}

func (s simStore) SaveSnapshot(ctx context.Context, runID string, snapshot eventlog.Snapshot) error {
	return s.effect("snapshot", func(bool) { _ = s.Store.SaveSnapshot(ctx, runID, snapshot) })
}
