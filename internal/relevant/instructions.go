package relevant

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
)

// instructionNames is in the order of preference. A folder gives one file at most.
func instructionNames() []string { return []string{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md"} }

func isInstructions(name string) bool { return slices.Contains(instructionNames(), path.Base(name)) }

// addTopInstructions adds those from the top of the repository down to the root.
func (s *selection) addTopInstructions(ctx context.Context) {
	folders := []string{"."}
	if repo, ok := git.Around(s.Root); ok {
		s.top = repo.Top
		for dir := s.Root; dir != repo.Top; dir = filepath.Dir(dir) {
			folders = append(folders, path.Join(folders[len(folders)-1], ".."))
		}
	}
	// The nearest come first, since they win where there is no room for all.
	for _, folder := range folders {
		s.addInstructions(s.instructionsIn(ctx, folder))
	}
}

// pendingInstructions lists the instructions that showing f would bring with it.
func (s *selection) pendingInstructions(ctx context.Context, f *file) (pending []*file) {
	for folder := path.Dir(f.path); folder != "."; folder = path.Dir(folder) {
		if found := s.instructionsIn(ctx, folder); found != nil && s.shown[found] == nil {
			pending = append(pending, found)
		}
	}
	return pending
}

func (s *selection) instructionsIn(ctx context.Context, folder string) *file {
	if found, looked := s.instructions[folder]; looked {
		return found
	}
	s.instructions[folder] = nil
	for _, name := range instructionNames() {
		// The list of files is not enough: it may leave out links, and one of
		// these names is often a link to another.
		name = path.Join(folder, name)
		onDisk := filepath.Join(s.Root, filepath.FromSlash(name))
		if info, err := os.Stat(onDisk); err != nil || !info.Mode().IsRegular() || !realpath.Contains(s.top, realpath.Of(onDisk)) {
			continue
		}
		f := s.byPath[name]
		if f == nil {
			f = &file{path: name}
		}
		if !s.load(ctx, f) {
			s.warn("%s is not shown: %v", quote(name), f.failed)
		} else if strings.TrimSpace(f.text.content) != "" {
			s.instructions[folder] = f
			return f
		}
	}
	return nil
}

// instructionLines says how many of a file's lines fit in room, and their cost.
func instructionLines(f *file, room int) (lines, cost int) {
	total := f.text.total()
	cost = length(heading(f.path, 1, total, total))
	for lines < total && cost+length(f.text.lines(lines+1, lines+1)) <= room {
		lines++
		cost += length(f.text.lines(lines, lines))
	}
	if lines == 0 {
		return 0, 0
	}
	return lines, cost
}

// addInstructions shows as much of a file as the instructions' share allows.
func (s *selection) addInstructions(f *file) {
	if f == nil {
		return
	}
	lines, cost := instructionLines(f, min(s.room, s.instructionRoom))
	s.room, s.instructionRoom = s.room-cost, s.instructionRoom-cost
	shown := s.show(f, Instructions, "instructions for "+quote(path.Dir(f.path))+"/")
	if path.Dir(f.path) == "." {
		shown.reason = "the project's instructions"
	}
	shown.lines = lines
}

// warnOfCutInstructions comes last, since naming a file can still make it whole.
func (s *selection) warnOfCutInstructions() {
	for _, f := range s.order {
		if shown := s.shown[f]; shown.kind == Instructions && shown.lines < f.text.total() {
			s.warn("only %d of the %d lines of %s are shown, since instructions may take half of the space; include it by name or raise the prompt budget",
				shown.lines, f.text.total(), quote(f.path))
		}
	}
}
