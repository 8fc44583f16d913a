//go:build linux

package temporal_test

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/cueline-go/cueline/adapters/temporal"
	"github.com/cueline-go/cueline/runner"
)

// refusedRunner returns a runner whose calls to the server fail, as with an expired
// key, whenever refuse says so of their name.
func (f fleet) refusedRunner(lostAfter time.Duration, refuse func(call string) bool) *temporal.Runner {
	c, err := dial(f.server.address, grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if refuse(path.Base(method)) {
				return status.Error(codes.Unauthenticated, "the key has expired")
			}
			return invoke(ctx, method, request, reply, conn, opts...)
		}))
	f.NoErr(err)
	f.t.Cleanup(c.Close)
	r, err := temporal.New(f.t.Context(), c, temporal.Options{TaskQueue: f.opts.TaskQueue, LostAfter: lostAfter})
	f.NoErr(err)
	return r
}

const history = "GetWorkflowExecutionHistory"

func keyExpiresBriefly(f fleet) {
	f.worker()
	var asked atomic.Int32
	r := f.refusedRunner(time.Minute, func(call string) bool { return call == history && asked.Add(1) <= 2 })
	out, err := r.Run(f.t.Context(), f.job("sh", "echo result"))
	f.NoErr(err)
	f.Equal(out.Output, "result\n")
}

func historyIsRefused(f fleet) {
	f.worker()
	job := f.job("sh", held)
	wait := begin(f.t.Context(), f.runner(temporal.Options{}), job)
	program := f.pid("program")

	_, err := f.refusedRunner(time.Nanosecond, func(call string) bool { return strings.Contains(call, "WorkflowExecution") }).Reattach(f.t.Context(), job)
	f.True(errors.Is(err, runner.ErrLost) && strings.Contains(err.Error(), "may still be running") && alive(program))

	_, err = f.refusedRunner(time.Nanosecond, func(call string) bool { return call == history }).Reattach(f.t.Context(), job)
	f.True(errors.Is(err, runner.ErrLost) && strings.Contains(err.Error(), "expired") && !strings.Contains(err.Error(), "may still be running"))
	await(f.t, "the lost job's end", func() bool { return !alive(program) })
	_, err = wait()
	f.True(errors.Is(err, runner.ErrLost))
}

func noWorkerIsWaitedForOnce(f fleet) {
	var probes atomic.Int32
	r := f.refusedRunner(5*time.Second, func(call string) bool {
		if call == "StartWorkflowExecution" {
			probes.Add(1)
		}
		return false
	})
	job := f.job("sh", "true")
	unanswered := func() bool {
		err := r.Available(f.t.Context(), job)
		return err != nil && strings.Contains(err.Error(), "no worker answered")
	}
	await(f.t, "a probe that waits in vain", unanswered)
	before := probes.Load()
	for range 5 {
		f.True(unanswered())
	}
	f.Equal(probes.Load(), before)

	f.worker()
	await(f.t, "the new worker", func() bool { return r.Available(f.t.Context(), job) == nil })

	denied := f.refusedRunner(0, func(call string) bool { return call == "StartWorkflowExecution" })
	err := denied.Available(f.t.Context(), job)
	f.True(err != nil && strings.Contains(err.Error(), "expired") && !strings.Contains(err.Error(), "no worker"))
}
