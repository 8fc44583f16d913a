package relevant

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/failures"
	"github.com/cueline-go/cueline/internal/outline"
)

const (
	minCandidates       = 40 // files that are read and divided into parts
	maxCandidateBytes   = 8 << 20
	maxTitleBytes       = 400
	checkOutputInQuery  = 3000 // characters
	failingTestsInQuery = 3
)

// A ranking is the work of ordering a project's files and their parts.
type ranking struct {
	*project
	query   *query
	counter *counter
	history history
	traced  []failures.Location // by the request
	failing []failures.Location // by the checks' output
	// definers counts the files, other than tests, that define each mentioned name.
	definers map[nameKey]float64

	candidates   []*file
	bytes        int // of the candidates
	partCeilings [signalCount]ceiling
}

// rank returns the files most likely to be needed, the best first, divided into
// parts that each have a chance. Every file is scored by a quick scan, and only
// the best are read again and looked at closely.
func (p *project) rank(ctx context.Context, n named) ([]*file, error) {
	fromGit := make(chan history, 1)
	go func() { fromGit <- readHistory(ctx, p.Root) }()
	r := &ranking{project: p, traced: slices.Concat(n.lines, p.locations(p.Request)), failing: p.locations(p.CheckOutput)}
	r.query = r.newQuery(ctx)
	r.counter = r.query.newCounter()
	p.scan(ctx, r.query)
	r.history = <-fromGit

	r.noteText()
	r.notePaths()
	r.noteDefinitions()
	r.notePointers(n)
	r.noteHistory()
	r.noteTests()

	ordered := r.byScore(p.files)
	end, count, bytes := 0, 0, 0
	// A project of tiny files needs more of them to fill the budget.
	for ; end < len(ordered) && (count < minCandidates || bytes < 3*p.Budget); end++ {
		if f := ordered[end]; !f.shownWhole {
			count, bytes = count+1, bytes+f.size+len(f.path)
		}
	}
	r.admit(ctx, ordered[:end])
	for _, wanted := range []role{test, other} {
		r.admit(ctx, firstFiles(ordered, 3, func(f *file) bool { return f.role == wanted }))
	}
	r.weighParts()
	r.followUses(ctx)
	r.weighParts()
	return r.candidates, ctx.Err()
}

// newQuery adds to the request what the checks printed and the code of the
// failing tests, which is all there is to go by in "make the tests pass".
func (r *ranking) newQuery(ctx context.Context) *query {
	q := newQuery()
	title, body, _ := strings.Cut(strings.TrimSpace(r.Request), "\n")
	q.add(title[:min(len(title), maxTitleBytes)], 1, true)
	body = title[min(len(title), maxTitleBytes):] + "\n" + body
	// A very long request must not use up the terms before the failures have any.
	split := min(len(body), 4000)
	q.add(body[:split], 1, false)
	added := map[outline.Definition]bool{}
	for _, at := range r.failing[:min(len(r.failing), 3*failingTestsInQuery)] {
		f := r.byPath[at.Path]
		if len(added) == failingTestsInQuery || f.role != test || !r.load(ctx, f) {
			continue
		}
		for _, d := range slices.Backward(outline.Definitions(f.path, f.text.content)) {
			if d.First <= at.Line && at.Line <= d.Last {
				if code := f.text.lines(d.First, d.Last); !added[d] {
					q.add(strings.NewReplacer("Test", "", "test", "").Replace(d.Name), 0.5, true)
					q.add(code[:min(len(code), 2000)], 0.5, false)
				}
				added[d] = true
				break
			}
		}
	}
	q.add(failures.Cut(r.CheckOutput, checkOutputInQuery), 0.5, false)
	q.add(body[split:], 1, false)
	return q
}

// byScore scores the files that may be shown, and returns them with the best first.
func (r *ranking) byScore(files []*file) []*file {
	weights := fileWeights()
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool {
		return f.signals[requested] == 0 && f.role == skipped || isInstructions(f.path)
	})
	for _, f := range files {
		f.score = f.signals.score(weights)
	}
	slices.SortFunc(files, func(a, b *file) int { return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.path, b.path)) })
	return files
}

func firstFiles(files []*file, n int, wanted func(*file) bool) (first []*file) {
	for _, f := range files {
		if len(first) < n && wanted(f) {
			first = append(first, f)
		}
	}
	return first
}

// admit reads files, divides them, and makes them candidates.
func (r *ranking) admit(ctx context.Context, files []*file) {
	var fresh []*file
	for _, f := range files {
		if f.parts == nil && (r.bytes+f.size <= maxCandidateBytes || f.size < 10_000) {
			fresh, r.bytes = append(fresh, f), r.bytes+f.size
		}
	}
	inParallel(ctx, fresh, func() func(*file) {
		c := r.query.newCounter()
		return func(f *file) {
			if f.parts = []*part{}; r.load(ctx, f) {
				f.divide()
				r.noteParts(f, c)
			}
		}
	})
	r.scaleParts(fresh)
	for _, f := range fresh {
		if f.text != nil {
			r.candidates = append(r.candidates, f)
		}
	}
}
