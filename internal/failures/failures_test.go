package failures_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/failures"
)

// captured returns what a real tool printed for a small project in /home/dev/shop.
func captured(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	is.New(t).NoErr(err)
	return string(data)
}

var shopFiles = strings.Fields(`broken/broken.go cart/cart.go cart/cart_test.go old/cart/cart_test.go race/race_test.go tax/tax_test.go util/testing.go
	shop/cart.py tests/test_cart.py tests/unit.py shop/json/__init__.py decoder.py src/cart.js src/cart.ts src/lint.js test/node.js
	test/mocha.js test/jest.test.js test/vi.test.mjs src/lib.rs cart.c Bad.java src/shop/Cart.java src/other/Cart.java`)

var tools = []struct {
	name   string
	keep   []string // each failure's name and cause
	places string   // the first locations
}{
	{"go-test", []string{"undefined: missing", "FAIL: TestAdd/plus2", "want 4", "FAIL: TestFirst", "index out of range", "cart.go:6", "FAIL: TestRate", "rate is 19"},
		"broken/broken.go:4 broken/broken.go:5 cart/cart_test.go:18 cart/cart.go:6 tax/tax_test.go:12 cart/cart_test.go:26"},
	{"go-test-v", []string{"FAIL: TestAdd/plus1", "Add(2, 1) = 1", "FAIL: TestFirst", "cart.go:6", "rate is 19"}, "cart/cart_test.go:18 cart/cart.go:6 tax/tax_test.go:12"},
	{"go-test-json", []string{"FAIL: TestAdd/plus1", "FAIL: TestAdd/plus2"}, "cart/cart_test.go:18"},
	{"go-race", []string{"DATA RACE", "race_test.go:7", "test timed out", "TestHang"}, "race/race_test.go:7 race/race_test.go:12 race/race_test.go:8"},
	{"pytest", []string{"FAILED tests/test_cart.py::test_add", "E       assert -1 == 5", "JSONDecodeError: Expecting value", "fixture 'missing' not found", "2 failed"},
		"tests/test_cart.py:21 tests/test_cart.py:13 shop/cart.py:9 tests/test_cart.py:18"},
	{"pytest-colour", []string{"TestLoad::test_empty", "test_fixture", "2 failed"}, "tests/test_cart.py:21 tests/test_cart.py:13 shop/cart.py:9"},
	{"unittest", []string{"ERROR: test_load", "JSONDecodeError: Expecting", `cart.py", line 9`, "FAIL: test_add", "Lists differ"}, "shop/cart.py:9 tests/unit.py:7 tests/unit.py:10"},
	{"node-tap", []string{"not ok 26 - adds", "strictly deep-equal", "not ok 27", "Cannot read properties", "# fail 2"}, "test/node.js:6 src/cart.js:4"},
	{"node-spec", []string{"✖ adds", "sum: -1", "✖ takes the first", "cart.js:4", "fail 2"}, "test/node.js:6 src/cart.js:4"},
	{"jest", []string{"FAIL test/jest.test.js", "● cart › adds", "● cart › takes the first", "TypeError", "2 failed"}, "test/jest.test.js:6 src/cart.js:4"},
	{"vitest", []string{"FAIL  test/vi.test.mjs > cart > adds", "to deeply equal", "TypeError", "2 failed"}, "test/vi.test.mjs:6 src/cart.js:4"},
	{"mocha", []string{"adds:", "sum: -1", "takes the first:", "TypeError", "2 failing"}, "src/cart.js:4"},
	{"cargo-test", []string{"---- adds", "left: -1", "---- takes_first", "index out of bounds", "2 failed"}, "src/lib.rs:11 src/lib.rs:6"},
	{"cargo-build", []string{"E0308", "src/lib.rs:4", "E0425", "src/lib.rs:6"}, "src/lib.rs:4 src/lib.rs:6 src/lib.rs:1"},
	{"gcc", []string{"error: 'missing' undeclared", "return missing;"}, "cart.c:14 cart.c:1"},
	{"tsc", []string{"TS2322", "are incompatible"}, "src/cart.ts:2 src/cart.ts:4"},
	{"tsc-pretty", []string{"Type 'number' is not assignable"}, "src/cart.ts:2 src/cart.ts:4"},
	{"eslint", []string{"src/lint.js", "'b' is not defined"}, "src/lint.js:2 src/lint.js:1"},
	{"javac", []string{"incompatible types"}, "Bad.java:2"},
	{"java", []string{"empty cart", "Caused by", "Cart.java:3"}, "src/shop/Cart.java:5 src/shop/Cart.java:3"},
	{"node-crash", []string{"TypeError", "cart.js:4:19"}, "src/cart.js:4"},
}

