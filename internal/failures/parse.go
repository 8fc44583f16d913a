// Package failures reads what a test runner, compiler or linter printed: it
// cuts long output down to its failures, finds the source lines that they point
// at, and sums up output that passed.
//
// It knows go test, pytest, unittest, TAP, node --test, jest, vitest, mocha and
// cargo, diagnostics of the form "path:line:column: message", and stack traces.
package failures

import (
	"slices"
	"strings"
)

const (
	maxDetailLines  = 400 // of one failure
	maxLinesBefore  = 4
	maxRunningBytes = 4 << 20 // of the output of Go tests that have not ended
	maxRemembered   = 10_000  // running tests, and titles that may be printed again
	lineOverhead    = 64      // the bytes that a line takes beside its text
)

// A failure is one failed test, diagnostic or crash.
type failure struct {
	heading
	title  line
	file   line   // the line that names the file, for a title that does not
	before []line // what was printed just before the title
	detail []line
	// printed is the number of the line from which on the detail is what the
	// test printed, and not the runner's report. It is 0 if there is none.
	printed int
	bytes   int // in detail
}

// add keeps the two ends of very long detail, and the causes between them.
func (f *failure) add(l line) {
	if len(f.detail) == maxDetailLines {
		const part = maxDetailLines / 4
		last := slices.Clone(f.detail[3*part:])
		causes := slices.DeleteFunc(f.detail[part:3*part], func(l line) bool { return !statesCause(l) && !pointsAtProject(l) })
		f.detail = append(f.detail[:part+min(len(causes), part)], last...)
		f.bytes = 0
		for _, kept := range f.detail {
			f.bytes += len(kept.text) + lineOverhead
		}
	}
	f.detail = append(f.detail, l)
	f.bytes += len(l.text) + lineOverhead
}

// A parser finds the failures in output that it is given line by line.
type parser struct {
	found func(*failure)

	open   *failure
	recent []line // the last lines that belong to no failure
	file   line   // the last line that was only a path
	// With -v, go test prints a test's output before it says that the test failed.
	running      map[string]*failure
	runningBytes int
	current      *failure
	explained    map[string]bool // the titles that have been printed with detail
	passIndent   int             // of the last line, if that is or belongs to a passing TAP test; else -1
}

func newParser(found func(*failure)) *parser {
	return &parser{found: found, running: map[string]*failure{}, explained: map[string]bool{}, passIndent: -1}
}

// read takes the next line, and reports whether it is about a test that passed.
func (p *parser) read(l line) (passed bool) {
	if p.passIndent >= 0 && l.indent > p.passIndent && !startsWith(l.plain, "not ok ") {
		return true
	}
	p.passIndent = -1
	h, isTest := testHeading(l)
	if p.open != nil && p.continues(l, h, isTest) {
		if startsWith(l.plain, "---") && holds(l.plain, " Captured ") && p.open.printed == 0 {
			p.open.printed = l.number
		}
		p.open.add(l)
		return false
	}
	if !startsWith(l.plain, "--- PASS: ", "--- SKIP: ") { // these stand among a failed Go test's subtests
		p.close()
	}
	switch {
	case isTest:
		p.start(l, h)
	case startsWith(l.plain, "=== RUN ", "=== CONT ", "=== NAME ", "=== PAUSE "):
		p.switchGoTest(l)
		return true
	case passes(l):
		p.endGoTest(l)
		if p.recent = nil; startsWith(l.plain, "ok ") && !holds(l.plain, "\t") {
			p.passIndent = l.indent
		}
		return true
	case p.current != nil:
		p.runningBytes -= p.current.bytes
		if p.runningBytes < maxRunningBytes {
			p.current.add(l)
		}
		p.runningBytes += p.current.bytes
	default:
		p.readLoose(l)
	}
	return false
}

func (p *parser) readLoose(l line) {
	if h, ok := otherHeading(l); ok && !failsInProgress(l) && !countsFailures(l) {
		p.start(l, h)
		return
	}
	if l.plain == "" {
		return
	}
	if l.indent == 0 && holds(l.plain, ".") {
		p.file = l
	}
	if len(p.recent) == maxLinesBefore {
		p.recent = slices.Delete(p.recent, 0, 1)
	}
	p.recent = append(p.recent, l)
}

// continues reports whether l is detail of the open failure.
func (p *parser) continues(l line, h heading, isTest bool) bool {
	f := p.open
	if f.extent == untilPytestRule { // what a test prints may look like anything
		return h.extent != untilPytestRule && !startsWith(l.plain, "=====")
	}
	if isTest || startsWith(l.plain, "--- PASS: ", "--- SKIP: ", "=== RUN ") {
		return false
	}
	deeper := l.indent > f.title.indent || l.plain == ""
	switch f.extent {
	case whileOffMargin:
		return l.indent > 0
	case whileTAP:
		return deeper || startsWith(l.plain, "#") && !endsTest(l)
	case throughMessage:
		return len(f.detail) == 0 || f.detail[len(f.detail)-1].indent > f.title.indent || f.detail[len(f.detail)-1].plain == ""
	case untilBlank:
		return l.plain != "" && !startsWith(l.plain, "error[", "error: ", "warning: ")
	case untilNextTest:
		return !endsTest(l)
	}
	return deeper && !passes(l)
}

func (p *parser) start(l line, h heading) {
	p.open = &failure{heading: h, title: l, before: p.recent}
	p.recent = nil
	if _, _, ok := lintMessage(l.plain); ok {
		p.open.file = p.file
	}
	if output := p.endGoTest(l); output != nil {
		p.open.detail = output.detail
	}
	if startsWith(l.plain, "panic: ", "fatal error: ", "FAIL\t") && p.current != nil {
		// The test that was running crashed, hung or exited.
		p.open.before = slices.Clone(p.current.detail[max(0, len(p.current.detail)-5*maxLinesBefore):])
		p.current = nil
	}
}

// close ends the open failure. Call it after the last line too.
func (p *parser) close() {
	f := p.open
	if p.open = nil; f == nil {
		return
	}
	if f.reprinted {
		if p.explained[f.title.plain] {
			f.severity = logged
		} else if len(f.detail) > 1 && len(p.explained) < maxRemembered && len(f.title.text) < 500 {
			p.explained[f.title.plain] = true
		}
	}
	p.found(f)
}

// switchGoTest reads "=== RUN   TestAdd".
func (p *parser) switchGoTest(l line) {
	name := l.plain[strings.LastIndexByte(l.plain, ' ')+1:]
	p.current = p.running[name]
	if p.current == nil && len(p.running) < maxRemembered && len(l.text) < 500 {
		p.current = &failure{}
		p.running[name] = p.current
	}
}

// endGoTest reads "--- FAIL: TestAdd (0.00s)", and returns that test's output.
func (p *parser) endGoTest(l line) *failure {
	if !startsWith(l.plain, "--- ") {
		return nil
	}
	_, rest, _ := strings.Cut(l.plain, ": ")
	name, _, _ := strings.Cut(rest, " ")
	output := p.running[name]
	if output != nil {
		delete(p.running, name)
		p.runningBytes -= output.bytes
	}
	p.current = nil
	return output
}
