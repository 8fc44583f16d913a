// Package wakeup lets goroutines wait for news of a run.
package wakeup

import (
	"slices"
	"sync"
)

// A Hub wakes the watchers of a key. Its zero value is ready to use, and it
// holds nothing for a key that nobody watches.
type Hub struct {
	mu       sync.Mutex
	watchers map[string][]chan struct{}
}

// Watch returns a channel that receives after each Wake of key, until stop is
// called. Wakes that come faster than they are received count as one.
func (h *Hub) Watch(key string) (woken <-chan struct{}, stop func()) {
	watcher := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers == nil {
		h.watchers = map[string][]chan struct{}{}
	}
	h.watchers[key] = append(h.watchers[key], watcher)
	return watcher, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.watchers[key] = slices.DeleteFunc(h.watchers[key], func(c chan struct{}) bool { return c == watcher })
		if len(h.watchers[key]) == 0 {
			delete(h.watchers, key)
		}
	}
}

// Wake wakes the watchers of key. It never blocks.
func (h *Hub) Wake(key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wake(h.watchers[key])
}

// WakeAll wakes every watcher.
func (h *Hub) WakeAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, watchers := range h.watchers {
		wake(watchers)
	}
}

func wake(watchers []chan struct{}) {
	for _, watcher := range watchers {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}
