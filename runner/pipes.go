package runner

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// pipes connects a worker's standard streams. Unlike those of os/exec, they end
// with the worker, whoever else holds them, and lose nothing that it wrote.
type pipes struct {
	theirs  []*os.File
	input   *os.File
	outputs []*os.File
	copiers []func()
	copying sync.WaitGroup
}

// connect gives cmd its streams. With a nil stderr the two share one pipe,
// which keeps their order. A writer that is an [io.PipeWriter] is closed at the end
// of its stream.
func connect(cmd *exec.Cmd, stdout, stderr io.Writer) (*pipes, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdin = r
	p := &pipes{theirs: []*os.File{r}, input: w}
	cmd.Stdout, err = p.output(stdout)
	cmd.Stderr = cmd.Stdout
	if err == nil && stderr != nil {
		cmd.Stderr, err = p.output(stderr)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pipes) output(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.theirs, p.outputs = append(p.theirs, w), append(p.outputs, r)
	p.copiers = append(p.copiers, func() {
		if _, err := io.Copy(to, r); errors.Is(err, os.ErrDeadlineExceeded) {
			drain(to, r)
		}
		if pipe, ok := to.(*io.PipeWriter); ok {
			pipe.Close()
		}
	})
	return w, nil
}

// feed makes text the worker's whole input. Call it before begin.
func (p *pipes) feed(text string) {
	p.copiers = append(p.copiers, func() {
		_, _ = p.input.WriteString(text) // a worker need not read it
		p.input.Close()
	})
}

// begin starts copying, once the worker has its ends.
func (p *pipes) begin() {
	closeAll(p.theirs)
	for _, copier := range p.copiers {
		p.copying.Go(copier)
	}
}

// finish takes what is left in the pipes, once the worker is dead.
func (p *pipes) finish() {
	p.input.Close()
	for _, r := range p.outputs {
		_ = r.SetReadDeadline(time.Now()) // Windows has none, but there no writer outlives the job
	}
	p.copying.Wait()
	closeAll(p.outputs)
}

// close releases pipes that never began.
func (p *pipes) close() {
	closeAll(p.theirs)
	closeAll(p.outputs)
	p.input.Close()
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
