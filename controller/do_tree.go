package controller

import (
	"context"
	"fmt"
	"strings"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/filetree"
)

// checkpoint takes the gate's checkpoint, while no other run is writing.
func (d deps) checkpoint(ctx context.Context, e core.Checkpoint) taskResult {
	lease, err := d.files.Lock(ctx)
	defer lease.Release()
	f := core.TreeFacts{Err: err}
	if err == nil {
		f = d.look(ctx, e.Baseline)
	}
	if halt := e.PauseFor(f.Err); halt != nil {
		return taskResult{halt: halt}
	}
	return reported(e.Observed(f, d.mask))
}

func (d deps) look(ctx context.Context, b core.Baseline) core.TreeFacts {
	now, err := d.files.Checkpoint(ctx, b.Leftovers)
	if err != nil {
		return core.TreeFacts{Err: err}
	}
	changes, err := d.files.Changes(ctx, filetree.Span{From: b.BaseTree, To: now.Tree})
	if b.PauseFor(err) != nil {
		return core.TreeFacts{Err: err}
	}
	// A run that has moved to another machine has lost its first checkpoint, but
	// can still say what each job changes.
	d.warn("cannot compare with the start of the run", err)
	return core.TreeFacts{Checkpoint: now, SinceStart: changes}
}

// lookAfterJob adds to the facts what a job has changed.
func (d deps) lookAfterJob(ctx context.Context, t core.JobTask, f *core.JobFacts) {
	var leftovers *filetree.Span
	if t.Job.Kind == CheckJob && t.Builtin == "" {
		all, err := d.files.Checkpoint(ctx, filetree.Span{})
		if err != nil {
			f.Tree = &core.TreeFacts{Err: err}
			return
		}
		t.Leftovers = filetree.Span{From: t.Job.TreeBefore, To: all.Tree}
		leftovers = &t.Leftovers
	}
	tree := d.look(ctx, t.Baseline)
	span := filetree.Span{From: t.Job.TreeBefore, To: tree.Tree}
	if tree.Leftovers = leftovers; tree.Err == nil {
		tree.SinceJob, tree.Err = d.files.Changes(ctx, span)
	}
	d.warn("no checkpoint after a job", tree.Err)
	if f.Tree = &tree; f.Err != nil && len(tree.SinceJob) > 0 {
		f.Patch, _ = d.patch(ctx, span, core.MaxLostPatch)
	}
}

func (d deps) readDiff(ctx context.Context, e core.ReadDiff) taskResult {
	diff, err := d.patch(ctx, e.Span, e.Limit)
	if err != nil {
		return taskResult{halt: core.CheckpointFailure(err)}
	}
	return reported(e.Review(diff, d.mask))
}

// patch returns the first bytes of a diff.
func (d deps) patch(ctx context.Context, span filetree.Span, limit int) (string, error) {
	start := clipper{limit: limit}
	err := d.files.Patch(ctx, &start, span)
	return start.String(), err
}

// A clipper keeps the beginning of what is written to it.
type clipper struct {
	limit, size int
	kept        []byte
}

func (c *clipper) Write(p []byte) (int, error) {
	c.size += len(p)
	c.kept = append(c.kept, p[:min(len(p), c.limit-len(c.kept))]...)
	return len(p), nil
}

// String ends a cut text at a line's end, so that it splits no token in two.
func (c *clipper) String() string {
	text := string(c.kept)
	if c.size == len(text) {
		return text
	}
	return fmt.Sprintf("%s[... cut here; the whole has %d bytes ...]\n", text[:strings.LastIndexByte(text, '\n')+1], c.size)
}
