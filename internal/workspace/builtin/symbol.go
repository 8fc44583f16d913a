package builtin

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/cueline-go/cueline/internal/outline"
	"github.com/cueline-go/cueline/internal/workspace"
)

// maxDefinitions is how many definitions of one name a folder may show.
const maxDefinitions = 20

const symbolPattern = `[\pL_$][\pL\pN_$]*(?:(?:\.|::)[\pL\pN_$]+)*[?!]?(?:\(\))?`

var (
	bareSymbol = compileOnUse(`^` + symbolPattern + `$`)
	// symbolSuffix matches a.go:Name, a.go#Name and, as pytest writes it, a.py::Class::name.
	symbolSuffix = compileOnUse(`^(.+?)(?:::|:|#)\s*(` + symbolPattern + `)$`)
)

// readSymbol shows the definitions of symbol in the files below base.
func (r *reading) readSymbol(ctx context.Context, base place, glob, symbol string) error {
	found := 0
	w := walk{lanes: r.lanes, visit: func(e Entry) error {
		if !outline.Supported(e.Path) {
			return nil
		}
		f, err := r.lanes.load(e.place)
		if err != nil {
			r.skip(e.place, err)
		}
		for _, lines := range definitionsOf(f, symbol) {
			if found++; found > maxDefinitions || r.room() <= 0 {
				r.unread = append(r.unread, fmt.Sprintf("%s:%d-%d", e.place.name(r.dir), lines.first+1, lines.end))
			} else if err := r.show(e.place, f, lines); err != nil {
				return err
			}
		}
		return nil
	}}
	if err := w.run(ctx, base, glob); err != nil || found > 0 {
		return err
	}
	return fmt.Errorf("no definition of %s was recognised; search for the name", symbol)
}

// readSymbolIn shows the definitions of symbol in one file.
func (r *reading) readSymbolIn(p place, f File, symbol string) error {
	found := definitionsOf(f, symbol)
	for _, lines := range found {
		if err := r.show(p, f, lines); err != nil || r.room() <= 0 {
			return err
		}
	}
	if len(found) > 0 {
		return nil
	}
	var names []string
	for _, d := range outline.Definitions(f.Path, f.Text) {
		names = append(names, d.Name)
	}
	if len(names) == 0 {
		return fmt.Errorf("no definitions are recognised in this file; search it for %s", symbol)
	}
	return fmt.Errorf("no definition of %s was recognised; the file has %s", symbol, clip(workspace.ListNames(names), maxNoteBytes))
}

// definitionsOf matches the end of a definition's full name, so that Close finds
// File.Close. The name may start with the file's folder or module: os.File.Close.
func definitionsOf(f File, symbol string) (found []span) {
	symbol = "." + strings.ReplaceAll(strings.TrimSuffix(symbol, "()"), "::", ".")
	if !strings.Contains(f.Text, path.Ext(symbol)[1:]) {
		return nil
	}
	folder, module := path.Base(path.Dir(f.Path)), strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path))
	for _, d := range outline.Definitions(f.Path, f.Text) {
		if len(found) > 0 && d.Last <= found[len(found)-1].end {
			continue // inside one that is shown already, as a constructor is
		}
		if strings.HasSuffix("."+folder+"."+d.Name, symbol) || strings.HasSuffix("."+folder+"."+module+"."+d.Name, symbol) {
			found = append(found, span{d.First - 1, d.Last})
		}
	}
	return found
}
