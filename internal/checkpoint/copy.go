package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/git"
)

// The most that is copied of the dependencies, for a job that cannot have them mounted.
const (
	maxCopiedBytes = 512 << 20
	maxCopiedFiles = 50_000
)

func isDependencyFolder(e entry) bool {
	return e.Mode == objects.Folder && slices.Contains([]string{"node_modules", ".venv", "venv", "vendor", "bower_components", "Pods"}, e.name)
}

// CopyOptions says what to copy, and where to.
type CopyOptions struct {
	Path, Tree string
	// Reuse keeps a copy that is there already.
	Reuse bool
	// Dependencies says whether to copy the ignored folders of installed packages.
	Dependencies bool
}

// Dependencies lists the ignored folders of installed packages, such as
// web/node_modules, by whether a copy has them.
type Dependencies struct{ Copied, Absent []string }

// MakeCopy fills a new folder with a stored tree. The folder is a git repository of
// its own, whose one commit has the files that are not ignored, so that git diff
// shows a job its changes. It shares nothing with the user's repository.
func (w *Folder) MakeCopy(ctx context.Context, opts CopyOptions) (deps Dependencies, _ error) {
	if _, err := os.Stat(opts.Path); err != nil || !opts.Reuse {
		if err := w.checkOut(ctx, opts); err != nil {
			return deps, fmt.Errorf("cannot copy the workspace: %w", err)
		}
	}
	folders, err := w.dependencyFolders(ctx)
	room := copyRoom{maxCopiedBytes, maxCopiedFiles}
	for _, rel := range folders {
		to := filepath.Join(opts.Path, filepath.FromSlash(rel))
		// The tree comes from a job, and may have a link where the folder belongs.
		if parent, err := filepath.EvalSymlinks(filepath.Dir(to)); err != nil || parent != filepath.Dir(to) {
			continue
		}
		if _, err := os.Lstat(to); opts.Dependencies && (err == nil || room.take(w.abs(rel)) && copyFolder(ctx, w.abs(rel), to) == nil) {
			deps.Copied = append(deps.Copied, rel)
		} else {
			deps.Absent = append(deps.Absent, rel)
		}
	}
	return deps, err
}

func (w *Folder) checkOut(ctx context.Context, opts CopyOptions) error {
	if err := errors.Join(w.RemoveCopy(opts.Path), makePrivate(opts.Path)); err != nil {
		return err
	}
	repo := git.Command{
		Dir: opts.Path, Private: true, Config: []string{"core.fsync=none", "core.bigFileThreshold=8m", "checkout.workers=0"},
		Env: []string{"GIT_AUTHOR_NAME=cueline", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=cueline", "GIT_COMMITTER_EMAIL="},
	}
	if _, err := repo.Output(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	// The files must be the stored bytes, whatever .gitattributes says.
	info := filepath.Join(opts.Path, ".git", "info")
	if err := errors.Join(os.Mkdir(info, 0o700), os.WriteFile(filepath.Join(info, "attributes"), []byte("* -text -ident -filter -working-tree-encoding\n"), 0o600)); err != nil {
		return err
	}
	pack, into := io.Pipe()
	defer pack.Close()
	go func() { into.CloseWithError(w.store.Export(ctx, into, opts.Tree)) }()
	importing := repo
	importing.Stdin = pack
	if _, err := importing.Output(ctx, "index-pack", "--stdin"); err != nil {
		return err
	}
	if _, err := repo.Output(ctx, "read-tree", "--reset", "-u", opts.Tree); err != nil {
		return err
	}
	tree, err := w.withoutIgnored(ctx, repo, opts.Tree)
	if err != nil {
		return err
	}
	commit, err := repo.Output(ctx, "commit-tree", "-m", "The workspace when the job started", tree)
	if err == nil {
		_, err = repo.Output(ctx, "update-ref", "HEAD", commit)
	}
	return err
}

// withoutIgnored has the copy's git ignore the files, such as .env, that are in the
// tree only because they are protected. It returns the tree of the others.
func (w *Folder) withoutIgnored(ctx context.Context, repo git.Command, tree string) (string, error) {
	if len(w.cfg.Protect) == 0 {
		return tree, nil
	}
	files, err := repo.Records(ctx, "ls-files", "-z")
	rules := w.rules()
	files = slices.DeleteFunc(files, func(rel string) bool { return !w.protects(rel, false) || !rules.IgnoresPath(rel, false) })
	if err != nil || len(files) == 0 {
		return tree, err
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var exclude strings.Builder
	for _, rel := range files {
		exclude.WriteString("/" + escape.Replace(rel) + "\n")
	}
	if err := os.WriteFile(filepath.Join(repo.Dir, ".git", "info", "exclude"), []byte(exclude.String()), 0o600); err != nil {
		return "", err
	}
	removing := repo
	removing.Stdin = strings.NewReader(strings.Join(files, "\x00") + "\x00")
	if _, err := removing.Output(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	return repo.Output(ctx, "write-tree")
}

// makePrivate makes a copy's folder, in a parent that nobody else has made ready.
func makePrivate(dir string) error {
	// Removing another copy also removes the parent while that is empty.
	for try := 0; ; try++ {
		if err := os.Mkdir(filepath.Dir(dir), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if e, err := statPath(filepath.Dir(dir)); err == nil && (e.Mode != objects.Folder || int(e.attrs.UID) != max(os.Geteuid(), 0)) {
			return fmt.Errorf("%s belongs to somebody else", filepath.Dir(dir))
		}
		if err := os.Mkdir(dir, 0o700); !disk.Absent(err) || try == 100 {
			return err
		}
	}
}

// RemoveCopy deletes a copy, and the folder that held it if that is then empty.
func (w *Folder) RemoveCopy(dir string) error {
	if !filepath.IsAbs(dir) {
		return nil // the run has recorded no place for copies
	}
	err := disk.RemoveAll(dir)
	if strings.HasPrefix(filepath.Base(filepath.Dir(dir)), "cueline-copies-") {
		_ = os.Remove(filepath.Dir(dir))
	}
	return err
}

func (w *Folder) dependencyFolders(ctx context.Context) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	folders := w.latest.dependencies
	if w.latest.tree == "" {
		found, err := w.scan(ctx, nil)
		if err != nil {
			return nil, err
		}
		folders = found.dependencies
	}
	return slices.Sorted(slices.Values(folders)), nil
}

type copyRoom struct{ bytes, files int64 }

// take uses up the room for a folder, if it fits.
func (r *copyRoom) take(dir string) bool {
	left := *r
	err := filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := e.Info(); err == nil {
			left.bytes -= info.Size()
		}
		if left.files--; left.files < 0 || left.bytes < 0 {
			return disk.ErrTooLarge
		}
		return nil
	})
	if err == nil {
		*r = left
	}
	return err == nil
}

// copyFolder copies all or nothing. Links stay links.
func copyFolder(ctx context.Context, from, to string) error {
	err := errors.Join(os.CopyFS(to, os.DirFS(from)), ctx.Err())
	if err != nil {
		_ = disk.RemoveAll(to)
	}
	return err
}
