package dashboard

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/patch"
)

// The most of a diff that a page shows.
const (
	maxFiles     = 5000
	maxFileBytes = 1 << 20
	maxFileLines = 10_000
	// A short file's lines come with the list, up to a total. The others' load when
	// the file is opened.
	shortFileLines  = 200
	shortFileBytes  = 32 << 10
	shortFilesBytes = 256 << 10
)

type patchView struct {
	patch.Patch
	// Own holds what jobs wrote, and ByChecks what only checks did.
	Own, ByChecks []fileView
	// Command prints the whole diff.
	Command string
}

type fileView struct {
	*patch.File
	// ID follows the file when others are added, and so keeps it opened or closed.
	ID    string
	Lines []diffLine
	// Source is where the lines load from, if they are not here. It names the tree,
	// so that they load again when that changes.
	Source  string
	Command string
}

// diff shows the diff of a run, of a job or of a chain, or with a path the lines of one file.
func (s *Server) diff(w http.ResponseWriter, r *http.Request) error {
	state, err := cueline.LoadState(r.Context(), r.PathValue("run"), s.runs.Options)
	if err != nil {
		return err
	}
	asked := r.URL.Query()
	q := patch.Query{
		Job: asked.Get("job"), Chain: asked.Get("chain") == "true", Path: asked.Get("path"),
		MaxFiles: maxFiles, FileBytes: shortFileBytes, TotalBytes: shortFilesBytes,
	}
	if q.Path != "" {
		q.FileBytes, q.TotalBytes = maxFileBytes, 2*maxFileBytes // a file that became a link has two parts
	}
	read, err := patch.Read(r.Context(), state, q, s.runs.Options)
	if err != nil {
		return err
	}
	view := patchView{Patch: read, Command: strings.TrimSpace("cueline diff " + state.RunID + " " + q.Job)}
	if q.Chain {
		view.Command += " --chain"
	}
	for i, file := range read.Files {
		shown := fileView{File: file, Command: view.Command}
		shown.ID = "file-" + digest(fmt.Sprint(q.Job, q.Chain, file.Path, i > 0 && read.Files[i-1].Path == file.Path))
		if q.Path == "" && (file.Cut || len(file.Lines) > shortFileLines) {
			shown.Source = s.link(r.URL.Path, "job", q.Job, "chain", q.Chain, "path", file.Path, "tree", state.Tree)
		} else {
			file.Cut = file.Cut || len(file.Lines) > maxFileLines
			shown.Lines = numberLines(file.Lines[:min(len(file.Lines), maxFileLines)])
		}
		if q.Job == "" && q.Path == "" && attribute(&file.Change, state.Changes) {
			view.ByChecks = append(view.ByChecks, shown)
		} else {
			view.Own = append(view.Own, shown)
		}
	}
	if q.Path != "" {
		return s.respond(w, http.StatusOK, "file-lines", view.Own)
	}
	return s.respond(w, http.StatusOK, "patch", view)
}

// attribute notes who wrote a file, and reports whether only checks did.
func attribute(file *controller.Change, changes cueline.Changes) bool {
	i := slices.IndexFunc(changes.Files, func(c controller.Change) bool { return c.Path == file.Path })
	if i < 0 {
		// A long list is cut, and has checks' output last.
		return changes.Total > len(changes.Files) && changes.Files[len(changes.Files)-1].Output
	}
	file.Job, file.Check = changes.Files[i].Job, changes.Files[i].Check
	return byChecksAlone(changes.Files[i])
}

func byChecksAlone(c controller.Change) bool { return c.Output || c.Check != "" && c.Job == "" }
