package view

import (
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

const frameTime = 200 * time.Millisecond

// A Progress prints a line for each event. On a terminal it keeps a board below
// them, of what is going on now.
type Progress struct {
	out  *terminal.Stream
	done chan struct{}

	mu    sync.Mutex
	board board
	begun bool
	// opening is printed after the first event.
	opening string
	// drawn is how many lines of the board are on the screen.
	drawn int
	// questions counts those that have the screen, which hides the board.
	questions int
}

// NewProgress begins a display. before is nil for a new run, and opening is printed
// after the first event.
func NewProgress(out *terminal.Stream, spool *runner.Process, before *cueline.State, opening string) *Progress {
	p := &Progress{out: out, opening: opening, done: make(chan struct{}), board: board{out: out, spool: spool, doing: "getting ready", since: time.Now()}}
	if before != nil {
		p.board.restore(before)
	}
	if out.Animated {
		go func() {
			for frames := time.Tick(frameTime); ; {
				select {
				case <-frames:
					p.Print("")
				case <-p.done:
					return
				}
			}
		}()
	}
	return p
}

// Show prints an event, with any warning that it brings.
func (p *Progress) Show(e cueline.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var text string
	if !p.begun {
		p.begun, text = true, p.out.Paint(terminal.Bold, e.RunID)+"\n"
	}
	p.board.apply(e)
	// The board shows a job that waits, and the summary says how the run stopped.
	if e.Type != controller.EventJobRegistered && e.Status == cueline.Running {
		text += EventLine(p.out, e) + "\n"
	}
	text, p.opening = text+p.opening+Notices(p.out, nil, e.Warnings), ""
	p.redraw(text)
}

// Warn prints a warning.
func (p *Progress) Warn(text string) { p.Print(Notices(p.out, nil, []string{text})) }

// Doing says on the board what happens before the run's first event.
func (p *Progress) Doing(what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.board.doing = display.Line(what)
}

// Print puts text above the board.
func (p *Progress) Print(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.redraw(text)
}

// Yield hides the board until the returned function is called.
func (p *Progress) Yield() (resume func()) {
	change := func(by int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.questions += by
		p.redraw("")
	}
	change(1)
	return func() { change(-1) }
}

// Close removes the board.
func (p *Progress) Close() {
	p.Yield()
	close(p.done)
}

func (p *Progress) redraw(text string) {
	if p.drawn > 0 {
		text = "\r" + ansi.CursorUp(p.drawn) + ansi.EraseScreenBelow + text
	}
	p.drawn = 0
	if p.out.Animated && p.questions == 0 {
		width, height := p.out.Size()
		for _, line := range p.board.lines(time.Now(), height-2) {
			text += ansi.Truncate(line, width-1, "…") + "\n"
			p.drawn++
		}
	}
	if p.out.IsTerminal && p.questions > 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n") // it may be in raw mode
	}
	if text != "" {
		p.out.Print(text)
	}
}
