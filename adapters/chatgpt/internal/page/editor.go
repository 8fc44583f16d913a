package page

import (
	"context"
	"strings"
)

// A Method is a way to enter text. None presses a key, since Enter would send.
type Method int

const (
	// InsertHTML is exact, stays inline, and carries layout C's literal mark.
	// It is slow over many lines.
	InsertHTML Method = iota
	// Paste is exact, but the site makes an attachment of a long one.
	Paste
	// InsertText works in any editor, but takes seconds over many lines.
	InsertText
)

// Enter replaces the draft with text, and takes a snapshot.
func (p *Page) Enter(ctx context.Context, method Method, text string) error {
	if !SameText(p.Draft, "") {
		if err := p.Clear(ctx); err != nil {
			return err
		}
	}
	var err error
	switch method {
	case InsertHTML:
		err = p.call(ctx, nil, "insertHTML", text)
	case Paste:
		err = p.call(ctx, nil, "paste", text)
	case InsertText:
		var focused bool
		if err = p.call(ctx, &focused, "!!selectDraft"); focused {
			err = p.InsertText(ctx, text)
		}
	}
	if err != nil {
		return err
	}
	return p.Look(ctx)
}

// Clear empties the editor.
func (p *Page) Clear(ctx context.Context) error { return p.call(ctx, nil, "clear") }

// SameText reports whether two texts differ only as an editor makes them: in
// no-break spaces, and in empty lines at either end.
func SameText(a, b string) bool {
	plain := func(text string) string { return strings.Trim(strings.ReplaceAll(text, "\u00a0", " "), "\n") }
	return plain(a) == plain(b)
}
