package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// WorkerOptions say what [Serve] allows on its machine. Home, Routing and
// Workspaces are required.
type WorkerOptions struct {
	// TaskQueue is [DefaultTaskQueue] when empty.
	TaskQueue string
	// Home is cueline's home here. Several workers may share one.
	Home string
	// Routing holds the only programs that run here, always in advise mode. A job
	// names a lane and a candidate, and cannot supply a command.
	Routing *routing.Config
	// Workspaces are the folders that a job's workspace must be in, links resolved.
	Workspaces []string
	// Withhold names variables that a program gets only if its candidate asks for
	// them, besides those that the driver withholds.
	Withhold []string
	// RequireConfinement admits only candidates that are confined or sandboxed.
	RequireConfinement bool
	// MaxJobs is how many jobs run at once. The default is 4.
	MaxJobs int
}

// Serve runs jobs from a task queue until ctx is done, and then ends those that
// are running, which fail, and returns nil. First it ends whatever a killed
// worker left behind in the same home.
//
// Call [runner.Keeper] first in main, so that a job's timeout holds even if this
// process is killed.
func Serve(ctx context.Context, c client.Client, opts WorkerOptions) error {
	s, err := newServer(c, opts)
	if err != nil {
		return err
	}
	if err := s.endOrphans(); err != nil {
		return err
	}
	fatal := make(chan error, 1)
	w := worker.New(c, cmp.Or(opts.TaskQueue, DefaultTaskQueue), worker.Options{
		MaxConcurrentActivityExecutionSize: cmp.Or(opts.MaxJobs, 4),
		WorkerStopTimeout:                  callTimeout,
		OnFatalError: func(err error) {
			select {
			case fatal <- err:
			default:
			}
		},
	})
	w.RegisterWorkflowWithOptions(jobWorkflow, workflow.RegisterOptions{Name: jobName})
	w.RegisterWorkflowWithOptions(availableWorkflow, workflow.RegisterOptions{Name: availableName})
	w.RegisterActivityWithOptions(s.run, activity.RegisterOptions{Name: jobName})
	w.RegisterActivityWithOptions(s.available, activity.RegisterOptions{Name: availableName})
	if err := w.Start(); err != nil {
		return fmt.Errorf("start the Temporal worker: %w", err)
	}
	defer w.Stop()
	select {
	case <-ctx.Done():
		return nil
	case err := <-fatal:
		return fmt.Errorf("the Temporal worker stopped: %w", err)
	}
}

type server struct {
	authority
	client  client.Client
	process *runner.Process
	// marks has a file for each job that a worker has taken, locked while that
	// worker lives. The home's other jobs belong to local runs.
	marks string
}

func newServer(c client.Client, opts WorkerOptions) (*server, error) {
	if opts.Home == "" || opts.Routing == nil || len(opts.Workspaces) == 0 || opts.MaxJobs < 0 {
		return nil, errors.New("temporal.WorkerOptions needs Home, Routing and Workspaces, and a MaxJobs that is not negative")
	}
	a, err := newAuthority(opts)
	if err != nil {
		return nil, err
	}
	s := &server{a, c, runner.NewProcess(opts.Home), filepath.Join(opts.Home, "temporal")}
	return s, os.MkdirAll(s.marks, 0o700)
}

// available returns why a job cannot run here, or nothing.
func (s *server) available(ctx context.Context, req request) (string, error) {
	job, err := s.resolve(req)
	if err == nil {
		err = s.process.Available(ctx, job)
	}
	if err != nil {
		return onThisWorker(err).Error(), nil
	}
	return "", nil
}

func onThisWorker(err error) error {
	host, _ := os.Hostname()
	return fmt.Errorf("on the worker %s: %w", host, err)
}

var errShutdown = errors.New("the worker was shut down")

func (s *server) run(ctx context.Context, req request) (result, error) {
	job, err := s.resolve(req)
	if err != nil {
		return newResult(refused(onThisWorker(err))), nil
	}
	mark, err := filelock.Open(ctx, filepath.Join(s.marks, job.ID), filelock.Exclusive)
	if err != nil {
		return newResult(refused(onThisWorker(err))), nil
	}
	defer s.forget(mark)

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(s.heartbeat(running, req.heartbeat(), req.LostAfter)) }()
	out, err := s.process.Run(running, job)
	if out.Status == runner.Cancelled && errors.Is(context.Cause(running), errShutdown) {
		out.Status, out.Error = runner.Failed, errShutdown.Error()
	}
	return newResult(out), err
}

// heartbeat returns when the job should end. It calls the server itself, since
// the SDK's own heartbeat either hears of a cancellation late or gives the job
// up after one second of outage.
func (s *server) heartbeat(ctx context.Context, interval, lostAfter time.Duration) error {
	token := activity.GetInfo(ctx).TaskToken
	for heard := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-activity.GetWorkerStopChannel(ctx):
			return errShutdown
		case <-time.After(interval):
		}
		beating, cancel := context.WithDeadline(ctx, heard.Add(lostAfter))
		err := s.client.RecordActivityHeartbeat(beating, token)
		cancel()
		switch {
		case err == nil:
			heard = time.Now()
		case temporal.IsCanceledError(err), notFound(err), time.Since(heard) >= lostAfter:
			return err
		}
	}
}

// endOrphans ends the jobs of dead workers. The server has given those up, or will.
func (s *server) endOrphans() error {
	entries, err := os.ReadDir(s.marks)
	if err != nil {
		return err
	}
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	for _, entry := range entries {
		if mark, _ := filelock.TryOpen(filepath.Join(s.marks, entry.Name()), filelock.Exclusive); mark != nil {
			_, _ = s.process.Reattach(cancelled, runner.Job{ID: entry.Name()}) // nobody awaits the outcome
			s.forget(mark)
		}
	}
	return nil
}

// forget removes a job's files. If it cannot, the mark stays for the next start.
func (s *server) forget(mark *os.File) {
	err := s.process.Remove(filepath.Base(mark.Name()))
	filelock.Release(mark)
	if err == nil {
		_ = os.Remove(mark.Name())
	}
}
