package chatgpt_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
)

// A faultCase is one misbehaviour of the page, and how a turn must end under it.
type faultCase struct {
	name    string
	faults  []site.Fault
	layouts string // default "BC", since A differs from B only in its turns, code and picker
	// after is how many healthy rounds come first; reload opens the page anew after them.
	after  int
	reload bool
	adjust func(*chatgpt.Options)
	long   bool // whether the prompt is one that can become an attachment
	slow   bool // whether the model thinks until the page has twice stood still for the idle window
	reply  func(turnID string) string

	// The turn ends in this error, or else in its exact reply.
	kind error
	code controller.Code
	// unsent says that the prompt never arrives, and untouched that Send is not even pressed.
	unsent, untouched bool
	// recovers says that the same turn succeeds once the fault is gone.
	recovers bool
	// partial says that the reply is only half of what the model wrote.
	partial bool
	check   func(*rig, controller.Reply)
}

func with(faults ...site.Fault) []site.Fault { return faults }

func model(name string) func(*chatgpt.Options) { return func(o *chatgpt.Options) { o.Model = name } }
func longSettle(o *chatgpt.Options)            { o.Settle = time.Second }
func briefLoad(o *chatgpt.Options)             { o.LoadTimeout = 300 * time.Millisecond }
func briefSend(o *chatgpt.Options)             { o.SendTimeout = time.Second }
func briefIdle(o *chatgpt.Options)             { o.IdleTimeout = 500 * time.Millisecond }

func models(requested, confirmed string) func(*rig, controller.Reply) {
	return func(r *rig, reply controller.Reply) {
		r.Equal(reply.ModelRequested, requested)
		if !strings.HasSuffix(r.t.Name(), "/C") {
			r.Equal(reply.ModelConfirmed, confirmed)
		} else {
			r.Equal(reply.ModelConfirmed, "") // layout C never says
		}
	}
}

var (
	person   = controller.ErrNeedsPerson
	failed   = controller.ErrReplyFailed
	notThere = controller.ErrNotThere
	tryLater = controller.ErrTryLater
)

