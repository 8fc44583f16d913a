package chatgpt

import (
	"cmp"
	"context"
	"strings"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/page"
)

// maxInsertedLines bounds the prompts that are inserted first, and not pasted.
// Chromium's time to insert grows with the square of the number of lines.
const maxInsertedLines = 250

// typePrompt leaves the whole prompt in the composer, ready to send.
func (v *visit) typePrompt(ctx context.Context) error {
	if !v.typed() && (v.Attachments > 0 || !v.draftIsOurs()) {
		return needsPerson(CodeForeignDraft, "the editor at "+v.place.String()+" holds a draft or an attachment that is not this turn's",
			"send or remove it in the browser, then continue the run")
	}
	// The first method comes round again for an attachment that went back inline.
	methods := []page.Method{page.InsertHTML, page.Paste, page.InsertText, page.InsertHTML}
	if strings.Count(v.turn.Prompt, "\n") > maxInsertedLines {
		methods[0], methods[1] = methods[1], methods[0]
	}
	for {
		if sendable, err := v.sendable(ctx); sendable || err != nil {
			return err
		}
		if len(methods) == 0 || v.Attachments > 0 {
			return cmp.Or(v.Clear(ctx), needsPerson(CodePromptAltered, "the editor changed the prompt, so it was not sent",
				"turn off any browser extension that rewrites text, or continue the run with another controller"))
		}
		if err := v.enter(ctx, methods[0]); err != nil {
			return err
		}
		methods = methods[1:]
	}
}

func (v *visit) enter(ctx context.Context, method page.Method) error {
	if err := v.Enter(ctx, method, v.turn.Prompt); err != nil {
		return err
	}
	// The site may yet rewrite the text, or take it away as an attachment.
	_, err := v.Holds(ctx, v.beat(), v.typed)
	if err == nil && page.SameText(v.Draft, "") {
		_, err = v.Until(ctx, v.options.Settle, func() bool { return v.Attachments > 0 || v.typed() })
	}
	for _, method := range []page.Method{method, page.InsertHTML} {
		if err == nil && v.Attachments == 1 && !v.typed() {
			err = v.Enter(ctx, method, v.coverNote())
		}
	}
	return err
}

// sendable waits, for as long as the prompt stays typed, until Send can be pressed.
func (v *visit) sendable(ctx context.Context) (bool, error) {
	met, err := v.until(ctx, v.options.LoadTimeout, func() bool { return !v.typed() || v.CanSend || v.Generating })
	switch {
	case met || err != nil:
		return v.typed() && err == nil, err
	case refusal(v.Notices) != nil:
		return false, refusal(v.Notices)
	case v.HasSend:
		return false, unavailable("the Send button stayed disabled")
	}
	return false, needsPerson(CodeSendButtonMissing, "the page has no Send button of a known layout", mendSelectors)
}

// typed reports whether the composer holds the prompt, inline or attached.
func (v *visit) typed() bool {
	return v.Attachments == 0 && page.SameText(v.Draft, v.turn.Prompt) ||
		v.Attachments == 1 && page.SameText(v.Draft, v.coverNote())
}

// coverNote goes with an attached prompt, so that the turn's id is still in the page.
func (v *visit) coverNote() string {
	return v.turn.ID + "\nThe attached text is this message. Read all of it and answer as it says."
}

// draftIsOurs reports whether the editor is empty or holds a turn that was not
// sent, which the log can give again.
func (v *visit) draftIsOurs() bool {
	draft := strings.TrimSpace(v.Draft)
	digits, isTurn := strings.CutPrefix(draft, "turn_")
	return draft == "" || strings.HasPrefix(draft, v.turn.ID) ||
		isTurn && len(digits)-len(strings.TrimLeft(digits, "0123456789abcdef")) >= 16
}
