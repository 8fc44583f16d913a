// Package page reads and works the ChatGPT page in a tab. It reports what the
// page shows, and leaves what that means to its caller.
package page

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
)

var (
	//go:embed look.js
	lookScript string
	//go:embed act.js
	actScript string
	//go:embed read.js
	readScript string
	//go:embed picker.js
	pickerScript string
	//go:embed survey.js
	surveyScript string
)

const (
	// heartbeat bounds one wait in the page, to notice a hung renderer and
	// changes of style, which no observer reports.
	heartbeat = 5 * time.Second
	// frame is the least time between looks at a page that keeps changing.
	frame = 25 * time.Millisecond
)

// A Snapshot is the page at one moment.
type Snapshot struct {
	// Digest differs between snapshots that differ.
	Digest string
	URL    string
	// Loading says that the document itself is still arriving.
	Loading bool
	// Layout is empty if no known layout has an editor or a turn here.
	Layout string
	// Language is the page's language tag, such as "pt-BR".
	Language          string
	Challenge, SignIn bool
	// Dialog is the text of an open dialog, and Alert that of the alerts outside all turns.
	Dialog, Alert string
	// Notices are outside all turns; LastNotices are in the last one.
	Notices, LastNotices Notices

	Editors          int
	Draft            string
	Attachments      []Attachment
	HasFileInput     bool
	HasSend, CanSend bool
	// Generating says that the Stop button shows, or that the last turn is marked as in progress.
	Generating bool
	// Model is the picker's label.
	Model string

	HasHistory bool
	// Unseen says that [Page.Reveal] might bring more of the turn into the page.
	Unseen bool
	// Turn is nil unless the page shows the turn.
	Turn *Turn
}

// A Turn is the state of one prompt's reply.
type Turn struct {
	Notices Notices
	// Working says that a label such as "Thinking" shows, or another hint of activity.
	Working bool
	// Choice says that the person is asked to choose between replies.
	Choice bool
	// Followed says that a later prompt follows.
	Followed bool
	// Done says that there is a reply, and that it has its layout's mark of completion.
	Done bool
	// Slug names the model that replied, if the page says.
	Slug string
}

// Notices holds the text of each notice that shows.
type Notices struct {
	Failed      string `json:"failed"`
	CutOff      string `json:"cut_off"`
	Interrupted string `json:"interrupted"`
	RateLimit   string `json:"rate_limit"`
	ModelLimit  string `json:"model_limit"`
	Full        string `json:"full"`
	TooLong     string `json:"too_long"`
}

// A Page is a tab, and what it shows of one turn. It is for one goroutine.
type Page struct {
	*chrome.Tab
	// Snapshot is the latest look.
	Snapshot
	// Changed is when the page was last seen to change.
	Changed time.Time

	selectors *Selectors
	turnID    string
}

// New returns a view of the tab that looks for the turn with the given id.
func New(tab *chrome.Tab, selectors *Selectors, turnID string) *Page {
	return &Page{Tab: tab, selectors: selectors, turnID: turnID}
}

// call runs a function of the scripts. They are sent each time, so a reload or
// another process needs no setting up. Arguments travel as JSON, never as code.
func (p *Page) call(ctx context.Context, result any, function string, args ...any) error {
	data, err := json.Marshal([]any{p.selectors, p.turnID, append([]any{}, args...)})
	if err != nil {
		return err
	}
	return p.Eval(ctx, fmt.Sprintf("((selectors, turnID, args) => {%s\nreturn %s(...args)})(...%s)",
		lookScript+actScript+readScript+pickerScript+surveyScript, function, data), result)
}

// Load navigates the tab and takes a first look.
func (p *Page) Load(ctx context.Context, address string) error {
	if err := p.Navigate(ctx, address); err != nil {
		return err
	}
	p.Snapshot = Snapshot{}
	return p.Look(ctx)
}

// Look takes a snapshot now.
func (p *Page) Look(ctx context.Context) error {
	for tries := 0; ; tries++ {
		err := p.watch(ctx, "")
		if !errors.Is(err, chrome.ErrNavigated) {
			return err
		}
		if tries == 100 {
			return fmt.Errorf("%w: %w", chrome.ErrLost, err)
		}
		if err := Sleep(ctx, frame); err != nil {
			return err
		}
	}
}

// Wait takes a snapshot when the page next changes, or at the deadline. It may
// return sooner.
func (p *Page) Wait(ctx context.Context, deadline time.Time) error {
	if err := Sleep(ctx, frame); err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, min(time.Until(deadline), heartbeat))
	defer cancel()
	err := p.watch(bounded, p.Digest)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, chrome.ErrNavigated) {
		return p.Look(ctx)
	}
	return err
}

// Until waits for a condition on the snapshot, and reports whether it came
// true within the limit.
func (p *Page) Until(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	for deadline := time.Now().Add(limit); !condition(); {
		if time.Now().After(deadline) {
			return false, nil
		}
		if err := p.Wait(ctx, deadline); err != nil {
			return false, err
		}
	}
	return true, nil
}

// Holds reports whether a condition stays true for a span of time.
func (p *Page) Holds(ctx context.Context, span time.Duration, condition func() bool) (bool, error) {
	broke, err := p.Until(ctx, span, func() bool { return !condition() })
	return !broke && err == nil, err
}

// Still reports whether the page stays as it is until it has done so for a span of time.
func (p *Page) Still(ctx context.Context, span time.Duration) (bool, error) {
	digest := p.Digest
	return p.Holds(ctx, span-time.Since(p.Changed), func() bool { return p.Digest == digest })
}

func (p *Page) watch(ctx context.Context, digest string) error {
	var next Snapshot
	if err := p.call(ctx, &next, "watch", digest); err != nil {
		return err
	}
	if next.Digest == "" {
		return chrome.ErrNavigated // Another watcher took over.
	}
	if next.Digest != p.Digest {
		p.Snapshot, p.Changed = next, time.Now()
	}
	return nil
}

// Reveal scrolls to the turns that the site has emptied and that may be ours,
// giving each the time to fill.
func (p *Page) Reveal(ctx context.Context, limit time.Duration) error {
	for tries := 0; p.Unseen && tries < 16; tries++ {
		var filled bool
		if err := p.call(ctx, &filled, "reveal"); err != nil {
			return err
		}
		if err := p.Look(ctx); err != nil {
			return err
		}
		if filled {
			continue
		}
		if _, err := p.Until(ctx, limit, func() bool { return p.Turn != nil && p.Turn.Done }); err != nil {
			return err
		}
	}
	return nil
}

// PressSend presses Send if the page is still as in the snapshot, and reports whether it did.
func (p *Page) PressSend(ctx context.Context) (pressed bool, err error) {
	err = p.call(ctx, &pressed, "pressSend", p.Digest)
	return pressed, err
}

// InvalidSelector describes a selector that the browser cannot parse, if there is one.
func (p *Page) InvalidSelector(ctx context.Context) (description string, err error) {
	err = p.call(ctx, &description, "invalidSelector")
	return description, err
}

// Survey decodes into report the page's parts, language and outline.
func (p *Page) Survey(ctx context.Context, report any) error { return p.call(ctx, report, "survey") }

// Sleep waits for a span of time, or until ctx is done.
func Sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
