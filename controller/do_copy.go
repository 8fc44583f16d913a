package controller

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
	"github.com/cueline-go/cueline/runner"
)

// inCopy returns the deps for an isolated job, whose files are those of its copy.
func (d deps) inCopy(path string) deps {
	setup := d.setup
	setup.Workdir = path
	d.files = d.openMasked(setup, d.mask)
	return d
}

// sendsCopy says whether the runner sends the job's copy to another machine.
func (d deps) sendsCopy(t core.JobTask) bool {
	sender, ok := d.Runner.(interface{ SendsCopy(runner.Job) bool })
	return ok && t.Builtin == "" && sender.SendsCopy(t.Resolved)
}

// makeCopy makes an isolated job's copy. Ignored dependencies, such as
// node_modules, are mounted into a sandbox, and copied for any other program
// that runs on this machine.
func (d deps) makeCopy(ctx context.Context, t *core.JobTask) (notes []string, _ error) {
	sandbox, sent := t.Resolved.Sandbox, d.sendsCopy(*t)
	opts := checkpoint.CopyOptions{Path: t.Copy.Path, Tree: t.Copy.Tree, Reuse: t.Copy.Reuse, Dependencies: sandbox == nil && t.Builtin == "" && !sent}
	// The job's start is in the log, so it starts even if the run is pausing.
	deps, err := d.original.MakeCopy(context.WithoutCancel(ctx), opts)
	if err == nil && d.simulated == nil && (sent || !opts.Reuse) { // never where a job has run
		// A runner that sends the copy away needs the ignore rules to tell what may come back.
		err = os.WriteFile(filepath.Join(opts.Path, ".git", "info", "cueline-ignore.json"), d.setup.Ignore, 0o600)
	}
	if sent {
		return nil, err // the runner says what was left out
	}
	note := func(folders []string, what string) {
		if len(folders) > 0 && t.Builtin == "" {
			notes = append(notes, filetree.Names(folders)+" "+what)
		}
	}
	if note(deps.Copied, "was copied in"); sandbox != nil {
		sandbox.Borrowed = deps.Absent
		note(deps.Absent, "was mounted read-only")
	} else {
		note(deps.Absent, "was left out, being too large to copy")
	}
	return notes, err
}

// lookAtCopy adds to the facts what an isolated job has changed.
func (d deps) lookAtCopy(ctx context.Context, t core.JobTask, f *core.JobFacts) {
	if f.Err != nil && d.sendsCopy(t) {
		f.Tree = &core.TreeFacts{Err: errors.New("its files did not come back from the other machine")}
		return
	}
	f.CopyNotes = append(f.CopyNotes, strings.FieldsFunc(f.Outcome.CopyNotes, func(r rune) bool { return r == '\n' })...)
	tree := &core.TreeFacts{}
	if tree.Latest, tree.Err = d.files.Take(ctx, checkpoint.Options{FilesOnly: true}); tree.Err == nil {
		var lists [][]filetree.Change
		if lists, tree.Err = d.files.Changes(ctx, filetree.Span{From: t.Job.TreeBefore, To: tree.Latest.Tree}); tree.Err == nil {
			tree.Step = lists[0]
		}
	}
	// A job that was stopped before its copy was made has changed nothing.
	if tree.Err == nil || f.Outcome.Status != runner.Cancelled {
		f.Tree = tree
	}
}

// merge serves a merge job. Once begun it is finished, even for a run that is stopping.
func (d deps) merge(ctx context.Context, t core.JobTask) ran {
	_, err := d.files.Merge(context.WithoutCancel(ctx), t.Merge.Base, t.Job.TreeBefore, t.Merge.Result)
	var result builtin.Result
	if conflict, ok := errors.AsType[*checkpoint.Conflict](err); ok {
		result.Output = strings.TrimSpace(conflict.Details) + "\n"
		err = fmt.Errorf("%w; the patch of job %s is kept, but its work must be done again on the workspace as it is now", err, t.Merge.Job)
	}
	return builtinOutcome(result, err)
}
