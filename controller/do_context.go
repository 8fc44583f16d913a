package controller

import (
	"context"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/relevant"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
)

// gatherContext chooses what a first prompt shows. It sees the files as the read
// lane does, so the same rules on ignored files and secrets hold.
func (d deps) gatherContext(ctx context.Context, e core.GatherContext) core.Context {
	var versions sync.Map
	choice, err := relevant.Choose(ctx, relevant.Input{
		Root: d.setup.Workdir, Request: e.Request, CheckOutput: e.Failures, Include: e.Include, Budget: e.Budget,
		List: d.listFiles,
		Read: func(_ context.Context, path string) (string, error) {
			load := d.files.Load
			if strings.HasPrefix(path, "../") {
				load = d.files.LoadInstructions
			}
			file, err := load(path)
			versions.Store(path, file.Version)
			return file.Text, err
		},
	})
	if err != nil { // the controller can still read and search
		choice.Warnings = []string{"the first prompt shows no files: " + err.Error()}
	}

	gathered := core.Context{Shown: map[string]string{}}
	var text strings.Builder
	add := func(part ContextPart, content string) {
		if part.Characters = utf8.RuneCountInString(content); content != "" {
			gathered.Parts = append(gathered.Parts, part)
			text.WriteString(content)
		}
	}
	addSections := func(kinds ...relevant.Kind) {
		for _, s := range choice.Sections {
			if !slices.Contains(kinds, s.Kind) || e.CodeOnly && (s.Kind == relevant.Instructions || s.Kind == relevant.Map) {
				continue
			}
			// Paths and the map do not come from Read, so they are masked here.
			if s.Kind == relevant.Map {
				s.Text = d.mask(s.Text)
			}
			if version, _ := versions.Load(s.Path); version != nil && version != "" {
				gathered.Shown[s.Path], _ = version.(string)
			}
			s.Path = d.mask(s.Path)
			add(ContextPart{Kind: string(s.Kind), Path: s.Path, FirstLine: s.First, LastLine: s.Last, TotalLines: s.Total, Reason: d.mask(s.Reason)}, s.String())
		}
	}
	addSections(relevant.Instructions, relevant.Named)
	add(ContextPart{Kind: "checks", Reason: "what the checks print on the starting tree"}, e.Checks)
	addSections(relevant.Code, relevant.Map)
	for _, warning := range choice.Warnings {
		gathered.Warnings = append(gathered.Warnings, d.mask(warning))
	}
	gathered.Text = core.ValidText(text.String())
	return gathered
}

// listFiles returns the paths of the files that the built-in lanes may see.
func (d deps) listFiles(ctx context.Context) (paths []string, _ error) {
	err := d.files.Walk(ctx, func(e builtin.Entry) error {
		paths = append(paths, e.Path)
		return nil
	})
	return paths, err
}
