package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/postgres"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/runner"
)

const storeEnv = "CUELINE_STORE"

// open finds the home and connects to the store. It creates no file.
func (a *app) open(ctx context.Context) error {
	dir, err := home.Dir()
	if err != nil {
		return failure(controller.CodeHomeUnknown, "set CUELINE_HOME", "%w", err)
	}
	a.process = runner.NewProcess(dir)
	a.options = cueline.Options{Home: dir, Runner: a.process, Store: eventlog.NewDir(dir), Browser: responseCanceler{a}}
	if a.options.Mask, err = maskPlanTokens(dir); err != nil {
		return err
	}

	a.options.Store, err = a.connect(ctx, cmp.Or(a.storeURL, strings.TrimSpace(os.Getenv(storeEnv))))
	return err
}

func (a *app) connect(ctx context.Context, url string) (cueline.EventStore, error) {
	// A worker that inherited the address could write to the log.
	if err := os.Unsetenv(storeEnv); err != nil || url == "" {
		return a.options.Store, err
	}
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, misusef("the store must be a postgres:// URL; for another folder, set CUELINE_HOME")
	}
	store, err := postgres.Open(ctx, url)
	if err != nil {
		return nil, failure(controller.CodeStoreFailed, "check the address, and that the server runs", "%w", err)
	}
	a.connected, a.closeStore = url, store.Close
	return store, nil
}
