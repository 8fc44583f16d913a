// Package patch reads a run's diff for display: file by file, masked, and in
// bounded memory however large the diff is.
package patch

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/secret"
)

// maskMargin is kept beyond a file's limit until the text is masked, so that a
// secret across the cut is still whole then.
const maskMargin = 16 << 10

// A Query says which diff to read, and how much of it.
type Query struct {
	// Job is the id or key of one job. Chain adds the runs that this one follows up.
	Job   string
	Chain bool
	// Path limits the diff to one file, counted from the workdir.
	Path string
	// MaxFiles bounds the files listed, FileBytes the lines of each, and
	// TotalBytes those of all.
	MaxFiles, FileBytes, TotalBytes int
}

// A Patch is a diff.
type Patch struct {
	Files []*File
	// Omitted counts the files beyond MaxFiles.
	Omitted int
	// Incomplete says why the diff may lack changes, if it may.
	Incomplete string
}

// A File is one file's part of a diff. Its counts are always those of the whole.
type File struct {
	controller.Change
	// Remarks tell of what has no lines, such as a change of mode.
	Remarks []string
	// Lines holds the hunks as git writes them, without line feeds.
	Lines []string
	// Cut says that there are more lines than these.
	Cut bool
}

// Read returns the diff that the query asks for.
func Read(ctx context.Context, run *cueline.State, q Query, opts cueline.Options) (Patch, error) {
	text, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		var err error
		if q.Chain {
			_, err = cueline.DiffChain(ctx, writer, run.RunID, opts)
		} else {
			err = cueline.Diff(ctx, writer, run.RunID, q.Job, opts)
		}
		writer.Close()
		written <- err
	}()
	r := reader{Query: q, mask: steer.Masker(run).Then(opts.Mask)}
	if repo, ok := git.Around(steer.Project(run)); ok {
		r.prefix = repo.Prefix(steer.Project(run))
	}
	r.readAll(text)

	err := <-written
	if known, ok := errors.AsType[*cueline.Error](err); ok && known.Code == controller.CodeCheckpointFailed && r.filesSeen > 0 {
		r.patch.Incomplete, err = known.Message, nil
	}
	return r.patch, err
}

// A reader parses git's format, without renames.
type reader struct {
	Query
	mask func(string) string
	// prefix is the way from the repository's top, where git's paths begin, to the workdir.
	prefix string

	patch     Patch
	filesSeen int
	// file is nil while one is skipped. room is what it may show, and kept what it holds so far.
	file       *File
	inHunks    bool
	room, kept int
}

func (r *reader) readAll(text io.Reader) {
	lines := bufio.NewReaderSize(text, r.FileBytes+maskMargin)
	for {
		line, err := lines.ReadSlice('\n')
		if len(line) > 0 {
			r.readLine(strings.TrimSuffix(string(line), "\n"))
		}
		for errors.Is(err, bufio.ErrBufferFull) { // the rest of the line is past the limit
			_, err = lines.ReadSlice('\n')
		}
		if err != nil {
			r.endFile()
			return
		}
	}
}

func (r *reader) readLine(line string) {
	if names, ok := strings.CutPrefix(line, "diff --git "); ok {
		r.endFile()
		r.beginFile(r.mask(strings.TrimPrefix(pathIn(names), r.prefix)))
		return
	}
	if r.file == nil {
		return
	}
	if r.inHunks = r.inHunks || strings.HasPrefix(line, "@@ "); !r.inHunks {
		r.file.readHeader(line)
		return
	}
	if strings.HasPrefix(line, "+") {
		r.file.Insertions++
	} else if strings.HasPrefix(line, "-") {
		r.file.Deletions++
	}
	if r.room > 0 && r.kept < r.room+maskMargin {
		r.file.Lines, r.kept = append(r.file.Lines, line), r.kept+len(line)+1
	} else {
		r.file.Cut = true
	}
}

func (r *reader) beginFile(name string) {
	r.filesSeen++
	r.file, r.inHunks, r.kept, r.room = nil, false, 0, min(r.FileBytes, r.TotalBytes)
	switch {
	case r.Path != "" && name != r.Path:
	case len(r.patch.Files) == r.MaxFiles:
		r.patch.Omitted++
	default:
		r.file = &File{Change: controller.Change{Path: name, Kind: controller.Modified}}
		r.patch.Files = append(r.patch.Files, r.file)
	}
}

// endFile masks the file's lines, and cuts them to its room.
func (r *reader) endFile() {
	f := r.file
	if f == nil {
		return
	}
	// A value that the run has replaced is in no file any more, so nothing would mask it.
	if secret.IsEnvFile(path.Base(f.Path)) {
		f.Lines, f.Cut, f.Remarks = nil, false, append(f.Remarks, "its lines are left out, since such a file holds secrets")
		return
	}
	lines := maskLines(f.Lines, r.mask)
	size, n := 0, 0
	for ; n < len(lines) && size+len(lines[n])+1 <= r.room; n++ {
		size += len(lines[n]) + 1
	}
	f.Cut, f.Lines = f.Cut || n < len(f.Lines), append([]string(nil), lines[:n]...)
	r.TotalBytes -= size
}

// maskLines masks the lines as one text, since a secret may span several, and keeps
// their signs. It returns nil if a program's own mask joins or splits lines.
func maskLines(lines []string, mask func(string) string) []string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line[min(1, len(line)):] + "\n")
	}
	masked := strings.Split(mask(text.String()), "\n")
	if len(masked) != len(lines)+1 {
		return nil
	}
	for i, line := range lines {
		masked[i] = line[:min(1, len(line))] + masked[i]
	}
	return masked[:len(lines)]
}

func (f *File) readHeader(line string) {
	switch {
	case strings.HasPrefix(line, "new file mode "):
		if f.Kind = controller.Added; !strings.HasSuffix(line, "100644") {
			f.Remarks = append(f.Remarks, line)
		}
	case strings.HasPrefix(line, "deleted file mode "):
		f.Kind = controller.Deleted
	case strings.HasPrefix(line, "old mode "), strings.HasPrefix(line, "new mode "):
		f.Remarks = append(f.Remarks, line)
	case line == "GIT binary patch":
		f.Remarks = append(f.Remarks, "binary content")
	}
}

// pathIn reads "a/PATH b/PATH", whose halves are equally long and may be quoted.
func pathIn(names string) string {
	name := strings.TrimPrefix(names[len(names)/2:], " ")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	return strings.ToValidUTF8(strings.TrimPrefix(name, "b/"), "\uFFFD")
}
