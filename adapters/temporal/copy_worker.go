package temporal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
	"github.com/cueline-go/cueline/runner"
)

// A workerCopy is one job's copy on a worker. It is made and read by the same
// code as a copy on the driver's machine, so the same files count.
type workerCopy struct {
	// dir is where the job runs. scratch holds the rest, out of a confined job's reach.
	dir, scratch string
	rules        ignore.Rules
	// tree is what the driver sent.
	tree string
	// copied and mounted are the folders of dependencies that the worker provides.
	copied, mounted []string
	notes           notes
}

// scratch returns the folder in the home that holds a job's trees.
func (s *server) scratch(jobID string) string {
	return filepath.Join(s.opts.Home, "temporal-copies", jobID)
}

// copyLink names the file in a scratch folder that says where the job runs.
const copyLink = "copy"

// open returns a folder whose checkpoints go to the copy's store.
func (c *workerCopy) open(root string) *checkpoint.Folder {
	return checkpoint.Open(checkpoint.Config{Root: root, Home: c.scratch, Run: "job", Project: "job", Rules: c.rules})
}

func (c *workerCopy) store() repository {
	return repository(filepath.Join(c.scratch, "checkpoints", "job"))
}

// runCopy fetches a job's files, runs it and pushes what it leaves. Once running
// is done the job is ended, but its files still go back for as long as ctx lasts.
func (s *server) runCopy(ctx, running context.Context, req request, jobs []runner.Job) (runner.Outcome, *copyResult, error) {
	job := jobs[len(jobs)-1]
	c := &workerCopy{dir: job.Workspace, scratch: s.scratch(job.ID)}
	if err := s.fill(running, c, req.Copy, job); running.Err() != nil {
		return cancelledEarly(), nil, nil
	} else if err != nil {
		return refused(onThisWorker(err)), nil, nil
	}
	for _, job := range jobs {
		if job.Sandbox != nil {
			job.Sandbox.Borrowed = c.mounted
		}
	}
	if out, err := s.rebuild(running, c, jobs[:len(jobs)-1]); err != nil || out.Status != runner.Succeeded {
		return out, nil, err
	}

	var before string
	if req.Copy.Check != nil {
		before = fingerprint(c.dir, without(ignoredIn(c.dir, c.rules), c.mounted))
	}
	out, err := s.process.Run(running, job)
	if err != nil {
		return out, nil, err
	}
	ignored := without(ignoredIn(c.dir, c.rules), c.mounted)
	c.notes.about("left on the worker, being ignored: %s", without(ignored, c.copied))
	res := &copyResult{Notes: c.notes, WroteIgnored: req.Copy.Check != nil && fingerprint(c.dir, ignored) != before}
	if res.Commit, err = s.pushResult(ctx, c, req); err != nil {
		res.Error = onThisWorker(err).Error()
	}
	return out, res, nil
}

func without(paths, others []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(others, path) })
}

// fill makes the job's folder from the remote and the worker's dependencies.
func (s *server) fill(ctx context.Context, c *workerCopy, req *copyRequest, job runner.Job) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	if err := s.fetchTree(ctx, c, req, job.ID); err != nil {
		return err
	}
	none := filepath.Join(c.scratch, "no-dependencies")
	if err := errors.Join(os.Mkdir(none, 0o700), disk.Write(filepath.Join(c.scratch, copyLink), []byte(c.dir))); err != nil {
		return err
	}
	deps, err := c.open(cmp.Or(s.opts.Dependencies, none)).MakeCopy(ctx, checkpoint.CopyOptions{Path: c.dir, Tree: c.tree, Dependencies: job.Sandbox == nil})
	if err != nil {
		return err
	}
	c.copied = deps.Copied
	c.notes.about("the worker's own %s was copied in", c.copied)
	if job.Sandbox != nil {
		c.mounted = deps.Absent
		c.notes.about("the worker's own %s was mounted read-only", c.mounted)
	} else {
		c.notes.about("the worker's own %s was left out, being too large to copy", deps.Absent)
	}
	if _, ok := within(job.Dir, c.dir); !ok {
		return fmt.Errorf("the directory %q is not among the job's files, or leads out of them", req.Dir)
	}
	return nil
}

func (s *server) fetchTree(ctx context.Context, c *workerCopy, req *copyRequest, jobID string) error {
	if ref, ok := parseRef(req.Ref); !ok || ref.jobID != jobID || !isObjectID(req.Commit) {
		return fmt.Errorf("%q at %q is not where this job's files would be", req.Commit, req.Ref)
	}
	store := c.store()
	if err := store.init(ctx); err != nil {
		return err
	}
	if err := s.remote.fetch(ctx, store, req.Ref, req.Commit, ""); err != nil {
		return fmt.Errorf("its files could not be fetched; the driver and the worker must use the same git remote: %w", err)
	}
	_, err := store.files(ctx, req.Commit)
	var rules []byte
	if err == nil {
		c.tree, rules, err = store.readCommit(ctx, req.Commit)
	}
	if err == nil {
		err = json.Unmarshal(rules, &c.rules)
	}
	if err != nil {
		return fmt.Errorf("its files are refused: %w", err)
	}
	return nil
}

// rebuildID is the id under which earlier checks run again. No request can have it.
func rebuildID(jobID string) string { return jobID + "+rebuild" }

// rebuild runs earlier checks again, for the ignored files that they write.
func (s *server) rebuild(ctx context.Context, c *workerCopy, checks []runner.Job) (runner.Outcome, error) {
	var names []string
	for _, job := range checks {
		job.ID = rebuildID(job.ID)
		out, err := s.process.Run(ctx, job)
		if err = cmp.Or(err, s.process.Remove(job.ID)); err != nil || out.Status != runner.Succeeded {
			out.Error = fmt.Sprintf("the earlier check %q had to run again first, for the ignored files that it writes: %s", job.Task, out.Error)
			return out, err
		}
		names = append(names, job.Task)
	}
	c.notes.about("ran again first, for the ignored files that it writes: %s", names)
	return runner.Outcome{Status: runner.Succeeded}, nil
}

// pushResult returns the commit that holds the job's files as they are now.
func (s *server) pushResult(ctx context.Context, c *workerCopy, req request) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	now, err := c.open(c.dir).Take(ctx, checkpoint.Options{FilesOnly: true})
	if err != nil || now.Tree == c.tree {
		return req.Copy.Commit, err
	}
	commit, err := c.store().commit(ctx, now.Tree, req.Copy.Commit, []byte("The result of "+req.ID))
	if err != nil {
		return "", err
	}
	return commit, s.remote.throughOutage(ctx, req.LostAfter, func() error {
		return s.remote.advance(ctx, c.store(), req.Copy.Ref, req.Copy.Commit, commit)
	})
}

// removeCopy deletes a job's folder and trees, if it has any.
func (s *server) removeCopy(jobID string) error {
	c := workerCopy{scratch: s.scratch(jobID)}
	if dir, err := os.ReadFile(filepath.Join(c.scratch, copyLink)); err == nil {
		if err := c.open(c.scratch).RemoveCopy(string(dir)); err != nil {
			return err
		}
	}
	return disk.RemoveAll(c.scratch)
}

// digest makes a short, plain name from any texts.
func digest(texts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(texts, "\x00"))))
}
