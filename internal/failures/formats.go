package failures

import "strings"

// A severity says how surely a failure is why the command failed.
type severity int

const (
	reported severity = iota // by a test runner or a compiler
	crashed                  // a stack trace, which a passing test may also print
	logged                   // a warning, or an error in a log
)

// An extent says where the detail under a failure's heading ends.
type extent int

const (
	whileIndented  extent = iota // further than the heading
	whileOffMargin               // indented at all
	whileTAP                     // indented, or a comment
	throughMessage               // indented, and then one line more
	untilBlank
	untilNextTest
	untilPytestRule
)

// A heading is how a line that starts a failure is to be read.
type heading struct {
	severity severity
	extent   extent
	// listed marks a heading whose tool names the failure again in a compact list.
	listed bool
	// reprinted marks one whose tool may print the whole failure twice.
	reprinted bool
}

// testHeading recognises the line by which a test runner reports a failure.
func testHeading(l line) (heading, bool) {
	text := l.plain
	_, afterNumber, numbered := cutNumber(text)
	switch {
	case startsWith(text, "--- FAIL: "): // go test
		return heading{extent: whileOffMargin}, true
	case l.indent == 0 && startsWith(text, "FAIL\t", "FAILED ") || startsWith(text, "ERROR ") && holds(text, ".py::") || startsWith(text, "ERROR ") && endsWith(text, ".py"):
		return heading{}, !startsWith(text, "FAILED (") // a Go package, or pytest's list
	case startsWith(text, "___") && endsWith(text, "___") && holds(text, " "), startsWith(text, "_ ") && endsWith(text, " _") && !holds(text, "_ _ _"):
		return heading{extent: untilPytestRule, listed: true}, true
	case startsWith(text, "not ok ", "Bail out!"):
		return heading{extent: whileTAP}, !holds(text, "# TODO", "# SKIP")
	case startsWith(text, "● ", "✖ ", "✘ "): // jest, node --test, ava
		return heading{reprinted: true}, !startsWith(text, "● Console", "✖ failing tests")
	case startsWith(text, "FAIL: ", "FAIL ", "WARNING: DATA RACE"), // unittest, jest, vitest
		startsWith(text, "ERROR: ") && endsWith(text, ")") && holds(text, "test", "Test"), // unittest
		startsWith(text, "---- ") && endsWith(text, " stdout ----"),                       // cargo
		l.indent == 0 && startsWith(text, "panic: ", "fatal error: "),
		numbered && startsWith(afterNumber, ") "): // mocha, RSpec, PHPUnit
		return heading{extent: untilNextTest}, true
	}
	return heading{}, false
}

// otherHeading recognises a diagnostic, a crash or a logged error. Inside a
// test's failure such a line is detail instead.
func otherHeading(l line) (heading, bool) {
	text := l.plain
	if _, level, ok := lintMessage(text); ok {
		return heading{severity: severityOf(level)}, true
	}
	at, start, end := findLocation(text)
	switch message := text[end:]; {
	case startsWith(text, "Traceback (most recent call last)"):
		return heading{severity: crashed, extent: throughMessage}, true
	case startsWith(text, "error[", "error: ", "warning: ") && l.indent == 0: // rustc
		return heading{severity: severityOf(text), extent: untilBlank}, true
	case at.Line > 0 && (start == 0 || startsWith(text, "vet: ", "[ERROR] ", "e: ")) && l.indent == 0 && holds(message, " "):
		h := heading{severity: severityOf(strings.TrimLeft(message, "0123456789,:)]- "))}
		if _, _, column := cutNumber(message[1:]); !column && !holds(message, "error") {
			h.severity = logged
		}
		return h, true
	case startsWith(text, "Exception in thread", "Caused by: ", "make: ***", "Segmentation fault", "--> "), namesException(text), holds(text, " panicked at "):
		return heading{severity: crashed}, true
	case at.Line > 0, holds(text, "ERROR", "rror:", "FAIL", "FATAL", "fatal:", "npm error", "npm ERR!"):
		return heading{severity: logged}, true
	}
	return heading{}, false
}

