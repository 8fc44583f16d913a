package chatgpttest

// A Fault is a misbehaviour of the site, taken from public reports. Those that
// involve a delay last for [Options.Lag].
type Fault string

// Faults of the page. They show from its next load.
const (
	SlowHydration   Fault = "slow-hydration"   // editor, picker and history appear one after another
	HistoryMissing  Fault = "history-missing"  // a conversation's messages never appear
	HiddenEditor    Fault = "hidden-editor"    // a hidden editor comes before the live one
	RestoredDraft   Fault = "restored-draft"   // the editor holds someone's unsent text
	RestoredFile    Fault = "restored-file"    // the composer holds someone's attachment
	RestoredUploads Fault = "restored-uploads" // the composer's attachments survive a reload
	UnmountedTurns  Fault = "unmounted-turns"  // turns out of view are emptied, and old ones removed
	OlderRoundLast  Fault = "older-round-last" // the first round is drawn below the latest
	StrayStop       Fault = "stray-stop"       // a hidden Stop and a voice Stop are always there
	ModelLimit      Fault = "model-limit"      // a notice announces another model, and Pro is disabled
	PickerDrifts    Fault = "picker-drifts"    // the picker falls to Medium on the first input and after each send
	SliderPicker    Fault = "slider-picker"    // the picker opens a slider in place of rows, as it always does in layout C
	SignInWall      Fault = "sign-in-wall"     // every page redirects to a sign-in page
	Guest           Fault = "guest"            // the page has an editor, and a Log in button
	Challenge       Fault = "challenge"        // every page is a bot challenge
	ChallengeFrame  Fault = "challenge-frame"  // a challenge is laid over the page
	ChallengeScript Fault = "challenge-script" // a healthy page loads the challenge platform's script
	AlarmingTitles  Fault = "alarming-titles"  // chats are titled like error notices
	Translated      Fault = "translated"       // labels and notices are in Japanese
	FrameBound      Fault = "frame-bound"      // the page draws only in animation frames, which a hidden tab lacks
	UnknownLayout   Fault = "unknown-layout"   // editor and Send have markup of no known layout
	NoSendButton    Fault = "no-send-button"   // only Send has unknown markup
)

// Faults of typing and sending.
const (
	PaddedInput    Fault = "padded-input"    // runs of spaces read back as U+00A0, with an empty line after
	TruncatedInput Fault = "truncated-input" // the editor keeps only the first 40 characters
	RewrittenInput Fault = "rewritten-input" // the editor drops double underscores
	PasteOnly      Fault = "paste-only"      // the editor undoes any input but a paste
	AttachedInput  Fault = "attached-input"  // long input becomes an attachment, however it is entered
	RevertedInput  Fault = "reverted-input"  // as AttachedInput, once, and then it returns to the editor
	IgnoredClick   Fault = "ignored-click"   // Send does nothing, and the draft stays
	DroppedPrompt  Fault = "dropped-prompt"  // Send clears the editor, and the prompt is lost
	LateTurn       Fault = "late-turn"       // Send clears the editor, and the turn appears later
	ProvisionalURL Fault = "provisional-url" // a new chat has a provisional address at first
	Wanders        Fault = "wanders"         // once per tab, the page moves to another chat after a send
	RateLimit      Fault = "rate-limit"      // Send opens the "Too many requests" dialog
	RefusedRequest Fault = "refused-request" // as RateLimit, after a request that gets the status 429
	UploadRefused  Fault = "upload-refused"  // a file stays in the composer, marked as failed
	PromptTooLong  Fault = "prompt-too-long" // the prompt is refused for its length
	Full           Fault = "full"            // a conversation that already has a turn becomes full, for good
)

// Faults of a reply. They apply to each prompt that arrives while they are set.
const (
	EarlyCopy          Fault = "early-copy"           // the reply pauses half-way with Copy showing
	SilentPause        Fault = "silent-pause"         // the reply pauses half-way with neither Stop nor Copy
	ProThinking        Fault = "pro-thinking"         // thinking shows "Pro thinking" and "Answer now"
	SplitReply         Fault = "split-reply"          // the reply is several messages, and Copy gives only the last
	ComponentReply     Fault = "component-reply"      // the reply is drawn by the component renderer, with no .markdown
	TurnStates         Fault = "turn-states"          // a turn of layout C has an attribute for its state
	DraftWhileThinking Fault = "draft-while-thinking" // someone types a draft, which in layout C turns Stop into Send
	BrokenCopy         Fault = "broken-copy"          // Copy does nothing
	RenderedCopy       Fault = "rendered-copy"        // Copy gives the text as drawn, not its markdown
	Citations          Fault = "citations"            // the reply has a citation, and an editable writing block
	ClippedCode        Fault = "clipped-code"         // a code block draws only its first and last lines
	ThinkingFailed     Fault = "thinking-failed"      // "Thinking failed", with no message and no Retry
	StoppedThinking    Fault = "stopped-thinking"     // "Stopped thinking", likewise
	DeliveryTimeout    Fault = "delivery-timeout"     // "Message delivery timed out", with Retry
	WentWrong          Fault = "went-wrong"           // half a reply, then "Something went wrong"
	Interrupted        Fault = "interrupted"          // "Connection interrupted" and a stuck Stop, until a reload
	DeadStream         Fault = "dead-stream"          // a stuck Stop and no notice until a reload, as after a night's sleep
	NoReply            Fault = "no-reply"             // the prompt shows, and nothing follows it
	NoModelSlug        Fault = "no-model-slug"        // the reply does not name its model
	WrongModel         Fault = "wrong-model"          // the reply names a smaller model than the one selected
	TwoReplies         Fault = "two-replies"          // the person is asked which of two replies they prefer
	ContinueRequired   Fault = "continue-required"    // half a reply, then "Continue generating"
)
