package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/secret"
)

// CommitOptions says how to commit a run.
type CommitOptions struct {
	// Branch names a new branch to create, commit on and switch to.
	Branch string
	// Message replaces the text that is made from the run's result. The trailers stay.
	Message string
	// Outputs also commits the untracked files that checks wrote.
	Outputs bool
}

// Committed describes the commit that holds a run's changes.
type Committed struct {
	Commit string `json:"commit"`
	// Branch is empty if HEAD is detached.
	Branch  string  `json:"branch,omitempty"`
	Changes Changes `json:"changes"`
	// Existed says that an earlier call made the commit.
	Existed bool `json:"existed,omitempty"`
	// Outputs lists what checks wrote and was not committed, and Ignored the run's
	// files that git now ignores.
	Outputs []string `json:"outputs,omitempty"`
	Ignored []string `json:"ignored,omitempty"`
}

// Commit commits what a complete run, and the runs that it follows up, changed.
func (c Config) Commit(ctx context.Context, runID string, opts CommitOptions) (done Committed, _ error) {
	runs, refused := c.chain(ctx, runID, true)
	if refused != nil {
		return done, refused
	}
	last := runs[len(runs)-1]
	repo, inRepo := git.Around(last.Setup().Workdir)
	if last.Status() != Complete {
		return done, core.Failure(CodeCommitRefused, "let it complete, or commit by hand", "run %s is %s, so nothing has proved its files", runID, last.Status())
	} else if !inRepo {
		return done, core.Failure(CodeCommitRefused, "create one with git init", "%s is in no git repository", last.Setup().Workdir)
	}
	files := c.openDisk(last.Setup())
	lease, err := files.Lock(ctx)
	if err != nil {
		return done, commitFailure(err)
	}
	defer lease.Release()
	plan := commitPlan{Config: c, runs: runs, files: files, repo: repo, prefix: repo.Prefix(last.Setup().Workdir)}
	if done, err = plan.commit(ctx, opts); err != nil {
		return Committed{}, commitFailure(err)
	}
	return done, nil
}

func commitFailure(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return core.Failure(CodeCommitRefused, "fix that, then try again", "%w", err)
}

// A commitPlan commits the paths that runs changed, never their tree as a whole:
// that also holds the user's uncommitted work, and protected files such as .env.
type commitPlan struct {
	Config
	runs  []*core.Run
	files diskTree
	repo  git.Repo
	// prefix is the way from the repository's top to the workdir.
	prefix string
}

func (p commitPlan) commit(ctx context.Context, opts CommitOptions) (done Committed, _ error) {
	joined, refused := p.join(ctx, p.runs)
	if refused != nil {
		return done, refused
	}
	changes := joined.Own
	if !opts.Outputs {
		done.Outputs = filetree.Paths(joined.Outputs)
		changes = without(changes, done.Outputs)
	}
	if err := p.checkNotNested(changes); err != nil {
		return done, err
	}
	for _, path := range p.repo.Ignored(ctx, p.fromTop(changes)) {
		done.Ignored = append(done.Ignored, strings.TrimPrefix(path, p.prefix))
	}
	changes = without(changes, done.Ignored)

	draft, err := p.repo.Draft(ctx, p.fromTop(changes))
	if err != nil {
		return done, err
	}
	// The draft comes first, so that a file which is saved meanwhile is noticed.
	if err := p.checkUnchanged(ctx, joined.History, changes); err != nil {
		return done, err
	}
	changes = slices.DeleteFunc(changes, func(c filetree.Change) bool { return draft.OnDisk[p.prefix+c.Path] == draft.Head[p.prefix+c.Path] })
	if last := p.runs[len(p.runs)-1]; len(changes) == 0 {
		if done.Commit, done.Branch, done.Existed = draft.Find(ctx, headTrailer+last.Head().Hash), draft.Branch(ctx), true; done.Commit == "" {
			return done, core.Failure(CodeCommitRefused, "see `git status`", "run %s has changed nothing that is not committed", last.ID())
		}
		return done, nil
	}
	if err := p.checkNoEditsOfTheUsers(ctx, draft, changes, joined.Mixed); err != nil {
		return done, err
	}
	done.Changes = core.Listed(changes, core.ValidText)
	done.Commit, err = draft.Commit(ctx, p.fromTop(changes), p.message(ctx, draft, opts.Message), opts.Branch)
	done.Branch = draft.Branch(ctx)
	return done, err
}

func without(changes []filetree.Change, paths []string) []filetree.Change {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Clone(changes), func(c filetree.Change) bool {
		_, found := slices.BinarySearch(paths, c.Path)
		return found
	})
}

func (p commitPlan) fromTop(changes []filetree.Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, p.prefix+c.Path)
	}
	return paths
}

func (p commitPlan) checkNotNested(changes []filetree.Change) error {
	var nested []string
	for _, path := range p.fromTop(changes) {
		if around, _ := git.Around(filepath.Dir(filepath.Join(p.repo.Top, path))); around.Top != p.repo.Top {
			nested = append(nested, path)
		}
	}
	return refuseFiles(nested, "commit by hand, in each repository", "these are in a submodule or another repository")
}

