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

// coverText follows the turn's id in the message that goes with an attached prompt.
const coverText = "\nThe attached text is this message. Read all of it and answer as it says."

// typeable replaces what an editor cannot hold: other line ends than "\n", zero
// bytes and invalid UTF-8.
func typeable(prompt string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD").Replace(strings.ToValidUTF8(prompt, "\uFFFD"))
}

// takeComposer refuses a composer that holds something of the person's. What an
// unsent turn left there may go, since the log can give that turn again.
func (v *visit) takeComposer(ctx context.Context) error {
	if v.typed() {
		return nil
	}
	draft := strings.TrimSpace(v.Draft)
	digits, isTurn := strings.CutPrefix(draft, "turn_")
	ours := draft == "" || strings.HasPrefix(draft, v.turn.ID) ||
		isTurn && len(digits)-len(strings.TrimLeft(digits, "0123456789abcdef")) >= 16
	if ours && v.otherAttachments() == 1 && strings.HasSuffix(draft, coverText) {
		if _, err := v.Remove(ctx, "", v.clickTimeout()); err != nil {
			return err
		}
	}
	if !ours || v.otherAttachments() > 0 {
		return v.foreignDraft()
	}
	return nil
}

func (v *visit) foreignDraft() error {
	return needsPerson(CodeForeignDraft, "the editor at "+v.place.String()+" holds a draft or an attachment that is not this turn's",
		"send or remove it in the browser, then continue the run")
}

// typePrompt leaves the whole prompt in the composer, ready to send. It prefers
// the ways that keep the prompt inline, since the model may not see all of an attachment.
func (v *visit) typePrompt(ctx context.Context) error {
	// InsertHTML comes round again for an attachment that went back inline.
	methods := []page.Method{page.InsertHTML, page.PasteInPieces, page.Paste, page.InsertText, page.InsertHTML}
	if strings.Count(v.turn.Prompt, "\n") > maxInsertedLines {
		methods = []page.Method{page.PasteInPieces, page.Paste, page.InsertHTML, page.InsertText, page.InsertHTML}
	}
	for {
		if sendable, err := v.sendable(ctx); sendable || err != nil {
			return err
		}
		if v.otherAttachments() > 0 {
			if page.SameText(v.Draft, v.turn.Prompt) {
				return v.foreignDraft() // It was not made of the prompt.
			}
			if _, err := v.Remove(ctx, "", v.clickTimeout()); err != nil {
				return err
			}
		}
		if len(methods) == 0 || v.otherAttachments() > 0 {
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
	if err := v.Enter(ctx, method, v.turn.Prompt, v.options.Settle); err != nil {
		return err
	}
	// The site may yet rewrite the text, or take it away as an attachment.
	_, err := v.Holds(ctx, v.reactionTime(), v.typed)
	if method == page.PasteInPieces {
		return err // An attachment may hold only some of the pieces.
	}
	if err == nil && page.SameText(v.Draft, "") {
		_, err = v.Until(ctx, v.options.Settle, func() bool { return v.otherAttachments() > 0 || v.typed() })
	}
	for _, method := range []page.Method{method, page.InsertHTML} {
		if err == nil && v.otherAttachments() == 1 && !v.typed() && !page.SameText(v.Draft, v.turn.Prompt) {
			err = v.Enter(ctx, method, v.turn.ID+coverText, v.options.Settle)
		}
	}
	return err
}

// sendable waits, for as long as the prompt stays typed, until Send can be pressed.
func (v *visit) sendable(ctx context.Context) (bool, error) {
	tooLong := func() bool { return v.typed() && !v.CanSend && v.Notices.TooLong != "" }
	met, err := v.until(ctx, v.options.LoadTimeout+v.uploadTime(), func() bool {
		return !v.typed() || v.CanSend || v.Generating || tooLong()
	})
	switch {
	case met && !tooLong() || err != nil:
		return v.typed() && err == nil, err
	case refusal(v.Notices) != nil:
		return false, refusal(v.Notices)
	case v.HasSend:
		return false, unavailable("the Send button stayed disabled")
	}
	return false, needsPerson(CodeSendButtonMissing, "the page has no Send button of a known layout", fixSelectors)
}

// typed reports whether the composer holds the prompt, inline or attached. An
// attached one has a note beside it, so that the turn's id is still in the page.
func (v *visit) typed() bool {
	return v.otherAttachments() == 0 && page.SameText(v.Draft, v.turn.Prompt) ||
		v.otherAttachments() == 1 && page.SameText(v.Draft, v.turn.ID+coverText)
}

// otherAttachments counts those that are not cueline's uploads: a pasted text, or
// something of the person's.
func (v *visit) otherAttachments() int { return len(v.Marked("")) }
