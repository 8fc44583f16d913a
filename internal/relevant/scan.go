package relevant

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cueline-go/cueline/internal/disk"
)

// Larger files are not ranked, unless they are named.
const (
	maxCodeBytes  = 4 << 20
	maxOtherBytes = 512 << 10
)

// inParallel calls a worker's function for each file. Each goroutine has a worker of its own.
func inParallel(ctx context.Context, files []*file, newWorker func() func(*file)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4) { // each holds a file and a cache
		group.Go(func() {
			work := newWorker()
			for i := next.Add(1) - 1; i < int64(len(files)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				work(files[i])
			}
		})
	}
	group.Wait()
}

// scan counts the query's terms in every file, and learns how rare each is. It
// keeps none of the text.
func (p *project) scan(ctx context.Context, q *query) {
	inParallel(ctx, p.files, func() func(*file) {
		c := q.newCounter()
		return func(f *file) {
			if f.role == skipped {
				return
			}
			content, err := p.unmasked(ctx, f)
			if err != nil || looksMachineMade(f, content) {
				f.role = skipped
				return
			}
			f.size = len(content)
			if f.counts, f.words = c.count(content); isCode(f.path) {
				f.defines = definedNames(content)
			}
		}
	})
	holders, scanned := make([]float64, len(q.terms)), 0.0
	for _, f := range p.files {
		if f.role != skipped {
			scanned++
		}
		for _, c := range f.counts {
			holders[c.term]++
		}
	}
	for id, n := range holders {
		q.terms[id].rarity = math.Log(1+(scanned-n+0.5)/(n+0.5)) / math.Log(2+scanned)
	}
}

// unmasked reads a file straight from the disk, since masking every file of a
// large project would take too long. What it returns must not be shown.
func (p *project) unmasked(ctx context.Context, f *file) (string, error) {
	limit := int64(maxOtherBytes)
	if isCode(f.path) {
		limit = maxCodeBytes
	}
	data, err := disk.Read(os.OpenFile, filepath.Join(p.Root, filepath.FromSlash(f.path)), limit)
	if len(data) > 1 && data[0] >= 0xfe && data[1] >= 0xfe { // UTF-16
		return p.Read(ctx, f.path)
	}
	return string(data), err
}

// definedNames guesses what a file defines from single lines. It is many times
// quicker than an outline, which only the best files get.
func definedNames(content string) []nameKey {
	var keys []nameKey
	for line := range strings.Lines(content) {
		if name := definedName(line); name != "" {
			keys = append(keys, keyOf(name))
		}
	}
	slices.Sort(keys)
	return slices.Clone(slices.Compact(keys))
}

func definedName(line string) string {
	for rest := line; ; {
		word, after := cutName(rest)
		switch word {
		case "export", "default", "async", "pub", "public", "abstract", "final":
			rest = after
			continue
		case "const", "let", "var":
			if line[0] == ' ' || line[0] == '\t' {
				return ""
			}
		case "func":
			if strings.HasPrefix(after, " (") { // a Go method
				_, after, _ = strings.Cut(after, ")")
			}
		case "def", "class", "function", "fn", "fun", "type", "interface", "struct", "enum", "trait":
		case "", "if", "else", "for", "while", "switch", "case", "return", "go", "defer":
			return ""
		default: // a method in JavaScript, Java or C
			head, _, call := strings.Cut(rest, "(")
			if !call || !strings.HasSuffix(strings.TrimSpace(rest), "{") || strings.ContainsAny(head, ".=") {
				return ""
			}
			after = head[strings.LastIndexAny(head, " \t*:")+1:]
		}
		name, _ := cutName(after)
		return name
	}
}

func cutName(text string) (name, after string) {
	start := 0
	for start < len(text) && (text[start] == ' ' || text[start] == '\t') {
		start++
	}
	end := start
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	return text[start:end], text[end:]
}