func refuseFiles(paths []string, next, why string) error {
	if len(paths) == 0 {
		return nil
	}
	return core.Failure(CodeCommitRefused, next, "%s: %s", why, filetree.Names(paths))
}

func (p commitPlan) checkUnchanged(ctx context.Context, history filetree.History, changes []filetree.Change) error {
	now, err := p.files.Take(ctx, checkpoint.Options{Last: history.Latest, FilesOnly: true, Leftovers: p.runs[len(p.runs)-1].History().Leftovers})
	if err != nil {
		return err
	}
	since, err := p.files.Changes(ctx, filetree.Span{From: history.Latest.Tree, To: now.Tree})
	if err != nil {
		return err
	}
	edited := without(changes, filetree.Paths(without(changes, filetree.Paths(since[0]))))
	return refuseFiles(filetree.Paths(edited), "put them back, follow the run up so that the checks see them, or commit by hand", "these are no longer the files that passed")
}

// checkNoEditsOfTheUsers refuses a file unless HEAD has it as one of the runs found
// it. An earlier run of the chain may have been committed already.
func (p commitPlan) checkNoEditsOfTheUsers(ctx context.Context, draft git.Draft, changes []filetree.Change, mixed []string) error {
	suspects := changes
	for i := 0; i < len(p.runs) && len(suspects) > 0; i++ {
		joined, refused := p.join(ctx, p.runs[i:])
		if refused != nil {
			return refused
		}
		found, err := p.files.OldVersions(ctx, filetree.Span{From: joined.OwnBase, To: joined.Latest.Tree})
		if err != nil {
			return err
		}
		suspects = slices.DeleteFunc(slices.Clone(suspects), func(c filetree.Change) bool {
			id, changed := found[c.Path]
			return changed && !slices.Contains(mixed, c.Path) && p.sameContent(ctx, draft, p.prefix+c.Path, id)
		})
	}
	if len(suspects) > 0 {
		return refuseFiles(filetree.Paths(suspects), "commit by hand, with git add -p; next time, commit or stash your edits first",
			"these held uncommitted edits of yours before the run changed them, or HEAD has changed them since")
	}

	// A job may have staged its own work. Anything else in the index is the user's.
	var staged []string
	for _, path := range p.fromTop(changes) {
		entry := draft.Staged[path]
		if entry != "" && entry != draft.Head[path] && entry != draft.OnDisk[path] && p.files.ReadVersion(ctx, entry.ID(), func(io.Reader) error { return nil }) != nil {
			staged = append(staged, path)
		}
	}
	return refuseFiles(staged, "unstage them, or commit by hand", "you have staged another version of these")
}

// sameContent reports whether HEAD has a stored version of a file, given git's filters.
func (p commitPlan) sameContent(ctx context.Context, draft git.Draft, path, id string) (same bool) {
	committed := draft.Head[path].ID()
	if id == committed || id == "" || committed == "" {
		return id == committed
	}
	_ = p.files.ReadVersion(ctx, id, func(content io.Reader) error { // what cannot be read is not the same
		filtered, err := draft.Hash(ctx, path, content)
		same = err == nil && filtered == committed
		return err
	})
	return same
}

const headTrailer = "Cueline-Head: "

// message is made of the results of the runs that are in no commit yet.
func (p commitPlan) message(ctx context.Context, draft git.Draft, given string) string {
	var results []string
	var trailers strings.Builder
	for i, r := range p.runs {
		if i == len(p.runs)-1 || draft.Find(ctx, headTrailer+r.Head().Hash) == "" {
			if r.Status() == Complete {
				results = append(results, strings.TrimSpace(display.Plain(r.State().FinalDeliveryText)))
			}
			fmt.Fprintf(&trailers, "Cueline-Run: %s\n%s%s\n", r.ID(), headTrailer, r.Head().Hash)
		}
	}
	mask := p.masker(nil, nil, secret.NewEnvFiles(p.runs[0].Setup().Workdir))
	return cmp.Or(strings.TrimSpace(given), withSubject(mask(strings.Join(results, "\n\n")))) + "\n\n" + trailers.String()
}

// withSubject makes a text's first sentence a subject line. If that is too long, a
// short form of it goes before the text.
func withSubject(text string) string {
	const limit = 72
	line, _, _ := strings.Cut(text, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	subject := strings.TrimSuffix(strings.Trim(sentence, "#* "), ".")
	if runes := []rune(subject); len(runes) > limit {
		short := string(runes[:limit-3])
		return short[:cmp.Or(max(strings.LastIndexByte(short, ' '), 0), len(short))] + "...\n\n" + text
	}
	return strings.TrimSpace(subject + "\n\n" + strings.TrimSpace(strings.TrimPrefix(text[len(sentence):], ".")))
}
