package page

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
)

// filePartSize is how many bytes of a file go to the page in one call.
const filePartSize = 1 << 20

// An Attachment is a file or a pasted text in the composer.
type Attachment struct {
	// Mark is the "cueline-0123abcd" in the name of a file that cueline uploaded.
	// It is empty for anything else.
	Mark string
	// Busy says that it is still being uploaded, and Failed that the site refused it.
	Busy, Failed bool
}

// Marked returns the attachments that have a mark, which may be the empty one.
func (s *Snapshot) Marked(mark string) (found []Attachment) {
	for _, a := range s.Attachments {
		if a.Mark == mark {
			found = append(found, a)
		}
	}
	return found
}

// Attach gives a file to the composer once content has ended without an error,
// and takes a snapshot. It sends the bytes and not a path, which a snap or a
// browser on another machine could not open.
func (p *Page) Attach(ctx context.Context, name, mediaType string, content io.Reader) error {
	size := 0
	for {
		part, err := io.ReadAll(io.LimitReader(content, filePartSize))
		if err != nil {
			return err
		}
		if len(part) == 0 {
			break
		}
		if err := p.call(ctx, nil, "addFilePart", part, size == 0); err != nil {
			return err
		}
		size += len(part)
	}
	var attached bool
	if err := p.call(ctx, &attached, "attach", name, mediaType, size); err != nil {
		return err
	}
	if !attached {
		return fmt.Errorf("%w while %s was being attached", chrome.ErrNavigated, name)
	}
	return p.Look(ctx)
}

// Remove removes one attachment with the mark, and reports whether it went within the limit.
func (p *Page) Remove(ctx context.Context, mark string, limit time.Duration) (bool, error) {
	before := len(p.Marked(mark))
	if err := p.call(ctx, nil, "removeAttachment", mark); err != nil {
		return false, err
	}
	return p.Until(ctx, limit, func() bool { return len(p.Marked(mark)) < before })
}
