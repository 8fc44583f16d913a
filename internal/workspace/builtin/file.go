package builtin

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
)

// maxLineBytes is how much of a line is shown, unless it is read alone.
const maxLineBytes = 4000

// A File is a text file as the controller sees it.
type File struct {
	// Path is from the workspace's root, or as read names a dependency outside it.
	Path string
	// Text is decoded and masked. Every line ends in "\n" and has its own number.
	Text string
	// Version is of the file's bytes. It is empty for a dependency, which no edit may change.
	Version string

	masked bool
}

// Load returns the file at a path from the workspace's root, if read may show it.
func (l *Lanes) Load(name string) (File, error) {
	p, err := l.readable(".", name)
	if err != nil {
		return File{}, workspace.PathError(name, err)
	}
	return Entry{Path: name, lanes: l, place: p}.Load()
}

// LoadInstructions returns a Markdown file above the workspace, such as
// ../AGENTS.md. The caller has made sure that it belongs to the same project.
func (l *Lanes) LoadInstructions(name string) (File, error) {
	target := realpath.Of(filepath.Join(l.workspace.Root(), filepath.FromSlash(name)))
	if filepath.Ext(target) != ".md" {
		return File{}, errors.New("it is a link to a file that is not Markdown")
	}
	data, err := readFile(filepath.Split(target))
	if err != nil {
		return File{}, err
	}
	f, err := l.view(name, data)
	f.Version = ""
	return f, err
}

func (l *Lanes) load(p place) (File, error) {
	data, err := readFile(p.root, p.rel)
	if err != nil {
		return File{}, err
	}
	f, err := l.view(p.path(), data)
	if p.dependency {
		f.Version = ""
	}
	return f, err
}

func readFile(dir, rel string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return disk.Read(root.OpenFile, rel, maxFileBytes)
}

func (l *Lanes) view(path string, data []byte) (File, error) {
	text, err := charsetOf(data).decode(data)
	if err != nil {
		return File{}, err
	}
	text = printable(unixLines(text))
	shown := l.maskLines(text)
	return File{Path: path, Text: shown, Version: Version(data), masked: shown != text}, nil
}

// maskLines masks text and keeps each line at its number, even if the mask has
// joined or split some.
func (l *Lanes) maskLines(text string) string {
	masked := l.mask(text)
	if masked == text {
		return text
	}
	plain, lines := splitLines(text), splitLines(printable(masked))
	var shown []string
	done := 0
	for _, d := range diffLines(plain, lines) {
		shown, done = append(shown, plain[done:d.before.first]...), d.before.end
		stand, want := slices.Clone(lines[d.after.first:d.after.end]), d.before.len()
		for len(stand) < want {
			stand = append(stand, secret.Masked)
		}
		if want > 0 {
			stand[want-1] = strings.Join(stand[want-1:], " ")
		}
		for i, line := range stand[:want] {
			l.rememberPlaceholder(plain[d.before.first+i], line)
		}
		shown = append(shown, stand[:want]...)
	}
	return joinLines(append(shown, plain[done:]...))
}

func (l *Lanes) rememberPlaceholder(plain, shown string) {
	const shortest, most = 3, 10_000
	head, tail := unmaskedEnds(plain, shown)
	placeholder := strings.TrimSpace(shown[head : len(shown)-tail])
	if len(placeholder) < shortest || strings.Contains(placeholder, strings.Trim(secret.Masked, "[]")) {
		return // too common, or known already
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.placeholders) < most {
		l.placeholders[placeholder] = true
	}
}

// knownPlaceholders lists all text that has been shown in place of something else.
func (l *Lanes) knownPlaceholders() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append(slices.Sorted(maps.Keys(l.placeholders)), secret.Masked, unreadableByte)
}

// unmaskedEnds returns how many bytes at each end of a line the mask left alone.
func unmaskedEnds(plain, shown string) (head, tail int) {
	head = commonPrefix(plain, shown)
	return head, commonSuffix(plain[head:], shown[head:])
}

// Excerpt returns lines first to last, counted from 1, as read shows them: under
// a heading, and with very long lines cut. The range is cut to the file's own.
func (f File) Excerpt(first, last int) string {
	return excerpt(workspace.Quote(f.Path), f.Text, span{first - 1, last}, maxReadBytes)
}

// excerpt leaves lines unnumbered, so that an edit can quote them as they are.
// It stops at the first line that reaches room bytes.
func excerpt(name, text string, want span, room int) string {
	total := strings.Count(text, "\n")
	if total == 0 {
		return fmt.Sprintf("==> %s (empty) <==\n", name)
	}
	longest := maxLineBytes
	if want.len() == 1 {
		longest = max(room, maxLineBytes)
	}
	want.first = min(max(want.first, 0), total-1)
	want.end = min(max(want.end, want.first+1), total)
	var body strings.Builder
	n := 0
	for line := range strings.Lines(text) {
		if n == want.end || n > want.first && body.Len() >= room {
			break
		}
		if n++; n > want.first {
			body.WriteString(clip(line[:len(line)-1], longest))
			body.WriteByte('\n')
		}
	}
	if n < want.end {
		fmt.Fprintf(&body, "[cut here; for the rest read %s:%d-%d]\n", name, n+1, want.end)
	}
	return fmt.Sprintf("==> %s (lines %d-%d of %d) <==\n%s", name, want.first+1, n, total, &body)
}
