package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

// A person sits at the terminal of a driver, and answers its questions.
type person struct {
	*app
	screen    *view.Progress
	interrupt context.CancelCauseFunc
	// pending is an approval that is yet to be asked for.
	pending *controller.Approval
	// endQuestion takes the open question back, and waits for that.
	endQuestion func()
}

// onEvent asks for an approval, until it is decided here or anywhere else.
func (p *person) onEvent(ctx context.Context, e cueline.Event) {
	switch {
	case e.Approval != nil:
		p.pending = e.Approval
	case e.Type == controller.EventApprovalDecided || e.Status != cueline.Running:
		p.pending = nil
		p.withdraw()
	}
	if p.pending == nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	p.endQuestion = func() { cancel(); <-done }
	go func(approval *controller.Approval) {
		defer close(done)
		decision, err := p.decide(ctx, approval)
		if err == nil {
			_, err = p.runs().Send(context.WithoutCancel(ctx), e.RunID, decision)
		}
		if err != nil && ctx.Err() == nil && coded(err).Code != controller.CodeSignalRefused {
			p.interrupt(fmt.Errorf("the question got no answer: %w", err))
		}
	}(p.pending)
	p.pending = nil
}

func (p *person) withdraw() {
	if p.endQuestion != nil {
		p.endQuestion()
	}
}

func (p *person) decide(ctx context.Context, approval *controller.Approval) (cueline.Decision, error) {
	defer p.screen.Yield()()
	decision := cueline.Decision{CommandHash: approval.CommandHash}
	question := "\n" + view.HeldJobs(p.err, approval) + "\n"
	for {
		p.in.Listen()
		p.screen.Print(question + p.err.Paint(terminal.Bold, "Run these jobs?") + ` Type "yes", or "no" and a reason: `)
		line, err := p.in.Line(ctx)
		if err != nil {
			p.screen.Print("\n")
			return decision, err
		}
		word, reason, _ := strings.Cut(line, " ")
		switch strings.ToLower(strings.TrimRight(word, ",.:;")) {
		case "y", "yes":
			if decision.Approve = reason == ""; decision.Approve {
				return decision, nil
			}
		case "n", "no":
			decision.Reason = strings.TrimSpace(reason)
			return decision, nil
		}
		question = ""
	}
}

// relay shows a prompt, and waits for its reply to be pasted.
func (p *person) relay(ctx context.Context, turn cueline.Turn) (string, error) {
	defer p.screen.Yield()()
	rule := p.err.Paint(terminal.Faint, strings.Repeat("─", 60))
	question := fmt.Sprintf("\n%s\n%s\n%s\n", rule, strings.TrimSpace(display.Plain(turn.Prompt)), rule)
	if p.err.Animated {
		question = ansi.SetModeBracketedPaste + ansi.SetSystemClipboard(turn.Prompt) + question
		defer p.screen.Print(ansi.ResetModeBracketedPaste)
	}
	question += "Give the prompt above to the chat. It is on your clipboard, if the terminal allows that.\n"
	for {
		reply, err := p.in.Paste(ctx, func() {
			p.screen.Print(question + p.err.Paint(terminal.Bold, "Paste the reply here.") + " Ctrl-C pauses the run.\n")
		})
		if err != nil {
			p.interruptUnlessDone(ctx, err)
			return "", err
		}
		if _, err = p.sendReply(ctx, turn.RunID, turn.ID, reply); err == nil {
			<-ctx.Done() // the driver has the reply, and ends this call
			return "", ctx.Err()
		}
		question = p.err.Paint(terminal.Yellow, display.Line(coded(err).Message)) + "\n"
	}
}

// interruptUnlessDone pauses the run for a Ctrl-C that the terminal did not
// turn into a signal.
func (p *person) interruptUnlessDone(ctx context.Context, cause error) {
	if ctx.Err() == nil {
		p.interrupt(cause)
		<-ctx.Done()
	}
}

// confirm asks a question whose safe answer is no.
func (a *app) confirm(ctx context.Context, question string) bool {
	a.in.Listen()
	a.err.Print(question + " [y/N] ")
	line, _ := a.in.Line(ctx)
	return strings.EqualFold(line, "y") || strings.EqualFold(line, "yes")
}
