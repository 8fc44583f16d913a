// Package adaptertest has one conformance suite for each of cueline's interfaces.
// Call the suite from a test of your own adapter, with a harness that sets it up.
package adaptertest

import (
	"context"
	"testing"
	"time"
)

// bounded returns the test's context with a generous deadline, so that an adapter
// that hangs fails one test and not the whole binary.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// inBackground runs f and delivers its error.
func inBackground(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}
