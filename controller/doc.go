// Package controller is the loop: a pure core that folds events into a run's
// state and says what to do next, and one driver that appends, syncs, then acts.
//
// Most programs use it through package cueline, which adds the defaults. An
// author of an adapter needs [BrowserAdapter] and its errors.
package controller
