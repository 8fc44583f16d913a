package filelock_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/filelock"
)

func TestAnExclusiveLockWaitsForEverySharedOne(t *testing.T) {
	is, path := is.New(t), filepath.Join(t.TempDir(), "lock")
	first, err := filelock.Open(t.Context(), path, filelock.Shared)
	is.NoErr(err)
	second, err := filelock.TryOpen(path, filelock.Shared)
	is.True(second != nil && err == nil)
	filelock.Release(first)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = filelock.Open(cancelled, path, filelock.Exclusive)
	is.True(errors.Is(err, context.Canceled))

	go filelock.Release(second)
	only, err := filelock.Open(t.Context(), path, filelock.Exclusive)
	is.NoErr(err)
	defer filelock.Release(only)
	refused, err := filelock.TryOpen(path, filelock.Shared)
	is.True(refused == nil && err == nil)
}
