package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

// commandEnd ends the command in a reply.
const commandEnd = "</CueLineControl>"

// A carriedTurn is a relay's turn, which the person carries to a chat and back.
type carriedTurn struct {
	*person
	turn cueline.Turn
	// hasClipboard says that the system's clipboard works. Otherwise the prompt is
	// printed, and the reply is pasted.
	hasClipboard bool
	// doubted is what the clipboard last held, if that did not look like a reply.
	doubted string
}

// relay hands the person a prompt, and waits until they have brought its reply.
func (p *person) relay(ctx context.Context, turn cueline.Turn) (string, error) {
	defer p.screen.Yield()()
	if p.err.Animated {
		p.screen.Print(ansi.SetModeBracketedPaste)
		defer p.screen.Print(ansi.ResetModeBracketedPaste)
	}
	c := &carriedTurn{person: p, turn: turn}
	for message := c.begin(ctx); ; {
		input, err := p.in.Paste(ctx, "\r\ncp", commandEnd, func() { p.screen.Print(message + c.instructions()) })
		if err != nil {
			if ctx.Err() == nil { // in raw mode, Ctrl-C is no signal
				p.interrupt(err)
				<-ctx.Done()
			}
			return "", err
		}
		var done bool
		if message, done = c.handle(ctx, input); done {
			<-ctx.Done() // the driver has the reply, and ends this call
			return "", ctx.Err()
		}
	}
}

// begin copies the prompt, unless the person has come back with its reply already.
func (c *carriedTurn) begin(ctx context.Context) (message string) {
	if c.turn.ID == c.openTurn {
		text, _ := terminal.Copied(ctx) // without a clipboard it is empty
		if strings.Contains(text, c.turn.RequestID) && strings.Contains(text, commandEnd) && !strings.Contains(text, "</CueLineObservation>") {
			c.hasClipboard = true
			return "\nYour clipboard seems to hold the reply already, so the prompt was not copied.\n"
		}
	}
	return c.copyPrompt(ctx)
}

func (c *carriedTurn) instructions() string {
	if c.hasClipboard {
		return c.err.Paint(terminal.Bold, "Copy the chat's reply, then press Enter.") + " c copies the prompt again, p prints it, Ctrl-C pauses the run.\n"
	}
	return c.err.Paint(terminal.Bold, "Paste the reply here.") + " Ctrl-C pauses the run.\n"
}

// handle acts on a key or a paste. It returns what to tell the person, unless the reply is in.
func (c *carriedTurn) handle(ctx context.Context, input terminal.Input) (message string, done bool) {
	warning := func(text string) (string, bool) { return view.Notices(c.err, nil, []string{text}), false }
	reply := input.Text
	switch {
	case input.Key == 'c':
		return c.copyPrompt(ctx), false
	case input.Key == 'p':
		return c.framed(c.latestPrompt(ctx)), false
	case input.Key != 0 && !c.hasClipboard:
		return warning("there is no clipboard to read here")
	case input.Key != 0:
		var err error
		if reply, err = terminal.Copied(ctx); err != nil {
			return warning("cannot read the clipboard, so paste the reply here: " + err.Error())
		}
		// The clipboard may hold anything, even a password, and a reply is recorded for good.
		if strings.TrimSpace(reply) != "" && !strings.Contains(reply, commandEnd) && reply != c.doubted {
			c.doubted = reply
			return warning("the clipboard holds no command for cueline; if that really is the chat's reply, press Enter again")
		}
	}
	if _, err := c.sendReply(ctx, c.turn.RunID, c.turn.ID, reply); err != nil {
		return warning(coded(err).Message)
	}
	return "", true
}

// latestPrompt returns the prompt with any note that was added since the turn began.
func (c *carriedTurn) latestPrompt(ctx context.Context) string {
	if run, err := cueline.LoadState(ctx, c.turn.RunID, c.options); err == nil && run.Turn != nil {
		return run.Turn.Prompt
	}
	return c.turn.Prompt
}

func (c *carriedTurn) copyPrompt(ctx context.Context) (message string) {
	prompt := c.latestPrompt(ctx)
	// Over ssh, this machine's clipboard is not the person's, unless their display is forwarded.
	remote := os.Getenv("SSH_CONNECTION") != "" && os.Getenv("DISPLAY") == ""
	if c.hasClipboard = !remote && terminal.Copy(ctx, prompt) == nil; c.hasClipboard {
		return fmt.Sprintf("\nThe prompt of round %d is on your clipboard (%s). Paste it into the chat.\n",
			c.turn.Round, display.Count(utf8.RuneCountInString(prompt), "character"))
	}
	if c.err.Animated {
		message = ansi.SetSystemClipboard(prompt)
	}
	return message + c.framed(prompt) + "Give the prompt above to the chat. It is on your clipboard, if the terminal allows that.\n"
}

func (c *carriedTurn) framed(prompt string) string {
	rule := c.err.Paint(terminal.Faint, strings.Repeat("─", 60))
	return fmt.Sprintf("\n%s\n%s\n%s\n", rule, strings.TrimSpace(display.Plain(prompt)), rule)
}