var faultCases = []faultCase{
	{name: "01 hydrates slowly", layouts: "ABC", faults: with(site.SlowHydration), after: 1, reload: true, adjust: model("Pro"), check: models("5.6 Pro", "gpt-5-6-pro")},
	{name: "02 hidden editor", faults: with(site.HiddenEditor)},
	{name: "03 restored draft", faults: with(site.RestoredDraft), kind: person, code: chatgpt.CodeForeignDraft, untouched: true, recovers: true},
	{name: "03 restored attachment", faults: with(site.RestoredFile), kind: person, code: chatgpt.CodeForeignDraft, untouched: true},
	{name: "04 padded input", faults: with(site.PaddedInput)},
	{name: "05 truncated input", faults: with(site.TruncatedInput), kind: person, code: chatgpt.CodePromptAltered, untouched: true, recovers: true},
	{name: "05 rewritten input", faults: with(site.RewrittenInput), kind: person, code: chatgpt.CodePromptAltered, untouched: true},
	{name: "06 attachment", faults: with(site.AttachedInput), long: true},
	{name: "06 attachment, translated", faults: with(site.AttachedInput, site.Translated), layouts: "BC", long: true},
	{name: "06 attachment reverts", faults: with(site.RevertedInput), long: true},
	{name: "07 ignored click in a new chat", faults: with(site.IgnoredClick), adjust: briefSend, kind: notThere, code: chatgpt.CodeNotSent, unsent: true},
	{name: "07 ignored click", faults: with(site.IgnoredClick), after: 1, reload: true, adjust: briefSend, kind: notThere, code: chatgpt.CodeNotSent, unsent: true, recovers: true},
	{name: "08 late turn", faults: with(site.LateTurn)},
	{name: "08 dropped prompt in a new chat", faults: with(site.DroppedPrompt), adjust: briefSend, kind: tryLater, code: chatgpt.CodeSendUnconfirmed, unsent: true},
	{name: "08 dropped prompt", faults: with(site.DroppedPrompt), after: 1, reload: true, adjust: briefSend, kind: notThere, code: chatgpt.CodeNotSent, unsent: true},
	{name: "09 provisional address", faults: with(site.ProvisionalURL), check: func(r *rig, _ controller.Reply) {
		r.Equal(len(strings.TrimPrefix(r.address, r.site.URL+"/c/")), 36) // a bare UUID
	}},
	{name: "10 moves to another chat", faults: with(site.Wanders), after: 1, reload: true},
	{name: "11 unmounted turns", layouts: "ABC", faults: with(site.UnmountedTurns), after: 2, reload: true},
	{name: "12 older round last", faults: with(site.OlderRoundLast), after: 1, reload: true},
	{name: "13 early Copy", faults: with(site.EarlyCopy)},
	{name: "13 early Copy, translated", faults: with(site.EarlyCopy, site.Translated), layouts: "C"},
	{name: "13 early Copy, Stop hidden by a draft", faults: with(site.EarlyCopy, site.DraftWhileThinking), layouts: "C"},
	{name: "13 early Copy, only the turn's state", faults: with(site.EarlyCopy, site.DraftWhileThinking, site.TurnStates), layouts: "C"},
	{name: "13 silent pause", faults: with(site.SilentPause)},
	{name: "14 Answer now", faults: with(site.ProThinking), adjust: briefIdle, slow: true},
	{name: "14 long thinking, translated, Stop hidden", faults: with(site.Translated, site.DraftWhileThinking), layouts: "C", adjust: briefIdle, slow: true},
	{name: "15 stray Stop", faults: with(site.StrayStop)},
	{name: "16 split reply", faults: with(site.SplitReply), check: func(r *rig, reply controller.Reply) {
		r.True(strings.HasPrefix(reply.Text, "Let me look.") && strings.HasSuffix(reply.Text, "That is all."))
	}},
	{name: "17 no fence", reply: command},
	{name: "17 no fence or Copy", faults: with(site.BrokenCopy), reply: command, kind: failed, code: chatgpt.CodeReplyUnreadable},
	{name: "17 no fence, and Copy as drawn", faults: with(site.RenderedCopy), reply: command, kind: failed, code: chatgpt.CodeReplyUnreadable},
	{name: "18 citations", faults: with(site.Citations), check: func(r *rig, reply controller.Reply) { r.Equal(reply.Text, fenced("turn_0000000000000001")) }},
	{name: "18 code header, no Copy", layouts: "ABC", faults: with(site.Citations, site.BrokenCopy), check: func(r *rig, reply controller.Reply) {
		r.Equal(reply.Text, "Here it is.\n\n```\n"+command("turn_0000000000000001")+"\n```")
	}},
	{name: "18 components", faults: with(site.ComponentReply), layouts: "BC"},
	{name: "18 components, no Copy", faults: with(site.ComponentReply, site.BrokenCopy), layouts: "BC"},
	{name: "18 clipped code", faults: with(site.ClippedCode), layouts: "BC"},
	{name: "18 clipped code, no Copy", faults: with(site.ClippedCode, site.BrokenCopy), layouts: "BC", kind: failed, code: chatgpt.CodeReplyUnreadable},
	{name: "19 no closing tag", reply: func(id string) string { return strings.Replace(fenced(id), "</CueLineControl>\n", "", 1) }},
	{name: "20 thinking failed", faults: with(site.ThinkingFailed), kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "20 stopped thinking", faults: with(site.StoppedThinking), kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "20 thinking failed, still marked in progress", faults: with(site.ThinkingFailed, site.TurnStates), layouts: "C", kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "21 delivery timed out", faults: with(site.DeliveryTimeout), kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "22 something went wrong", layouts: "ABC", faults: with(site.WentWrong), kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "23 connection interrupted", faults: with(site.Interrupted)},
	{name: "24 too many requests", faults: with(site.RateLimit), kind: tryLater, code: chatgpt.CodeRateLimited, unsent: true, recovers: true},
	{name: "25 model limit", faults: with(site.ModelLimit), kind: person, code: chatgpt.CodeModelUnavailable, untouched: true},
	{name: "25 model limit, Pro named", faults: with(site.ModelLimit), adjust: model("Pro"), kind: person, code: chatgpt.CodeModelUnavailable, untouched: true, recovers: true},
	{name: "25 model limit, another named", faults: with(site.ModelLimit), adjust: model("Extra High"), check: models("Extra High", "gpt-5-6-thinking")},
	{name: "26 picker drifts", layouts: "ABC", faults: with(site.PickerDrifts), adjust: model("pro"), check: func(r *rig, reply controller.Reply) {
		models("5.6 Pro", "gpt-5-6-pro")(r, reply)
		turn := r.next()
		reply, err := r.ask(&turn)
		r.NoErr(err)
		models("5.6 Pro", "gpt-5-6-pro")(r, reply)
	}},
	{name: "26 slider", layouts: "ABC", faults: with(site.SliderPicker), adjust: model("Instant"), check: models("Instant", "gpt-5-6")},
	{name: "27 no slug", faults: with(site.NoModelSlug), adjust: model("Pro"), check: models("5.6 Pro", "")},
	{name: "27 wrong slug", faults: with(site.WrongModel), layouts: "AB", adjust: model("Pro"), kind: person, code: chatgpt.CodeModelMismatch},
	{name: "28 full", faults: with(site.Full), after: 1, kind: controller.ErrConversationFull, code: chatgpt.CodeConversationFull},
	{name: "29 too long", faults: with(site.PromptTooLong), kind: controller.ErrPromptTooLong, code: chatgpt.CodePromptTooLong},
	{name: "29 too long, translated", faults: with(site.PromptTooLong, site.Translated), layouts: "C", adjust: longSettle, kind: controller.ErrPromptTooLong, code: chatgpt.CodePromptTooLong},
	{name: "30 two replies", faults: with(site.TwoReplies), kind: person, code: chatgpt.CodeChoiceRequired},
	{name: "31 continue generating", faults: with(site.ContinueRequired), kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "32 sign-in wall", faults: with(site.SignInWall), layouts: "B", kind: person, code: chatgpt.CodeSignInRequired, untouched: true, recovers: true},
	{name: "32 guest", faults: with(site.Guest), kind: person, code: chatgpt.CodeSignInRequired, untouched: true},
	{name: "33 challenge", faults: with(site.Challenge), layouts: "B", kind: person, code: chatgpt.CodeChallenge, untouched: true, recovers: true},
	{name: "33 challenge frame", faults: with(site.ChallengeFrame), kind: person, code: chatgpt.CodeChallenge, untouched: true},
	{name: "34 challenge script", faults: with(site.ChallengeScript)},
	{name: "35 error words", faults: with(site.AlarmingTitles), reply: func(id string) string {
		return "Something went wrong.\n\nToo many requests\n\nThinking\n\n[Log in](/)\n\n" + fenced(id)
	}},
	{name: "36 translated", faults: with(site.Translated, site.SilentPause)},
	{name: "36 translated failure", faults: with(site.Translated, site.WentWrong), layouts: "AB", kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "36 translated failure with no mark", faults: with(site.Translated, site.WentWrong), layouts: "C", check: func(r *rig, reply controller.Reply) {
		r.True(!strings.Contains(reply.Text, "</CueLineControl>")) // the core gets the half that there is, and refuses it
	}, partial: true},
	{name: "36 translated Copy", faults: with(site.Translated), layouts: "C", reply: command},
	{name: "36 translated alert", faults: with(site.Translated, site.DeliveryTimeout), layouts: "C", kind: failed, code: chatgpt.CodeReplyFailed},
	{name: "36 translated limit", faults: with(site.Translated, site.RefusedRequest), layouts: "C", adjust: longSettle, kind: tryLater, code: chatgpt.CodeRateLimited, unsent: true, recovers: true},
	{name: "36 translated guest", faults: with(site.Translated, site.Guest), layouts: "C", kind: person, code: chatgpt.CodeSignInRequired, untouched: true},
	{name: "36 translated challenge", faults: with(site.Translated, site.Challenge), layouts: "B", kind: person, code: chatgpt.CodeChallenge, untouched: true},
	{name: "36 translated attachment", faults: with(site.Translated, site.RestoredFile), layouts: "BC", kind: person, code: chatgpt.CodeForeignDraft, untouched: true},
	{name: "36 translated notice with no mark", faults: with(site.Translated, site.ThinkingFailed), adjust: briefIdle, kind: person, code: chatgpt.CodeResponseTimeout},
	{name: "36 translated dialog", faults: with(site.Translated, site.RateLimit), kind: person, code: chatgpt.CodeDialogOpen, unsent: true},
	{name: "37 draws only in frames", faults: with(site.FrameBound)},
	{name: "37 stream dies", faults: with(site.DeadStream), adjust: briefIdle},
	{name: "38 unknown layout", faults: with(site.UnknownLayout), adjust: briefLoad, kind: person, code: chatgpt.CodeComposerMissing, untouched: true},
	{name: "38 unknown Send", faults: with(site.NoSendButton), adjust: briefLoad, kind: person, code: chatgpt.CodeSendButtonMissing, untouched: true},
	{name: "nothing follows the prompt", faults: with(site.NoReply), adjust: briefIdle, kind: person, code: chatgpt.CodeResponseTimeout},
}