func noise(lines int) string {
	var out strings.Builder
	for i := range lines {
		fmt.Fprintf(&out, "step %d of the build is done\n", i)
	}
	return out.String()
}

func TestCutKeepsFailuresFromTheMiddle(t *testing.T) {
	for _, tool := range tools {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			output := strings.ReplaceAll(noise(300)+captured(t, tool.name)+"\nFAIL\n"+noise(300), "\n", lineEnd)
			cut := failures.Cut(output, 1400)
			for _, want := range tool.keep {
				if !strings.Contains(cut, want) {
					t.Errorf("%s: lost %q:\n%s", tool.name, want, cut)
				}
			}
		}
	}
}

func places(output string) string {
	var names []string
	for _, at := range failures.Resolve(failures.Locations(output), "/home/dev/shop", shopFiles) {
		names = append(names, fmt.Sprintf("%s:%d", at.Path, at.Line))
	}
	return strings.Join(names, " ")
}

func TestLocations(t *testing.T) {
	for _, tool := range tools {
		got := places(captured(t, tool.name))
		if !strings.HasPrefix(got+" ", tool.places+" ") || strings.Contains(got, "decoder") || strings.Contains(got, "json") || strings.Contains(got, "testing.go") {
			t.Errorf("%s: got %s, want %s", tool.name, got, tool.places)
		}
	}
}

func TestResolve(t *testing.T) {
	for output, want := range map[string]string{
		`  File "C:\Users\me\venv\Lib\site-packages\shop\cart.py", line 9, in load`: "shop/cart.py:9",
		`  File "/venv/lib/python3.9/site-packages/other/cart.py", line 9, in load`: "",
		"    at first (/build/my shop/src/cart.js:4:19)":                            "src/cart.js:4",
		"    at first (file:///home/dev/shop/src/c%61rt.js:4:19)":                   "src/cart.js:4",
		"    at first (/home/dev/shop/node_modules/x/src/cart.js:4:19)":             "",
		"./cart.go:3:1: undefined: x":                                               "cart/cart.go:3",
		"    cart_test.go:3: could be either of two files":                          "",
		"Error: see https://example.org/src/cart.js:4":                              "",
	} {
		if got := places(output); got != want {
			t.Errorf("%s: got %q, want %q", output, got, want)
		}
	}
}

func TestEveryFailureIsNamedBeforeAnyDetail(t *testing.T) {
	var output strings.Builder
	for i := range 40 {
		fmt.Fprintf(&output, "ERROR a passing test logs this\nnot ok %d - case %d\n  ---\n  error: 'cause %d'\n%s  ...\n", i, i, i, strings.Repeat("  more about it\n", 500))
	}
	for budget, wanted := range map[int]string{2100: "not ok %d ", 4200: "cause %d'"} {
		cut := failures.Cut(output.String(), budget)
		for i := range 40 {
			if want := fmt.Sprintf(wanted, i); !strings.Contains(cut, want) {
				t.Fatalf("%d characters lost %q:\n%s", budget, want, cut)
			}
		}
	}
}

func TestOutputWithoutFailuresKeepsItsEnds(t *testing.T) {
	is := is.New(t)
	cut := failures.Cut(noise(1000), 300)
	is.True(strings.HasPrefix(cut, "step 0 "))
	is.True(strings.HasSuffix(cut, "step 999 of the build is done\n"))
	cut = failures.Cut("start"+strings.Repeat("é", 10_000)+"end", 2000)
	is.True(strings.HasPrefix(cut, "start") && strings.HasSuffix(cut, "end\n") && utf8.ValidString(cut))
}

// checkCut fails unless cut is the output's lines in order, with true gaps.
func checkCut(t *testing.T, output, cut string, budget int) {
	if n := utf8.RuneCountInString(cut); n > budget {
		t.Fatalf("%d characters for a budget of %d", n, budget)
	}
	if cut == output || cut == "" && budget < 40 {
		return
	}
	lines := slices.Collect(strings.Lines(output))
	for kept := range strings.Lines(cut) {
		skipped := 1
		if _, err := fmt.Sscanf(kept, "[... %d lines left out ...]", &skipped); err != nil && (len(lines) == 0 || kept != lines[0]) || skipped > len(lines) {
			t.Fatalf("%q is out of place in\n%s", kept, cut)
		}
		lines = lines[skipped:]
	}
	if len(lines) > 0 {
		t.Fatalf("%d lines are not accounted for in\n%s", len(lines), cut)
	}
}

