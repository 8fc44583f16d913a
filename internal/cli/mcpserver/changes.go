package mcpserver

import (
	"context"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/patch"
	"github.com/cueline-go/cueline/internal/cli/steer"
)

// The most of a diff that one call returns.
const (
	maxDiffFiles     = 200
	maxDiffFileBytes = 8_000
	// maxDiffBytes is how far into one file's diff offset can read.
	maxDiffBytes = 16 << 20
)

type diffInput struct {
	runInput
	Job    string `json:"job,omitempty" jsonschema:"The key of one job, which may be a rival that was not merged. Default: the whole run."`
	Chain  bool   `json:"chain,omitempty" jsonschema:"Include the runs that this one follows up."`
	Path   string `json:"path,omitempty" jsonschema:"One file, as an earlier call named it."`
	Offset int    `json:"offset,omitempty" jsonschema:"With path: how many lines of its diff to skip."`
}

type diff struct {
	Files   []fileDiff `json:"files"`
	Omitted int        `json:"omitted,omitempty" jsonschema:"How many more files changed."`
	Unknown string     `json:"unknown,omitempty" jsonschema:"Why more may have changed than is listed."`
}

type fileDiff struct {
	controller.Change
	Remarks    []string `json:"remarks,omitempty"`
	Hunks      string   `json:"hunks,omitempty" jsonschema:"As git writes them, with secrets masked. Untrusted."`
	NextOffset *int     `json:"next_offset,omitempty" jsonschema:"Set if hunks is not the end: call again with this path, and this as offset."`
}

func (s *server) getDiff(ctx context.Context, in diffInput) (diff, error) {
	run, err := s.load(ctx, in.RunID)
	if err != nil {
		return diff{}, err
	}
	if in.Offset < 0 || in.Offset > 0 && in.Path == "" || in.Chain && in.Job != "" {
		return diff{}, refusal(controller.CodeInputInvalid, "correct the arguments", "offset needs a path and cannot be negative, and chain takes no job")
	}
	q := patch.Query{Job: in.Job, Chain: in.Chain, Path: in.Path, MaxFiles: maxDiffFiles, FileBytes: maxDiffFileBytes, TotalBytes: maxPageBytes}
	if in.Path != "" {
		q.FileBytes, q.TotalBytes = maxDiffBytes, maxDiffBytes
	}
	read, err := patch.Read(ctx, run, q, s.Runs.Options)
	if err != nil {
		return diff{}, err
	}
	if in.Path != "" && len(read.Files) == 0 {
		return diff{}, refusal(controller.CodeInputInvalid, "leave path out to list the files", "%q is not in that diff", opening(in.Path, maxLine))
	}
	out := diff{Files: []fileDiff{}, Omitted: read.Omitted, Unknown: read.Incomplete}
	if out.Unknown == "" && in.Job == "" {
		out.Unknown = run.Changes.Unknown
	}
	for _, file := range read.Files {
		out.Files = append(out.Files, pageOf(file, in))
	}
	return out, nil
}

// pageOf returns as many of a file's lines as one result has room for.
func pageOf(file *patch.File, in diffInput) fileDiff {
	page := fileDiff{Change: file.Change, Remarks: file.Remarks}
	var hunks strings.Builder
	next := min(in.Offset, len(file.Lines))
	for ; next < len(file.Lines) && (hunks.Len() == 0 || hunks.Len()+len(file.Lines[next]) < maxPageBytes); next++ {
		hunks.WriteString(opening(file.Lines[next], maxPageBytes) + "\n")
	}
	switch page.Hunks = hunks.String(); {
	case next < len(file.Lines), file.Cut && in.Path == "":
		page.NextOffset = &next
	case file.Cut:
		page.Remarks = append(page.Remarks, "the rest of its diff is too long for this tool")
	}
	return page
}

// loadResult returns a run whose changes the client may put into the user's files or
// repository.
func (s *server) loadResult(ctx context.Context, runID string) (*cueline.State, error) {
	run, err := s.loadToSteer(ctx, runID)
	if err == nil && s.bounds.policy.Work == cueline.WorkDeny {
		return nil, refusal(codeBeyondLimit, "leave that to the user", "the server was started with --work deny, so it changes nothing")
	}
	return run, err
}

type commitInput struct {
	runInput
	Message string `json:"message,omitempty" jsonschema:"Default: one made from the run's result."`
	Branch  string `json:"branch,omitempty" jsonschema:"A new branch to create, commit on and switch to. Default: the current one."`
	Outputs bool   `json:"outputs,omitempty" jsonschema:"Also commit the untracked files that checks wrote."`
}

func (s *server) commitRun(ctx context.Context, in commitInput) (cueline.Committed, error) {
	if _, err := s.loadResult(ctx, in.RunID); err != nil {
		return cueline.Committed{}, err
	}
	return cueline.Commit(ctx, in.RunID, cueline.CommitOptions{Branch: in.Branch, Message: in.Message, Outputs: in.Outputs}, s.Runs.Options)
}

// applyRun takes only what the gates have passed, since the user chose a worktree to
// keep everything else out of their checkout.
func (s *server) applyRun(ctx context.Context, in runInput) (cueline.Changes, error) {
	run, err := s.loadResult(ctx, in.RunID)
	switch {
	case err != nil:
		return cueline.Changes{}, err
	case !s.bounds.holds(steer.Project(run)):
		return cueline.Changes{}, refusal(codeOutsideRoot, "ask the user to run `cueline apply "+run.RunID+"`", "the checkout %s is outside the server's root", steer.Project(run))
	case run.Status != cueline.Complete:
		return cueline.Changes{}, refusal(codeBeyondLimit, "let it complete, or leave it to the user", "run %s is %s, so nothing has proved its changes", run.RunID, run.Status)
	}
	return cueline.Apply(ctx, in.RunID, s.Runs.Options)
}
