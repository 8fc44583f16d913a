package failures

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxLineBytes = 64 << 10 // the longest line that CutReader can keep
	maxKeyLines  = 250      // more than any private key takes
	maxRepeats   = 5        // of one line in a row; the rest are left out
)

// Cut returns output in at most budget characters. Output that fits is
// returned as it is. Otherwise every failure is named first, then each gets its
// cause, then the rest of its detail, in turn; what room is left goes to the end
// and the start of the output. Lines stay in their order, and each gap is marked
// by a line such as "[... 12 lines left out ...]".
//
// Cut shortens very long lines, so mask any secrets first.
func Cut(output string, budget int) string {
	if utf8.RuneCountInString(output) <= budget {
		return output
	}
	c := newCutter(budget)
	for text := range strings.Lines(output) {
		c.read(shorten(strings.TrimSuffix(text, "\n"), max(200, budget/8)))
	}
	return c.result()
}

// CutReader is Cut for output that is too large to hold. Its memory depends on
// the budget, not on the length of the output. After an error it returns the
// cut of what it had read.
//
// Its result can be masked afterwards: it keeps or leaves out a line whole, and
// when it cuts, it leaves out the whole of a private key. A line that is longer
// than the budget or than 64 KiB is always left out.
func CutReader(r io.Reader, budget int) (string, error) {
	// A character takes at most UTFMax bytes, so one byte more cannot fit.
	start, err := io.ReadAll(io.LimitReader(r, int64(max(budget, 0))*utf8.UTFMax+1))
	if utf8.RuneCount(start) <= budget {
		return string(start), err
	}
	rest := io.Reader(strings.NewReader(string(start)))
	if err == nil {
		rest = io.MultiReader(rest, r)
	}
	c, lines := newCutter(budget), bufio.NewReaderSize(rest, maxLineBytes)
	for keyLines := 0; ; keyLines-- {
		text, tooLong, readErr := readLine(lines)
		if readErr != nil {
			if !errors.Is(readErr, io.EOF) {
				err = readErr
			}
			if text == "" && !tooLong {
				return c.result(), err
			}
		}
		if holds(text, "PRIVATE KEY") && holds(text, "-----BEGIN ") {
			keyLines = maxKeyLines
		}
		if tooLong || keyLines > 0 {
			c.lines++
		} else {
			c.read(text)
		}
		if holds(text, "-----END ") {
			keyLines = 0
		}
		if readErr != nil {
			return c.result(), err
		}
	}
}

func readLine(r *bufio.Reader) (text string, tooLong bool, err error) {
	data, err := r.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) {
		tooLong = true
		data, err = r.ReadSlice('\n')
	}
	return strings.TrimSuffix(string(data), "\n"), tooLong, err
}

// shorten keeps the start and the end of a line that is longer than limit.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := limit*2/3, len(text)-limit/6
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s[... %d characters left out ...]%s", text[:head], utf8.RuneCountInString(text[head:tail]), text[tail:])
}

// Lines are kept in the order of their ranks, the lowest first. The nth line of
// one kind in a failure adds n, so that failures take turns.
const (
	rankCount       = -1
	rankTitle       = 0
	rankCause       = 2
	rankFrame       = 5
	rankProgress    = 20
	rankDetail      = 30
	rankBefore      = 60
	rankEnd         = 90
	rankStart       = 110
	rankBoilerplate = 150
	perSeverity     = 100 // added once for a crash, and twice for a warning
	perLineFromEnd  = 4
	perLineFromTop  = 12
)

// A candidate is a line that may be kept.
type candidate struct {
	rank, number int
	text         string
}

func (c candidate) cost() int { return utf8.RuneCountInString(c.text) + 1 }

// weight is what a candidate counts for in memory, where no line is very small.
func (c candidate) weight() int { return max(c.cost(), 8) }

// A cutter holds the best lines seen so far, a few budgets' worth at most.
type cutter struct {
	budget int
	parser *parser
	lines  int

	final   line    // the latest line
	repeats int     // how often it has come again
	counts  [2]line // the latest that count failures

	best       []candidate
	bestWeight int
	worst      int         // a line of a higher rank than this can no longer be kept
	last       []candidate // the latest lines, whose distance from the end is not known yet
	lastWeight int
	seen       int // the lines that are not about passing tests
}

func newCutter(budget int) *cutter {
	c := &cutter{budget: budget, worst: 1 << 30}
	c.parser = newParser(c.offerFailure)
	return c
}

func (c *cutter) read(text string) {
	if n, ok := gapLength(text); ok { // from an earlier cut
		c.lines += n
		return
	}
	c.lines++
	if text != c.final.text {
		c.repeats = 0
	} else if c.repeats++; c.repeats > maxRepeats {
		return
	}
	l := newLine(c.lines, text)
	if c.final = l; c.parser.read(l) {
		return
	}
	if failsInProgress(l) {
		c.offer(l, rankProgress)
	} else if countsFailures(l) {
		c.counts = [2]line{c.counts[1], l}
	}
	c.offer(l, rankStart+perLineFromTop*c.seen)
	c.seen++
	latest := candidate{number: l.number, text: text}
	if latest.cost() > c.budget {
		return
	}
	c.last = append(c.last, latest)
	for c.lastWeight += latest.weight(); c.lastWeight > 2*c.budget; c.last = c.last[1:] {
		c.lastWeight -= c.last[0].weight()
	}
}

