package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace"
)

const (
	maxTaskPaths = 100
	// maxReadBytes is for the files of one task. With the notes, the output stays
	// under the 256 KiB that a run's log keeps whole.
	maxReadBytes = 232 << 10
	// maxNoteBytes is for a note that lists names.
	maxNoteBytes = 2000
)

// A reading is one task of the read lane.
type reading struct {
	walk
	out      strings.Builder
	versions map[string]string
	shown    map[request]bool
	unread   []string // requests for which there was no room
}

// A request is one line of a read task.
type request struct {
	name   string // a path or a glob
	lines  span
	symbol string
}

var (
	wholeFile = span{0, math.MaxInt}
	// rangeSuffix matches a.go:10-40, a.go:10-, a.go:10, a.go:10:5 and a.go#L10-L40.
	rangeSuffix = regexp.MustCompile(`^(.+?)(?::|#L)\s*(\d{1,18})\s*(?:(-)\s*L?(\d{0,18})|:\d+)?$`)
)

// Read serves the read lane. Each line of the task names a file, some of its
// lines, a definition, a glob or a folder, starting from dir. Read returns what
// it could show beside any error.
func (l *Lanes) Read(ctx context.Context, dir, task string) (Result, error) {
	lines := taskLines(task)
	if len(lines) == 0 || len(lines) > maxTaskPaths {
		return Result{}, fmt.Errorf("the task names %d paths; give 1 to %d, one a line, such as a.go or a.go:10-40", len(lines), maxTaskPaths)
	}
	r := &reading{walk: walk{lanes: l, dir: dir}, versions: map[string]string{}, shown: map[request]bool{}}
	var faults []error
	for _, line := range lines {
		if r.room() <= 0 {
			r.unread = append(r.unread, line)
			continue
		}
		req := r.parse(line)
		if err := r.read(ctx, req); ctx.Err() != nil {
			faults = []error{ctx.Err()}
			break
		} else if err != nil {
			faults = append(faults, l.explain(dir, req.name, err))
		}
	}
	writeNote(&r.out, "not shown:", r.skipped)
	writeNote(&r.out, "output is full; read these in another job:", r.unread)
	return Result{r.out.String(), r.versions}, errors.Join(faults...)
}

func writeNote(out *strings.Builder, opening string, names []string) {
	if len(names) > 0 {
		fmt.Fprintf(out, "[%s %s]\n", opening, clip(workspace.ListNames(names), maxNoteBytes))
	}
}

func (r *reading) room() int { return maxReadBytes - r.out.Len() }

// parse takes a range or a symbol off a line, unless a file has that very name.
func (r *reading) parse(line string) request {
	name, exact := r.lanes.pathIn(r.dir, line)
	req := request{name: name, lines: wholeFile}
	if exact || r.lanes.named(r.dir, name) {
		return req
	}
	if m := rangeSuffix.FindStringSubmatch(name); m != nil {
		first, _ := strconv.Atoi(m[2])
		req.lines.first = max(first, 1) - 1
		if m[3] == "" || m[4] != "" {
			req.lines.end, _ = strconv.Atoi(cmp.Or(m[4], m[2]))
		}
		req.name, _ = r.lanes.pathIn(r.dir, m[1])
	} else if m := symbolSuffix().FindStringSubmatch(name); m != nil {
		req.name, _ = r.lanes.pathIn(r.dir, m[1])
		req.symbol = m[2]
	}
	return req
}

func (r *reading) read(ctx context.Context, req request) error {
	if req.lines.len() <= 0 {
		return errors.New("the range ends before it starts; write it as in a.go:10-40")
	}
	p, glob, isDir, err := r.lanes.locate(r.dir, req.name)
	if disk.Absent(err) || errors.Is(err, errIgnored) && !r.lanes.named(r.dir, req.name) {
		// No such file, so the line may be the name of a definition.
		symbol := req.name + strings.TrimSuffix("."+req.symbol, ".")
		if req.lines == wholeFile && bareSymbol().MatchString(symbol) && r.readSymbol(ctx, r.lanes.at(r.dir), "**", symbol) == nil {
			return nil
		}
	}
	switch {
	case err != nil:
		return err
	case req.symbol != "" && isDir:
		return r.readSymbol(ctx, p, cmp.Or(glob, "**"), req.symbol)
	case glob != "":
		return r.readGlob(ctx, p, glob, req.lines)
	case isDir:
		listing, err := r.lanes.listing(ctx, r.dir, p, maxListingBytes)
		if err == nil {
			fmt.Fprintf(&r.out, "==> %s/ <==\n%s", p.name(r.dir), listing)
		}
		return err
	}
	f, err := r.lanes.load(p)
	if err != nil {
		return err
	} else if req.symbol != "" {
		return r.readSymbolIn(p, f, req.symbol)
	}
	return r.show(p, f, req.lines)
}

func (r *reading) readGlob(ctx context.Context, base place, glob string, lines span) error {
	matched, ignored := 0, r.ignored
	r.visit = func(e Entry) error {
		if matched++; r.room() <= 0 {
			r.unread = append(r.unread, e.place.name(r.dir))
			return nil
		}
		f, err := r.lanes.load(e.place)
		if err == nil {
			err = r.show(e.place, f, lines)
		}
		if err != nil {
			r.skip(e.place, err)
		}
		return nil
	}
	if err := r.run(ctx, base, glob); err != nil || matched > 0 {
		return err
	} else if r.ignored > ignored {
		return errors.New("no file matches, leaving aside those that git ignores")
	}
	return errors.New("no file matches; read a folder to list what is in it")
}

func (r *reading) show(p place, f File, lines span) error {
	if total := strings.Count(f.Text, "\n"); total > 0 && lines.first >= total {
		return fmt.Errorf("has only %s", plural(total, "line"))
	}
	req := request{name: p.name(r.dir), lines: lines}
	if !r.shown[req] {
		r.shown[req] = true
		r.out.WriteString(excerpt(req.name, f.Text, lines, r.room()))
		if f.Version != "" {
			r.versions[f.Path] = f.Version
		}
	}
	return nil
}
