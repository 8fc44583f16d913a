package eventlog_test

import (
	"testing"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/eventlog"
)

func TestDirConforms(t *testing.T) {
	adaptertest.TestStore(t, func(t *testing.T) adaptertest.StoreHarness {
		home := t.TempDir()
		return adaptertest.StoreHarness{Open: func() eventlog.Store { return eventlog.NewDir(home) }}
	})
}