func TestFaults(t *testing.T) {
	for _, c := range faultCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, cmp.Or(c.layouts, "BC"), c.run)
		})
	}
}

func (c faultCase) run(t *testing.T, layout site.Layout) {
	reply := c.reply
	if reply == nil {
		reply = fenced
	}
	respond, proceed := thinker()
	if !c.slow {
		respond = answering(reply)
	}
	var standstills int
	r := newRig(t, site.Options{Layout: layout, Respond: respond, Lag: 300 * time.Millisecond}, onLog("stands still", func() {
		if standstills++; standstills == 2 {
			proceed()
		}
	}))
	for range c.after {
		r.exchange()
	}
	r.site.SetFaults(c.faults...)
	if c.adjust != nil {
		c.adjust(&r.options)
	}
	if c.reload || c.adjust != nil {
		r.reopen()
	}
	turn := r.next()
	if c.long {
		turn.Prompt += strings.Repeat("\n"+awkward, 300)
	}

	got, err := r.ask(&turn)
	if c.kind != nil {
		r.fails(err, c.kind, c.code)
	} else {
		r.NoErr(err)
		_, block, _ := strings.Cut(strings.TrimSuffix(reply(turn.ID), "\n```"), "<CueLineControl>")
		r.True(c.partial || strings.Contains(got.Text, block)) // the command is as the model wrote it
	}

	prompts, clicks := r.site.Prompts()[c.after:], r.site.Clicks()
	if c.unsent || c.untouched {
		r.Equal(len(prompts), 0) // nothing arrived
	} else {
		r.Equal(len(prompts), 1)                                                                     // the prompt arrived once
		r.True(strings.HasPrefix(prompts[0], turn.ID) && strings.HasSuffix(prompts[0], turn.Prompt)) // and whole
		r.True(c.long || prompts[0] == turn.Prompt)                                                  // and alone
	}
	sends := c.after + 1
	if c.untouched {
		sends--
	}
	clicks = slices.DeleteFunc(clicks, func(name string) bool { return name == "Copy" || name == "Remove" && c.long })
	r.Equal(strings.Join(clicks, " "), strings.TrimSpace(strings.Repeat("Send ", sends))) // Send at most once, and nothing else

	if c.check != nil {
		c.check(r, got)
	}
	if c.recovers {
		r.site.SetFaults()
		got, err := r.resume(&turn)
		r.answers(turn, got, err)
		r.Equal(r.site.Prompts()[c.after:], []string{turn.Prompt})
	}
}
