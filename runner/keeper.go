package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
)

// keeperName is a keeper's argv[0]. Unlike a variable in the environment, it is
// not inherited, and it shows in ps.
const keeperName = "cueline-keeper"

// A keeper reads its orders from standard input, and inherits these. Its
// standard output is not used, since the host's packages may print as they load.
const (
	claimFD = 3 + iota
	resultFD
	firstHoldFD
)

var useKeeper atomic.Bool

// Keeper lets jobs outlive this program. Call it first in main, or in TestMain.
//
// From then on [Process] supervises each job in a keeper: a copy of this
// program that does only that, and never gets past this call. If the program
// dies or detaches, the job goes on under its timeout, and [Process.Reattach]
// gets its true outcome. Some of the program's package initializers may run in
// each keeper too, so they should be quick and harmless.
//
// On Windows it does nothing.
func Keeper() {
	if runtime.GOOS == "windows" {
		return
	}
	if isKeeper() {
		becomeKeeper()
	}
	useKeeper.Store(true)
}

// init lets a keeper skip the initializers of the packages that come later,
// which would more than double the cost of every job. Any other start pays one
// comparison.
//
// A program starts keepers only if it has called [Keeper], so a parent that is
// the same program shows that it opted in. Without one, or if it is set-id, the
// program has to show that by reaching Keeper.
func init() {
	if isKeeper() && os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid() && parentIsSameProgram() {
		becomeKeeper()
	}
}

func isKeeper() bool {
	return len(os.Args) == 2 && os.Args[0] == keeperName && runtime.GOOS != "windows"
}

func becomeKeeper() {
	// Not os.Exit, which waits for a second under the race detector.
	syscall.Exit(keep(jobFiles(os.Args[1])))
}

type keeperOrders struct {
	Plan plan
	// Stdin is here as bytes, which JSON does not alter.
	Stdin []byte
	Holds int
}

// keep is a keeper's main function.
func keep(files jobFiles) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	var orders keeperOrders
	if err := json.NewDecoder(os.Stdin).Decode(&orders); err != nil {
		return 1 // the host died first, and the claim says "never started"
	}
	c := &claim{inherit(claimFD, files.claim()), files}
	defer c.Close()
	result := inherit(resultFD, "result")
	pl := orders.Plan
	pl.inKeeper, pl.Job.Stdin = true, string(orders.Stdin)
	for i := range orders.Holds {
		pl.Job.Hold = append(pl.Job.Hold, inherit(firstHoldFD+i, "hold"))
	}
	adoptOrphans()

	out := cancelledEarly()
	if ctx.Err() == nil {
		out = supervise(ctx, pl, c)
	}
	closeAll(pl.Job.Hold)
	if _, err := result.Write(encodeOutcome(c.record(out))); err != nil {
		files.sync() // no host is there to put it in the log
	}
	return 0
}

// runInKeeper has a keeper supervise a job whose claim is held.
func (p *Process) runInKeeper(ctx context.Context, pl plan, c *claim) (Outcome, error) {
	keeper, stdin, result, err := startKeeper(c, pl.Job.Hold)
	if err != nil {
		return c.record(notStarted(fmt.Errorf("start its keeper: %w", err))), nil
	}
	defer result.Close()
	defer context.AfterFunc(ctx, func() {
		if p.detaching(ctx, pl.Job) {
			result.Close()
		} else {
			_ = keeper.Process.Signal(syscall.SIGTERM) // it may have just ended
		}
	})()
	orders := keeperOrders{Plan: pl, Stdin: []byte(pl.Job.Stdin), Holds: len(pl.Job.Hold)}
	orders.Plan.Job.Stdin, orders.Plan.Job.Task = "", ""
	_ = json.NewEncoder(stdin).Encode(orders) // a keeper that died gives no result
	stdin.Close()

	data, err := io.ReadAll(result)
	if errors.Is(err, os.ErrClosed) {
		go keeper.Wait() //nolint:errcheck // only so that it leaves no zombie
		return Outcome{}, ErrDetached
	}
	_ = keeper.Wait() // the outcome or the claim says more than its status
	if out, err := decodeOutcome(data); err == nil {
		return out, nil
	}

	out, err := p.settle(c)
	switch {
	case !errors.Is(err, ErrNotStarted):
		return out, err
	case p.detaching(ctx, pl.Job):
		return Outcome{}, ErrDetached
	case ctx.Err() != nil:
		return c.record(cancelledEarly()), nil
	}
	err = fmt.Errorf("its keeper ended first (%v)", keeper.ProcessState)
	return c.record(notStarted(err)), nil
}

// startKeeper returns a keeper with the pipes for its orders and its outcome.
func startKeeper(c *claim, hold []*os.File) (keeper *exec.Cmd, stdin io.WriteCloser, result *os.File, err error) {
	self, err := executable()
	if err != nil {
		return nil, nil, nil, err
	}
	result, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer theirs.Close()
	keeper = &exec.Cmd{Path: self, Args: []string{keeperName, string(c.files)}}
	isolate(keeper, append([]*os.File{c.File, theirs}, hold...))
	if stdin, err = keeper.StdinPipe(); err == nil {
		err = keeper.Start()
	}
	if err != nil {
		result.Close()
		return nil, nil, nil, err
	}
	return keeper, stdin, result, nil
}
