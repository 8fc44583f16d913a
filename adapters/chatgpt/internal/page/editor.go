package page

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// pieceSize is how many bytes [PasteInPieces] pastes at a time. The site is
// reported to make an attachment of a paste above 10,000 characters.
const pieceSize = 4000

// A Method is a way to enter text. None presses a key, since Enter would send.
type Method int

const (
	// InsertHTML is exact, stays inline, and carries layout C's literal mark.
	// It is slow over many lines.
	InsertHTML Method = iota
	// PasteInPieces is exact and quick, and each piece is short enough to stay inline.
	PasteInPieces
	// Paste is exact, but the site makes an attachment of a long one.
	Paste
	// InsertText works in any editor, but takes seconds over many lines.
	InsertText
)

// Enter replaces the draft with text, and takes a snapshot. The editor may take
// up to limit to show each piece of a paste.
func (p *Page) Enter(ctx context.Context, method Method, text string, limit time.Duration) error {
	if err := p.Clear(ctx); err != nil {
		return err
	}
	var err error
	switch method {
	case InsertHTML:
		err = p.call(ctx, nil, "insertHTML", text)
	case PasteInPieces:
		err = p.pasteInPieces(ctx, text, limit)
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

// pasteInPieces stops at the first piece that does not make the draft grow.
func (p *Page) pasteInPieces(ctx context.Context, text string, limit time.Duration) error {
	attachments, length := len(p.Attachments), 0
	for i, piece := range pieces(text) {
		if err := p.call(ctx, nil, "paste", piece, i > 0); err != nil {
			return err
		}
		if err := p.Look(ctx); err != nil {
			return err
		}
		attached := func() bool { return len(p.Attachments) > attachments }
		grew, err := p.Until(ctx, limit, func() bool { return len(p.Draft) > length || attached() })
		if !grew || attached() {
			return err
		}
		length = len(p.Draft)
	}
	return nil
}

// pieces cuts text between two visible characters where it can, since an editor
// may trim what is pasted.
func pieces(text string) (cut []string) {
	for len(text) > pieceSize {
		end := pieceSize
		for !utf8.RuneStart(text[end]) {
			end--
		}
		for at := end; at > pieceSize/2; at-- {
			before, _ := utf8.DecodeLastRuneInString(text[:at])
			after, _ := utf8.DecodeRuneInString(text[at:])
			if utf8.RuneStart(text[at]) && !unicode.IsSpace(before) && !unicode.IsSpace(after) {
				end = at
				break
			}
		}
		cut, text = append(cut, text[:end]), text[end:]
	}
	return append(cut, text)
}

// Clear empties the editor, and takes a snapshot.
func (p *Page) Clear(ctx context.Context) error {
	if p.Draft == "" {
		return nil
	}
	if err := p.call(ctx, nil, "clear"); err != nil {
		return err
	}
	return p.Look(ctx)
}

// SameText reports whether two texts differ only as an editor makes them: in
// no-break spaces, and in empty lines at either end.
func SameText(a, b string) bool {
	plain := func(text string) string { return strings.Trim(strings.ReplaceAll(text, "\u00a0", " "), "\n") }
	return plain(a) == plain(b)
}
