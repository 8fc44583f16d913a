package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
)

// The most of a patch that a page shows.
const (
	maxPatchBytes = 1 << 20
	maxPatchLines = 10_000
	// openLines is the length up to which a file starts out opened.
	openLines = 200
)

type patch struct {
	Files []*patchFile
	// Cut says that the patch goes on, and Command prints all of it.
	Cut     bool
	Command string
}

type patchFile struct {
	controller.Change
	// Remarks tell of what has no lines: a change of mode, binary content.
	Remarks []string
	Lines   []patchLine
}

func (f *patchFile) Open() bool { return len(f.Lines) <= openLines }

type patchLine struct {
	// Kind is "hunk", "same", "ins" or "del".
	Kind string
	// Old and New are line numbers, or zero on the side that lacks the line.
	Old, New int
	Text     string
}

func (s *Server) diff(w http.ResponseWriter, r *http.Request) error {
	state, err := cueline.LoadState(r.Context(), r.PathValue("run"), s.config.Options)
	if err != nil {
		return err
	}
	job := r.URL.Query().Get("job")
	text := cappedText{room: maxPatchBytes}
	if err := cueline.Diff(r.Context(), &text, state.RunID, job, s.config.Options); err != nil && !text.full {
		return err
	}
	kept := text.kept.String()
	p := parsePatch(s.masker(state)(kept[:strings.LastIndexByte(kept, '\n')+1]))
	p.Cut, p.Command = p.Cut || text.full, strings.TrimSpace("cueline diff "+state.RunID+" "+job)
	return s.respond(w, http.StatusOK, "patch", p)
}

// cappedText fails once it is full, which stops whatever writes to it.
type cappedText struct {
	kept strings.Builder
	room int
	full bool
}

func (c *cappedText) Write(p []byte) (int, error) {
	n, _ := c.kept.Write(p[:min(len(p), c.room)])
	if c.room -= n; n < len(p) {
		c.full = true
		return n, errors.New("the patch is too long to show")
	}
	return n, nil
}

// parsePatch reads git's format, without renames.
func parsePatch(text string) patch {
	var p patch
	file := &patchFile{}
	var oldLine, newLine, lines int
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if lines >= maxPatchLines {
			p.Cut = true
			break
		}
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			file = &patchFile{Change: controller.Change{Path: pathIn(names), Kind: controller.Modified}}
			p.Files = append(p.Files, file)
			lines++
			continue
		}
		shown := patchLine{Kind: "same", Text: line[min(1, len(line)):]}
		switch {
		case strings.HasPrefix(line, "@@ "):
			oldLine, newLine = hunkStart(line, " -"), hunkStart(line, " +")
			shown = patchLine{Kind: "hunk", Text: line}
		case len(file.Lines) == 0:
			file.readHeader(line)
			continue
		case strings.HasPrefix(line, `\`):
			shown = patchLine{Kind: "hunk", Text: line}
		case strings.HasPrefix(line, "+"):
			shown.Kind, shown.New = "ins", newLine
			newLine++
			file.Insertions++
		case strings.HasPrefix(line, "-"):
			shown.Kind, shown.Old = "del", oldLine
			oldLine++
			file.Deletions++
		default:
			shown.Old, shown.New = oldLine, newLine
			oldLine++
			newLine++
		}
		shown.Text = strings.TrimSuffix(shown.Text, "\r")
		file.Lines = append(file.Lines, shown)
		lines++
	}
	return p
}

func (f *patchFile) readHeader(line string) {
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
	return strings.TrimPrefix(name, "b/")
}

func hunkStart(header, sign string) (line int) {
	_, rest, _ := strings.Cut(header, sign)
	_, _ = fmt.Sscanf(rest, "%d", &line) // Without a number, lines count from zero.
	return line
}
