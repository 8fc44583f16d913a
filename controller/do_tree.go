package controller

import (
	"context"
	"fmt"
	"strings"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
)

// checkpoint takes the gate's checkpoint, while no other run is writing.
func (d deps) checkpoint(ctx context.Context, e core.Checkpoint) taskResult {
	lease, err := d.files.Lock(ctx)
	defer lease.Release()
	f := core.TreeFacts{Err: err}
	if err == nil {
		f = d.look(ctx, checkpoint.Look{History: e.History, Author: e.Author})
	}
	if halt := e.PauseFor(f); halt != nil {
		return taskResult{halt: halt}
	}
	return reported(e.Observed(f, d.mask))
}

func (d deps) look(ctx context.Context, look checkpoint.Look) core.TreeFacts {
	report, err := d.files.Observe(ctx, look)
	d.warn("a checkpoint failed", err)
	return core.TreeFacts{Report: report, Err: err}
}

// lookAfterJob adds to the facts what a job has changed.
func (d deps) lookAfterJob(ctx context.Context, t core.JobTask, f *core.JobFacts) {
	look := checkpoint.Look{History: t.History, Author: filetree.WorkJob, JobBegan: t.Job.StartedAt}
	if t.Job.Kind == CheckJob && t.Builtin == "" {
		look.Author, look.Again = filetree.Check, t.Rewrote
	}
	f.Tree = new(d.look(ctx, look))
	if f.Err != nil && len(f.Tree.Step) > 0 {
		f.Patch, _ = d.patch(ctx, core.MaxLostPatch, filetree.Span{From: t.Latest.Tree, To: f.Tree.Latest.Tree})
	}
}

func (d deps) readDiff(ctx context.Context, e core.ReadDiff) taskResult {
	diff, err := d.patch(ctx, e.Limit, e.Span, e.Outputs)
	if err != nil {
		return taskResult{halt: core.CheckpointFailure(err)}
	}
	return reported(e.Review(diff, d.mask))
}

// patch returns the first bytes of the spans' diffs.
func (d deps) patch(ctx context.Context, limit int, spans ...filetree.Span) (string, error) {
	start := clipper{limit: limit}
	for _, span := range spans {
		if err := d.files.Patch(ctx, &start, span, ""); err != nil {
			return "", err
		}
	}
	return start.String(), nil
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