func (c *cutter) offerFailure(f *failure) {
	base := perSeverity * int(f.severity)
	c.offer(f.file, base+rankTitle)
	if f.listed {
		c.offer(f.title, base+rankTitle+1)
	} else {
		c.offer(f.title, base+rankTitle)
	}
	for i, l := range f.before {
		c.offer(l, base+rankBefore+len(f.before)-i)
	}
	var causes, frames, others []line
	for i, l := range f.detail {
		// A message often follows the title directly, or TAP's "error: |-".
		opens := len(causes)+len(frames) == 0 && len(l.plain) > 3 && !f.listed && f.extent != whileTAP && !startsWith(l.plain, "---", "Traceback") ||
			i > 0 && startsWith(f.detail[i-1].plain, "error: |", "error: >")
		switch {
		case f.printed > 0 && l.number >= f.printed, isBoilerplate(l):
			c.offer(l, base+rankBoilerplate+len(f.detail)-i)
		case statesCause(l):
			causes = append(causes, l)
		case pointsAtProject(l):
			frames = append(frames, l)
		case opens:
			causes = append(causes, l)
		default:
			others = append(others, l)
		}
	}
	if len(frames) > 0 && holds(frames[0].plain, ".py") || f.listed { // the innermost frame is last
		slices.Reverse(frames)
	}
	offerKey := func(l line, rank int) {
		if rank >= rankProgress { // it is one of very many
			rank += rankDetail
		}
		c.offer(l, base+rank)
	}
	for i, l := range causes {
		offerKey(l, rankCause+turn(i, len(causes)))
	}
	for i, l := range frames {
		offerKey(l, rankFrame+2*i)
	}
	for i, l := range others {
		c.offer(l, base+rankDetail+turn(i, len(others)))
	}
}

// turn orders n lines from both ends inwards. A compiler puts what matters
// first, and Python and a fatal test message put it last.
func turn(i, n int) int { return min(2*i, 2*(n-1-i)+1) }

func (c *cutter) offer(l line, rank int) {
	next := candidate{rank, l.number, l.text}
	if l.number == 0 || rank > c.worst || next.cost() > c.budget {
		return
	}
	c.best = append(c.best, next)
	if c.bestWeight += next.weight(); c.bestWeight <= 6*c.budget {
		return
	}
	c.sort()
	c.bestWeight = 0
	for i, kept := range c.best {
		if c.bestWeight += kept.weight(); c.bestWeight > 3*c.budget {
			clear(c.best[i+1:])
			c.best, c.worst = c.best[:i+1], kept.rank
			break
		}
	}
}

// sort puts the best first, and keeps a line only under its best rank.
func (c *cutter) sort() {
	slices.SortFunc(c.best, func(a, b candidate) int { return cmp.Or(a.number-b.number, a.rank-b.rank) })
	c.best = slices.CompactFunc(c.best, func(a, b candidate) bool { return a.number == b.number })
	slices.SortFunc(c.best, func(a, b candidate) int { return cmp.Or(a.rank-b.rank, a.number-b.number) })
}

func (c *cutter) result() string {
	c.parser.close()
	c.offer(c.final, rankEnd)
	for _, l := range c.counts {
		c.offer(l, rankCount)
	}
	for i, latest := range c.last {
		c.offer(line{number: latest.number, text: latest.text}, rankEnd+perLineFromEnd*(len(c.last)-1-i))
	}
	c.sort()

	// Every gap is charged for the longest marker, so the choice always fits.
	marker := len(gap(c.lines))
	kept := map[int]bool{0: true, c.lines + 1: true}
	var chosen []candidate
	room := c.budget - marker
	for _, next := range c.best {
		cost := next.cost() + marker
		for _, neighbour := range []int{next.number - 1, next.number + 1} {
			if kept[neighbour] {
				cost -= marker
			}
		}
		// A short or blank line says too little to be worth a gap of its own.
		if cost <= room && (cost <= next.cost() || next.rank < rankDetail || len(strings.TrimSpace(next.text)) > 3) {
			room -= cost
			kept[next.number] = true
			chosen = append(chosen, next)
		}
	}
	// Put back the lines that are no longer than the marker that stands for them.
	for _, next := range c.best {
		if !kept[next.number] && kept[next.number-1] && kept[next.number+1] && next.cost() <= marker {
			chosen = append(chosen, next)
		}
	}
	if room < 0 {
		return ""
	}
	slices.SortFunc(chosen, func(a, b candidate) int { return a.number - b.number })
	var out strings.Builder
	previous := 0
	for _, l := range chosen {
		out.WriteString(gap(l.number-previous-1) + l.text + "\n")
		previous = l.number
	}
	return out.String() + gap(c.lines-previous)
}

const gapStart, gapEnd = "[... ", " lines left out ...]"

func gap(lines int) string {
	if lines == 0 {
		return ""
	}
	return fmt.Sprint(gapStart, lines, gapEnd, "\n")
}

func gapLength(text string) (int, bool) {
	rest, ok := strings.CutPrefix(text, gapStart)
	if !ok {
		return 0, false
	}
	n, rest, _ := cutNumber(rest)
	return n, n > 0 && rest == gapEnd
}
