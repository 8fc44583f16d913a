package temporal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
	"github.com/cueline-go/cueline/runner"
)

// A localCopy is a job's private copy on the driver's disk. Its files go to a
// worker, and the worker's result is written back into it.
type localCopy struct {
	dir  string
	repo repository
	// rules are the run's ignore rules, which the controller leaves in the copy.
	rules ignore.Rules
	// trips has one entry for each job that the copy was sent for. It is kept in
	// the copy's .git, for the next check and for a driver that takes over.
	trips []trip
}

// A trip is one job's journey to a worker and back.
type trip struct {
	JobID string `json:"job_id"`
	Ref   string `json:"ref"`
	// Sent and Result are commits. Result is empty until it is in the copy.
	Sent   string `json:"sent"`
	Result string `json:"result,omitempty"`
	// Built is the job's check, if that wrote ignored files. Those stay on its
	// worker, so the check is run again before each later one.
	Built *check `json:"built,omitempty"`
}

func (c *localCopy) tripsFile() string { return filepath.Join(string(c.repo), "cueline-trips.json") }

func openCopy(dir string) (*localCopy, error) {
	c := &localCopy{dir: dir, repo: repository(filepath.Join(dir, ".git"))}
	if err := readJSON(filepath.Join(string(c.repo), "info", "cueline-ignore.json"), &c.rules); err != nil {
		return nil, fmt.Errorf("its copy is gone, or was not made by cueline: %w", err)
	}
	if err := readJSON(c.tripsFile(), &c.trips); err != nil && !disk.Absent(err) {
		return nil, err
	}
	return c, nil
}

func readJSON(name string, into any) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (c *localCopy) save() error {
	data, err := json.Marshal(c.trips)
	if err != nil {
		return err
	}
	return disk.Write(c.tripsFile(), data)
}

// tripOf returns the latest trip if it is the job's, or else nil.
func (c *localCopy) tripOf(job runner.Job) *trip {
	if n := len(c.trips); n > 0 && c.trips[n-1].JobID == job.ID {
		return &c.trips[n-1]
	}
	return nil
}

// runCopy is Run for a job whose copy goes to a worker.
func (r *Runner) runCopy(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	c, err := openCopy(job.Workspace)
	if err = cmp.Or(r.canSend(job), err); err != nil {
		return refused(err), nil
	}
	if c.tripOf(job) != nil {
		if out, err := r.Reattach(ctx, job); !errors.Is(err, runner.ErrNotStarted) {
			return out, err
		}
	}
	if ctx.Err() != nil && !detaching(ctx) {
		return cancelledEarly(), nil
	}
	req := newCopyRequest(job, r.opts)
	if err := r.send(ctx, c, job, req.Copy); err != nil {
		_ = r.deleteRefs(ctx, job.ID) // the push may have arrived; if so, a later job deletes it
		return refused(fmt.Errorf("its files could not be sent: %w", err)), nil
	}
	res, err := r.start(ctx, copiesQueue(r.opts.TaskQueue), req)
	return r.collect(ctx, job, res, err)
}

var errNoRemote = errors.New("it was meant for a worker that shares no disk, and this driver has no git remote to reach one through")

func (r *Runner) canSend(job runner.Job) error {
	switch {
	case r.remote == nil:
		return errNoRemote
	case !isPlainID(job.ID):
		return fmt.Errorf("%q is not a job id", job.ID)
	}
	return nil
}

// send pushes the copy's files as one commit with no history, and tells the
// request where they are. The commit's message is the ignore rules, which can be
// too long for a workflow's input.
func (r *Runner) send(ctx context.Context, c *localCopy, job runner.Job, req *copyRequest) error {
	ctx, cancel := transferContext(ctx)
	defer cancel()
	latest := "HEAD"
	for _, earlier := range c.trips {
		if latest = cmp.Or(earlier.Result, latest); earlier.Built != nil {
			req.Rebuild = append(req.Rebuild, *earlier.Built)
		}
	}
	rules, err := json.Marshal(c.rules)
	if err != nil {
		return err
	}
	if req.Commit, err = c.repo.commit(ctx, latest+"^{tree}", "", rules); err != nil {
		return err
	}
	req.Ref = jobRef{r.origin.namespaceID, job.ID, time.Now()}.String()
	c.trips = append(c.trips, trip{JobID: job.ID, Ref: req.Ref, Sent: req.Commit})
	if err := c.save(); err != nil {
		return err
	}
	return r.remote.create(ctx, c.repo, req.Ref, req.Commit)
}