func TestAnyCutFitsAndAccountsForEveryLine(t *testing.T) {
	var lines []string
	for _, tool := range tools {
		lines = slices.AppendSeq(lines, strings.Lines(captured(t, tool.name)))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var output strings.Builder
		for range 1 + random.IntN(30) {
			start := random.IntN(len(lines))
			output.WriteString(strings.Join(lines[start:min(start+20, len(lines))], ""))
		}
		budget := random.IntN(1 + random.IntN(6000))
		cut, err := failures.CutReader(strings.NewReader(output.String()), budget)
		if err != nil {
			t.Fatal(err)
		}
		checkCut(t, output.String(), cut, budget)
		if budget > 100 {
			again, _ := failures.CutReader(strings.NewReader(cut), budget/2)
			checkCut(t, output.String(), again, budget/2)
		}
	}
}

func TestCutReaderNeverKeepsPartOfASecret(t *testing.T) {
	is := is.New(t)
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("a2V5"+strings.Repeat("QUJD", 15)+"\n", 50) + "-----END PRIVATE KEY-----\n"
	output := key + "--- FAIL: TestKey (0.00s)\n" + strings.Repeat("long", 100_000) + "\n" + key
	cut, err := failures.CutReader(strings.NewReader(output), 1000)
	is.NoErr(err)
	is.Equal(cut, "[... 52 lines left out ...]\n--- FAIL: TestKey (0.00s)\n[... 53 lines left out ...]\n")
}

func TestCutReaderReturnsWhatItReadBeforeAnError(t *testing.T) {
	is := is.New(t)
	broken := errors.New("broken")
	for _, lines := range []int{1, 30, 3000} {
		cut, err := failures.CutReader(io.MultiReader(strings.NewReader(noise(lines)+"not ok 1\n"), iotest.ErrReader(broken)), 500)
		is.True(errors.Is(err, broken))
		is.True(strings.HasSuffix(cut, "not ok 1\n"))
	}
}

// A heapWatcher repeats a text up to a size, and notes the most memory in use.
type heapWatcher struct {
	text       func(n int) string
	pending    string
	left, made int
	peak       uint64
}

func (w *heapWatcher) Read(p []byte) (int, error) {
	if w.left <= 0 {
		return 0, io.EOF
	}
	if w.pending == "" {
		w.pending = w.text(w.made)
		w.made++
	}
	n := copy(p, w.pending)
	if w.left>>22 != (w.left-n)>>22 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		w.peak = max(w.peak, stats.HeapAlloc)
	}
	w.pending, w.left = w.pending[n:], w.left-n
	return n, nil
}

func BenchmarkCutReader(b *testing.B) {
	pytest, log := captured(b, "pytest"), noise(100)
	for name, text := range map[string]func(int) string{
		"pytest":      func(int) string { return pytest },
		"log":         func(int) string { return log },
		"one line":    func(int) string { return strings.Repeat("a.b ", 1000) },
		"blank lines": func(int) string { return strings.Repeat("\n", 1000) },
		"unfinished":  func(n int) string { return fmt.Sprintf("=== RUN   Test%d\n%s", n, log) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(64 << 20)
			for b.Loop() {
				w := &heapWatcher{text: text, left: 64 << 20}
				_, err := failures.CutReader(w, 60_000)
				is.New(b).NoErr(err)
				b.ReportMetric(float64(w.peak>>20), "live-MiB")
			}
		})
	}
}

func TestSummary(t *testing.T) {
	for output, want := range map[string]string{
		captured(t, "pass-go"):       "2 packages ok",
		captured(t, "pass-pytest"):   "30 passed, 3 deselected in 0.05s",
		captured(t, "pass-unittest"): "Ran 30 tests in 0.001s",
		captured(t, "pass-node"):     "30 passed (2 skipped)",
		captured(t, "pass-jest"):     "Tests: 2 skipped, 30 passed, 32 total",
		captured(t, "pass-vitest"):   "Tests 30 passed | 2 skipped (32)",
		captured(t, "pass-mocha"):    "30 passing (14ms)",
		captured(t, "pass-cargo"):    "30 passed",

		"ok  \ta\t0.1s [no tests to run]\n?   \tb\t[no test files]\n": "1 package ok (1 ran no tests, 1 more without test files)",
		"building\n\x1b[32mdone\x1b[0m\r\n\n":                         "done",
		"":                                                            "no output",
	} {
		is.New(t).Equal(failures.Summary(output), want)
	}
}

func FuzzOutput(f *testing.F) {
	for _, tool := range tools {
		f.Add(captured(f, tool.name), uint16(500))
	}
	f.Fuzz(func(t *testing.T, output string, budget uint16) {
		if n := utf8.RuneCountInString(failures.Cut(output, int(budget))); n > int(budget) {
			t.Errorf("%d characters for a budget of %d", n, budget)
		}
		if summary := failures.Summary(output); strings.Contains(summary, "\n") {
			t.Errorf("%q is more than one line", summary)
		}
		places(output)
	})
}
