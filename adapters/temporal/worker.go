package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// WorkerOptions say what [Serve] allows on its machine. Home and Routing are
// required, and so is either Workspaces or Remote.
type WorkerOptions struct {
	// TaskQueue is [DefaultTaskQueue] when empty.
	TaskQueue string
	// Home is cueline's home here. Several workers may share one.
	Home string
	// Routing holds the only programs that jobs run here. A job names a lane and a
	// candidate, and cannot supply a command.
	Routing *routing.Config

	// Workspaces makes a worker that shares the driver's disk, and takes advise
	// jobs. A job's workspace must be in one of these folders, links resolved.
	Workspaces []string

	// Remote makes a worker that shares no disk, and takes isolated jobs and the
	// checks on rivals. It is this machine's address for [Options.Remote].
	Remote string
	// Checks holds the only checks that run here, each as the Argv that the run has
	// for it. A program such as ./test.sh is one of the job's own files.
	Checks [][]string
	// Dependencies is a folder in which the project's packages are installed, such
	// as a checkout after npm ci. A job gets the ignored folders in it that hold
	// packages, such as web/node_modules, and cannot change the originals.
	Dependencies string

	// Allow is the most that a driver may grant a sandboxed job or check: the
	// network, paths and variables. A job gets what both sides allow. Writable also
	// counts for one that is confined in a copy, and Borrowed is not used.
	Allow runner.Sandbox
	// Withhold names variables that a program gets only if its candidate asks for
	// them, besides those that the driver withholds.
	Withhold []string
	// RequireConfinement admits only candidates that are confined or sandboxed.
	RequireConfinement bool
	// MaxJobs is how many jobs run at once. The default is 4.
	MaxJobs int
}

func (o WorkerOptions) check() error {
	switch {
	case o.Home == "" || o.Routing == nil || len(o.Workspaces) == 0 && o.Remote == "" || o.MaxJobs < 0:
		return errors.New("temporal.WorkerOptions needs Home, Routing, either Workspaces or Remote, and a MaxJobs that is not negative")
	case len(o.Workspaces) > 0 && o.Remote != "":
		return errors.New("temporal.WorkerOptions has both Workspaces and Remote; to take both kinds of job, call Serve once for each")
	case o.Remote == "" && (len(o.Checks) > 0 || o.Dependencies != ""):
		return errors.New("temporal.WorkerOptions has Checks or Dependencies, which need Remote")
	case slices.ContainsFunc(o.Checks, func(argv []string) bool { return len(argv) == 0 }):
		return errors.New("temporal.WorkerOptions has an empty check")
	case slices.ContainsFunc(slices.Concat(o.Allow.Readable, o.Allow.Writable), func(path string) bool { return fullPath(path) == "" }):
		return errors.New("temporal.WorkerOptions has a path in Allow that is neither absolute nor begins with ~/")
	}
	return o.Routing.Validate()
}

// Serve runs jobs from a task queue until ctx is done, and then ends those that
// are running, which fail, and returns nil. First it ends whatever a killed
// worker left behind in the same home, and makes sure that its remote answers.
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
	queue := cmp.Or(opts.TaskQueue, DefaultTaskQueue)
	if s.remote != nil {
		queue = copiesQueue(queue)
		if err := s.remote.reachable(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	fatal := make(chan error, 1)
	w := worker.New(c, queue, worker.Options{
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
	a, err := newAuthority(opts)
	if err != nil {
		return nil, err
	}
	s := &server{a, c, runner.NewProcess(opts.Home), filepath.Join(opts.Home, "temporal")}
	return s, os.MkdirAll(s.marks, 0o700)
}

// available returns why a job cannot run here, or nothing.
func (s *server) available(ctx context.Context, req request) (string, error) {
	if err := s.canRun(ctx, req); err != nil {
		return onThisWorker(err).Error(), nil
	}
	return "", nil
}

func (s *server) canRun(ctx context.Context, req request) error {
	if req.ProbeSandbox {
		return s.process.CanSandbox(ctx)
	}
	jobs, err := s.resolve(req)
	if err != nil {
		return err
	}
	job := jobs[len(jobs)-1]
	if req.Copy != nil && len(job.Argv) > 0 && realpath.Contains(job.Workspace, job.Argv[0]) {
		return nil // the program comes with the job's files
	}
	return s.process.Available(ctx, job)
}

func onThisWorker(err error) error {
	host, _ := os.Hostname()
	return fmt.Errorf("on the worker %s: %w", host, err)
}

var errShutdown = errors.New("the worker was shut down")

func (s *server) run(ctx context.Context, req request) (result, error) {
	jobs, err := s.resolve(req)
	if err != nil {
		return newResult(refused(onThisWorker(err))), nil
	}
	mark, err := filelock.Open(ctx, filepath.Join(s.marks, req.ID), filelock.Exclusive)
	if err != nil {
		return newResult(refused(onThisWorker(err))), nil
	}
	defer s.forget(mark)

	// wanted lasts while the server would take a result, and running while the job should go on.
	wanted, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	running, stop := context.WithCancelCause(wanted)
	defer stop(nil)
	go func() { giveUp(s.heartbeat(wanted, req, stop)) }()

	var out runner.Outcome
	var files *copyResult
	if req.Copy != nil {
		out, files, err = s.runCopy(wanted, running, req, jobs)
	} else {
		out, err = s.process.Run(running, jobs[0])
	}
	if out.Status == runner.Cancelled && errors.Is(context.Cause(running), errShutdown) {
		out.Status, out.Error = runner.Failed, errShutdown.Error()
	}
	if out.Session != "" {
		out.Session = s.nameSession(req, out.Session)
	}
	res := newResult(s.remote.maskOutcome(out))
	res.Copy = files
	return res, err
}

// heartbeat reports on a job until the server has given it up. It calls stop when
// the job should end, and goes on, since sending the files back takes time.
//
// It calls the server itself, since the SDK's own heartbeat either hears of a
// cancellation late or gives the job up after one second of outage.
func (s *server) heartbeat(ctx context.Context, req request, stop context.CancelCauseFunc) error {
	token, shutdown := activity.GetInfo(ctx).TaskToken, activity.GetWorkerStopChannel(ctx)
	for heard := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-shutdown:
			shutdown = nil
			stop(errShutdown)
		case <-time.After(req.heartbeat()):
		}
		beating, cancel := context.WithDeadline(ctx, heard.Add(req.LostAfter))
		err := s.client.RecordActivityHeartbeat(beating, token)
		cancel()
		switch {
		case temporal.IsCanceledError(err):
			stop(err)
			heard = time.Now()
		case err == nil:
			heard = time.Now()
		case notFound(err), time.Since(heard) >= req.LostAfter:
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
			for _, id := range []string{entry.Name(), rebuildID(entry.Name())} {
				_, _ = s.process.Reattach(cancelled, runner.Job{ID: id}) // nobody awaits the outcome
			}
			s.forget(mark)
		}
	}
	return nil
}

// forget removes a job's files. If it cannot, the mark stays for the next start.
func (s *server) forget(mark *os.File) {
	id := filepath.Base(mark.Name())
	err := errors.Join(s.process.Remove(id), s.process.Remove(rebuildID(id)), s.removeCopy(id))
	filelock.Release(mark)
	if err == nil {
		_ = os.Remove(mark.Name())
	}
}