func severityOf(message string) severity {
	if startsWith(message, "warning", "note") {
		return logged
	}
	return reported
}

// lintMessage reads "2:1  error  ...", which ESLint prints under a file's name.
func lintMessage(text string) (lineNumber int, level string, ok bool) {
	lineNumber, rest, ok := cutNumber(text)
	if !ok || !startsWith(rest, ":") {
		return 0, "", false
	}
	_, rest, ok = cutNumber(rest[1:])
	level = strings.TrimLeft(rest, " ")
	return lineNumber, level, ok && startsWith(level, "error ", "warning ")
}

// namesException recognises "TypeError: ..." and "java.io.IOException: ...".
func namesException(text string) bool {
	word, _, _ := strings.Cut(text, " ")
	return endsWith(word, "Error:", "Exception:", "Error", "Exception")
}

// passes recognises a line that reports a passing or skipped test.
func passes(l line) bool {
	return startsWith(l.plain, "--- PASS: ", "--- SKIP: ", "ok ", "ok\t", "PASS ", "?   \t", "✓ ", "✔ ", "√ ", "○ ", "# Subtest: ") ||
		l.plain == "PASS" || endsWith(l.plain, " ... ok", " ... ignored") || holds(l.plain, " PASSED ", " SKIPPED ")
}

// failsInProgress recognises the mark that a runner prints when a test fails,
// before the report that names the test again.
func failsInProgress(l line) bool {
	return startsWith(l.plain, "✕ ", "× ", "✗ ") || endsWith(l.plain, " ... FAILED", " ... FAIL", " ... ERROR") ||
		endsWith(l.plain, "%]") && holds(l.plain, " FAILED ", " ERROR ")
}

// countsFailures recognises a runner's closing count.
func countsFailures(l line) bool {
	_, rest, numbered := cutNumber(strings.TrimLeft(l.plain, "= "))
	return startsWith(l.plain, "test result: FAILED", "FAILED (", "# fail ", "ℹ fail ") ||
		(numbered && startsWith(rest, " ") || startsWith(l.plain, "Tests:", "Tests ", "Found ")) && holds(l.plain, " failed", " failing", " failure", " error", " issue")
}

// endsTest recognises what follows the last line of a test's failure.
func endsTest(l line) bool {
	return startsWith(l.plain, "=====", "⎯⎯⎯", "Test Suites:", "Ran ") || l.plain == "failures:" || l.plain == "FAIL" || passes(l) || countsFailures(l)
}

// statesCause recognises the lines of a failure that say what went wrong.
func statesCause(l line) bool {
	if startsWith(l.plain, "E ", "error:", "Error", "Expected", "Received", "expected", "actual", "assertion", "left:", "right:", "want", "got") || namesException(l.plain) {
		return true
	}
	at, start, end := findLocation(l.plain)
	return at.Line > 0 && start == 0 && at.Function == "" && startsWith(l.plain[end:], ": ") && !isLibrary(l.plain)
}

// pointsAtProject recognises a frame of the project's own code, and the marked
// line of a listing.
func pointsAtProject(l line) bool {
	at, _, _ := findLocation(l.plain)
	return at.Line > 0 && !isLibrary(l.plain) || startsWith(l.plain, "> ")
}

// isBoilerplate recognises the lines of a failure that rarely help.
func isBoilerplate(l line) bool {
	return isLibrary(l.plain) || startsWith(l.plain, "duration_ms:", "failureType:", "goroutine ", "testing.", "runtime.", "created by testing.", "note: run with")
}

// isLibrary reports whether text names a file of a dependency or a runtime.
func isLibrary(text string) bool {
	return holds(text, "node_modules", "site-packages", "dist-packages", "/lib/python", "(node:", "at node:", "/pkg/mod/", "/src/runtime/", "/src/testing/testing.go",
		"/usr/local/go/", "/usr/lib/", "_testmain.go", "/rustc/", "/.cargo/", "/gems/", "at java.", "at org.junit.", "at jdk.")
}
