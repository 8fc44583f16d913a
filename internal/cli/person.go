package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
)

// A person sits at the terminal of a driver, and answers its questions.
type person struct {
	*app
	screen    *view.Progress
	interrupt context.CancelCauseFunc
	// pending is an approval that is yet to be asked for.
	pending *controller.Approval
	// openTurn is the id of the turn that was open before this driver began, if any.
	openTurn string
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
	case e.Type == controller.EventTurnRevised:
		p.screen.Print("Press c to copy the prompt again, with your note, or p to print it.\n")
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

// answer puts the controller's question to the person, and reports whether it has been
// dealt with, here or anywhere else.
func (p *person) answer(ctx context.Context, run *cueline.State) bool {
	defer p.screen.Yield()()
	asking, stop := context.WithCancel(ctx)
	var elsewhere sync.WaitGroup
	defer elsewhere.Wait()
	defer stop()
	elsewhere.Go(func() {
		for e, err := range cueline.Follow(asking, run.RunID, run.Head.Sequence, p.options) {
			if err == nil && (e.Type == controller.EventNoteAdded || e.Status.Final()) {
				stop()
			}
		}
	})
	for text := view.Question(p.err, run.Question); ; {
		p.in.Listen()
		p.screen.Print(text + p.err.Paint(terminal.Bold, "Your answer") + " (Ctrl-C leaves the run paused): ")
		answer, err := p.in.Lines(asking)
		if err != nil {
			p.screen.Print("\n")
			return asking.Err() != nil && ctx.Err() == nil
		}
		if text = ""; answer == "" {
			continue
		}
		if _, err = p.runs().Send(ctx, run.RunID, cueline.Note{Text: answer}); err == nil {
			return true
		}
		text = view.Notices(p.err, nil, []string{coded(err).Message})
	}
}

// confirm asks a question whose safe answer is no.
func (a *app) confirm(ctx context.Context, question string) bool {
	line, _ := a.ask(ctx, question+" [y/N] ")
	return isYes(line)
}

func isYes(line string) bool { return strings.EqualFold(line, "y") || strings.EqualFold(line, "yes") }

// ask prints a question and returns the line that is typed.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	a.in.Listen()
	a.err.Print(question)
	line, err := a.in.Line(ctx)
	if err != nil {
		a.err.Print("\n")
		return "", failure(codeDeclined, "", "the question got no answer, so nothing was changed")
	}
	return line, nil
}
