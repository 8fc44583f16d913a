package chatgpt

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/page"
	"github.com/cueline-go/cueline/controller"
)

// Send attaches the turn's files, types its prompt, reads it back, presses Send at
// most once, and returns the conversation's URL. It sends nothing if the page
// already holds the turn. In a known conversation it leaves a doubtful send to
// [Browser.Await]. The conversation may be one that another run began.
func (b *Browser) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	if turn.ID == "" || !strings.HasPrefix(turn.Prompt, turn.ID) {
		return controller.Delivery{}, errors.New("chatgpt: a turn's prompt must begin with its id")
	}
	turn.Prompt = typeable(turn.Prompt)
	place, err := b.placeOf(turn)
	if err != nil {
		return controller.Delivery{}, err
	}
	s := &sender{visit: visit{place: place, turn: turn}}
	err = b.visit(ctx, &s.visit, s.send)
	if err != nil && !s.pressed {
		return controller.Delivery{Address: turn.Address}, err
	}
	return controller.Delivery{Address: s.place.address()}, err
}

// A sender is a visit that sends. It outlasts a lost tab, so that Send is
// pressed only once.
type sender struct {
	visit
	pressed bool
}

func (s *sender) send(ctx context.Context) error {
	if err := s.Look(ctx); err != nil {
		return err
	}
	if _, sameSite := s.place.sameSite(s.URL); s.pressed || sameSite && s.Turn != nil && s.place.conversation() == "" {
		return s.confirm(ctx)
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	if s.Turn != nil {
		return s.confirm(ctx)
	}
	if cmp.Or(s.Notices.Full, s.LastNotices.Full) != "" {
		if s.turn.Address != "" || s.place.conversation() == "" {
			return refusal(page.Notices{Full: "full"})
		}
		s.adapter.noteFull(s.place)
		s.place = s.place.newChat()
		return errMoved
	}
	if err := s.adapter.pace(ctx, s.place); err != nil {
		return err
	}
	if err := s.press(ctx); err != nil {
		return err
	}
	return s.confirm(ctx)
}

// press readies the composer and presses Send. The page can change at any
// moment, so the press happens only if it is still as last checked.
func (s *sender) press(ctx context.Context) error {
	for range 8 {
		if err := s.Look(ctx); err != nil {
			return err
		}
		if err := s.awaitComposer(ctx); err != nil || s.Turn != nil {
			return err
		}
		// The person may begin a draft while the files are uploading.
		for _, step := range []func(context.Context) error{s.selectModel, s.takeComposer, s.attachUploads, s.takeComposer, s.typePrompt} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		if s.Turn != nil || s.Generating || s.Dialog != "" || !s.modelSelected() || !s.uploaded() {
			continue
		}
		s.pressed = true // An error leaves it in doubt.
		s.tab.sentID, s.tab.sentAt, s.tab.sentModel = s.turn.ID, time.Now(), s.modelLabel()
		pressed, err := s.PressSend(ctx)
		if pressed || err != nil {
			return err
		}
		s.pressed, s.tab.sentID = false, ""
	}
	if !s.modelSelected() {
		return s.modelUnavailable(nil)
	}
	return unavailable("the page kept changing while the prompt was being sent")
}

// awaitComposer waits until the page can take a prompt.
func (v *visit) awaitComposer(ctx context.Context) error {
	_, err := v.until(ctx, v.options.LoadTimeout, func() bool { return v.Editors == 1 && !v.Generating || v.Turn != nil })
	switch {
	case err != nil || v.Turn != nil:
		return err
	case v.Notices.RateLimit != "":
		return refusal(v.Notices)
	case v.Dialog != "":
		return v.dialogOpen()
	case v.Editors != 1:
		return v.composerMissing()
	case v.Generating:
		return unavailable("the conversation is still answering an earlier prompt")
	}
	return nil
}

// confirm waits for the turn to show and, in a new chat, for its real address.
func (s *sender) confirm(ctx context.Context) error {
	saved := s.place.conversation() != ""
	shown, err := s.Until(ctx, s.options.SendTimeout, func() bool {
		return s.Turn != nil || s.Unseen || s.Dialog != "" || refusal(s.Notices) != nil || s.blocked() != nil || saved && !s.here() || s.URL == "about:blank"
	})
	if err == nil {
		err = s.Reveal(ctx, s.reactionTime())
	}
	if err == nil && shown && s.Turn == nil && s.HasHistory && s.Dialog == "" && !saved {
		_, err = s.Until(ctx, s.options.SendTimeout, func() bool { return s.Turn != nil })
	}
	if err == nil && s.Turn == nil && s.Dialog != "" {
		// The request's status may say what a dialog in another language means.
		_, err = s.Until(ctx, s.clickTimeout(), func() bool { return refusal(s.Notices) != nil })
	}
	switch {
	case err != nil:
		return err
	case s.Turn != nil && !saved:
		return s.bind(ctx)
	case s.Turn != nil:
		return nil
	case refusal(s.Notices) != nil:
		return refusal(s.Notices)
	case s.Dialog != "":
		return s.dialogOpen()
	case saved:
		return nil
	case s.blocked() != nil:
		return s.blocked()
	case s.here() && !s.HasHistory && !s.Generating && s.typed():
		return notSent("the page ignored the Send button, and the prompt is still in its editor")
	}
	return sendUnconfirmed("the prompt left the editor but did not appear in the new chat")
}

// bind makes the visit's place the conversation that shows the turn.
func (s *sender) bind(ctx context.Context) error {
	var shown place
	saved := func() bool {
		var sameSite bool
		shown, sameSite = s.place.sameSite(s.URL)
		return sameSite && shown.conversation() != "" && s.Turn != nil
	}
	declined := func() bool { return s.Turn != nil && !s.Generating && s.replyError() != nil }
	for {
		met, err := s.Until(ctx, s.options.LoadTimeout+s.options.SendTimeout, func() bool { return saved() || declined() })
		if err != nil {
			return err
		}
		if !met && s.Turn != nil && s.Generating && time.Since(s.Changed) < s.options.IdleTimeout {
			continue
		}
		if !met {
			return sendUnconfirmed("the new chat was given no lasting address")
		}
		if !saved() {
			// The address may yet come, and with it the next turn keeps its context.
			if late, err := s.Until(ctx, s.options.Settle, saved); err != nil || !late {
				return cmp.Or(err, s.replyError(), errMoved)
			}
		}
		// When the page moves to another chat, its address changes before its turns.
		address := s.URL
		steady, err := s.Holds(ctx, s.reactionTime(), func() bool { return s.URL == address && s.Turn != nil })
		if steady {
			s.place = shown
		}
		if steady || err != nil {
			return err
		}
	}
}

// pace waits for this send's slot.
func (b *Browser) pace(ctx context.Context, site place) error {
	gap := b.options.Pace
	if gap == 0 && !site.loopback() {
		gap = 5 * time.Second
	}
	b.mu.Lock()
	wait := max(time.Until(b.nextSend), 0)
	b.nextSend = time.Now().Add(wait + max(gap, 0))
	b.mu.Unlock()
	return page.Sleep(ctx, wait)
}