// transferContext gives a transfer some time to finish once its job is cancelled.
// A driver that only detaches lets it finish.
func transferContext(ctx context.Context) (context.Context, context.CancelFunc) {
	transfer, cancel := context.WithTimeout(context.WithoutCancel(ctx), transferTimeout)
	stop := context.AfterFunc(ctx, func() {
		if !detaching(ctx) {
			select {
			case <-transfer.Done():
			case <-time.After(callTimeout):
				cancel()
			}
		}
	})
	return transfer, func() { stop(); cancel() }
}

// collect takes the end of a job's workflow. It brings the result into the copy,
// and then deletes the job's ref, however the job ended. With an error, what the
// copy holds says nothing about what the job did.
func (r *Runner) collect(ctx context.Context, job runner.Job, res result, err error) (runner.Outcome, error) {
	out := res.outcome()
	if errors.Is(err, runner.ErrDetached) {
		return out, err
	}
	var remarks notes
	if err == nil && res.Copy != nil {
		if remarks, err = r.receive(ctx, job, *res.Copy); err != nil {
			err = fmt.Errorf("%w: it ended as %.20s, but its files could not be brought back: %w", runner.ErrLost, out.Status, err)
		}
	} else if err == nil && out.Status == runner.Succeeded {
		err = fmt.Errorf("%w: its worker reported a success, but no files", runner.ErrLost)
	}
	if failed := r.deleteRefs(ctx, job.ID); failed != nil {
		left := fmt.Sprintf("its ref under %s could not be deleted from the git remote: %v", refRoot, failed)
		if remarks = append(remarks, strings.Join(strings.Fields(left), " ")); err != nil {
			err = fmt.Errorf("%w; %s", err, left)
		}
	}
	out.CopyNotes = strings.Join(remarks, "\n")
	return out, err
}

// receive can be repeated after a crash, even once the ref is gone.
func (r *Runner) receive(ctx context.Context, job runner.Job, res copyResult) (remarks notes, _ error) {
	ctx, cancel := transferContext(ctx)
	defer cancel()
	c, err := openCopy(job.Workspace)
	if err != nil {
		return nil, err
	}
	t := c.tripOf(job)
	switch {
	case t == nil:
		return nil, errors.New("its copy has been replaced")
	case res.Error != "":
		return nil, errors.New(res.Error)
	case !isObjectID(res.Commit):
		return nil, fmt.Errorf("its worker named %.50q, which is no commit", res.Commit)
	}
	if res.Commit != t.Sent {
		fetch := func() error { return r.remote.fetch(ctx, c.repo, t.Ref, res.Commit, t.Sent) }
		if err := r.remote.throughOutage(ctx, r.opts.LostAfter, fetch); err != nil {
			return nil, err
		}
		if err := c.admit(ctx, res.Commit); err != nil {
			return nil, err
		}
		if err := c.repo.update(ctx, t.Sent, res.Commit); err != nil {
			return nil, err
		}
	}
	if t.Result = res.Commit; res.WroteIgnored {
		t.Built = checkOf(job)
	}
	remarks.about("not sent to the worker, being ignored: %s", ignoredIn(job.CopyOf, c.rules))
	remarks.add(res.Notes)
	return remarks, c.save()
}

// admit refuses a result that holds an ignored file, or would replace one. The
// copy may have some, such as a protected .env, which the worker never saw.
func (c *localCopy) admit(ctx context.Context, commit string) error {
	paths, err := c.repo.files(ctx, commit)
	if err != nil {
		return err
	}
	fold := func(name string) string {
		if c.rules.FoldCase {
			return strings.ToLower(name)
		}
		return name
	}
	// inTheWay has each ignored path of the copy, under its own name and those of its folders.
	inTheWay := map[string]string{}
	for _, kept := range ignoredIn(c.dir, c.rules) {
		for name := kept; name != "."; name = path.Dir(name) {
			inTheWay[fold(name)] = kept
		}
	}
	rules := c.rules.Root(c.dir)
	for _, name := range paths {
		if rules.IgnoresPath(name, false) {
			return fmt.Errorf("they include %q, which is ignored", name)
		}
		for part := name; part != "."; part = path.Dir(part) {
			if kept, ok := inTheWay[fold(part)]; ok && (part == name || fold(part) == fold(kept)) {
				return fmt.Errorf("%q would replace the ignored %q", name, kept)
			}
		}
	}
	return nil
}
