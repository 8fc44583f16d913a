package chatgpt

import (
	"context"
	"errors"

	"github.com/cueline-go/cueline/controller"
)

// Ready opens the page where a run would begin, sends nothing, and reports a
// sign-in page, a challenge or an unknown layout. The next run gets its tab.
func (b *Browser) Ready(ctx context.Context) error {
	v := &visit{place: b.start}
	return b.visit(ctx, v, v.ready)
}

func (v *visit) ready(ctx context.Context) error {
	if err := v.open(ctx); err != nil {
		return err
	}
	found, err := v.until(ctx, v.options.LoadTimeout, func() bool { return v.Editors == 1 })
	if err == nil && !found {
		return v.composerMissing()
	}
	return err
}

// A Diagnosis describes the page without any of its text or addresses, so that
// it can be pasted into a bug report.
type Diagnosis struct {
	// Browser is the browser's name and version.
	Browser string `json:"browser"`
	// Layout names the layout that was recognised. It is empty if none was.
	Layout string `json:"layout"`
	// Language is the page's language tag.
	Language string `json:"language"`
	// Problem is what would stop a run from beginning, if anything would.
	Problem *controller.Error `json:"problem,omitempty"`
	// Parts has every part of every layout. A new chat has no turns, and an
	// empty editor no Send button, so some are rightly missing.
	Parts []Part `json:"parts"`
	// Outline has one indented line per element, with its tag and attributes.
	Outline []string `json:"outline"`
}

// A Part is one selector of a layout, and how many elements it matched.
type Part struct {
	Layout   string `json:"layout"`
	Name     string `json:"name"`
	Selector string `json:"selector"`
	Matches  int    `json:"matches"`
}

// Diagnose opens the page as [Browser.Ready] does, and reports what it finds.
// It returns an error only if there is no page to describe.
func (b *Browser) Diagnose(ctx context.Context) (*Diagnosis, error) {
	v := &visit{place: b.start}
	var d Diagnosis
	err := b.visit(ctx, v, func(ctx context.Context) error {
		d = Diagnosis{}
		err := v.ready(ctx)
		if errors.Is(err, errMoved) || hasCode(err, CodeConversationMissing) {
			err = needsPerson(CodeConversationMissing, "the conversation did not appear", "check that this account can open it; if it can, fix the layout's turn selector")
		}
		if err != nil && !errors.As(err, &d.Problem) {
			return err
		}
		v.tab.stale, d.Layout = err != nil, v.Layout
		if d.Browser, _, err = v.browser.Version(ctx); err != nil {
			return err
		}
		return v.Survey(ctx, &d)
	})
	if err != nil {
		return nil, err
	}
	return &d, nil
}
