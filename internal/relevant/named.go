package relevant

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cueline-go/cueline/internal/failures"
)

// named holds what the request names.
type named struct {
	files   []*file   // each is certain, and they are in the request's order
	folders [][]*file // the files of each folder
	// possible holds the files that a name may mean, as "index.ts" may mean many.
	possible [][]*file
	lines    []failures.Location // as in "cart.go:12" and "cart.go#L12"
}

func (p *project) namedFiles() named {
	byName := map[string][]*file{}
	for _, f := range p.files {
		name := strings.ToLower(path.Base(f.path))
		byName[name] = append(byName[name], f)
	}
	var n named
	seen := map[string]bool{}
	for line := range strings.Lines(p.Request) {
		if isStackFrame(line) {
			continue
		}
		for _, word := range pathWords(line) {
			if !seen[word] {
				seen[word] = true
				p.readName(&n, word, byName)
			}
		}
	}
	return n
}

// isStackFrame recognises a line that a tool printed. A stack trace passes
// through many files, and only the functions that it names are of use.
func isStackFrame(line string) bool {
	line = strings.TrimLeft(line, " \t>")
	first, _, _ := strings.Cut(line, " ")
	if first != "File" && first != "at" {
		line = first
	}
	return (line != first || strings.HasSuffix(first, ":") || strings.HasPrefix(first, "/")) && len(failures.Locations(line)) > 0
}

// pathWords lists what could be a path in a line: each word, and each quoted text.
func pathWords(line string) []string {
	words := strings.FieldsFunc(line, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>,;|=*“”‘’", r) || r > unicode.MaxLatin1 && unicode.IsPunct(r)
	})
	for _, mark := range []string{"`", `"`, "'"} {
		for i, quoted := range strings.Split(line, mark) {
			if i%2 == 1 && strings.Contains(quoted, " ") && len(quoted) < 300 {
				words = append(words, quoted)
			}
		}
	}
	// Brackets may be part of a path, as in app/[id]/page.tsx, or stand around
	// one. Chinese and Japanese put no space around one.
	var all []string
	for _, word := range words {
		all = append(all, word)
		pieces := strings.FieldsFunc(word, func(r rune) bool {
			return strings.ContainsRune("()[]{}", r) || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
		})
		if len(pieces) != 1 || pieces[0] != word {
			all = append(all, pieces...)
		}
	}
	return all
}

func (p *project) readName(n *named, word string, byName map[string][]*file) {
	word, marked := strings.CutPrefix(strings.TrimRight(word, ".:!?"), "@")
	name, line := cutLine(word)
	if name == "" {
		return
	}
	rel := p.relative(name)
	files := p.matchName(rel, byName, marked)
	switch {
	case len(files) == 1:
		if !slices.Contains(n.files, files[0]) {
			n.files = append(n.files, files[0])
		}
		if line > 0 {
			n.lines = append(n.lines, failures.Location{Path: files[0].path, Line: line})
		}
	case len(files) > 1:
		n.possible = append(n.possible, files)
		if marked {
			p.warn("@%s could be any of %d files; give its path from the top of the workspace", quote(name), len(files))
		}
	case rel != "." && (marked || strings.Contains(name, "/")) && len(p.under(rel)) > 0:
		n.folders = append(n.folders, p.under(rel))
	case marked && p.isOnDisk(rel):
		p.warn("@%s is not shown: it is ignored by git, or is no ordinary file", quote(name))
	case marked && (isCode(name) || path.Ext(name) == ".md"): // not a person or a decorator
		p.warn("@%s matches no file in the workspace; check its spelling", quote(name))
	}
}

func (p *project) isOnDisk(rel string) bool {
	_, err := os.Lstat(filepath.Join(p.Root, filepath.FromSlash(rel)))
	return err == nil && filepath.IsLocal(rel)
}

// relative cleans a path as a person wrote it, and takes the root off its start.
func (p *project) relative(name string) string {
	name, root := path.Clean(strings.ReplaceAll(name, `\`, "/")), filepath.ToSlash(p.Root)
	if name == root {
		return "."
	}
	return strings.TrimPrefix(name, root+"/")
}

// cutLine takes ":12", ":12-40", "#L12" or pytest's "::test_add" off a path.
func cutLine(word string) (name string, line int) {
	at := strings.IndexAny(word[strings.LastIndexAny(word, `/\`)+1:], ":#")
	if at < 0 {
		return word, 0
	}
	at += strings.LastIndexAny(word, `/\`) + 1
	digits, _ := cutName(strings.TrimPrefix(word[at+1:], "L"))
	line, _ = strconv.Atoi(digits)
	return word[:at], line
}

// matchName finds the files that a path may mean: that very file, those whose
// paths end with it, or the one that ends a link to the project's repository.
func (p *project) matchName(rel string, byName map[string][]*file, marked bool) []*file {
	// "Makefile" and "README" are names, but "build" and "test" are only words.
	isWord := !marked && !strings.ContainsAny(rel, "./")
	if f := p.byPath[rel]; f != nil && (!isWord || isUpper(rel[0])) {
		return []*file{f}
	}
	if strings.EqualFold(rel, "readme") {
		rel = "readme.md"
	} else if isWord {
		return nil
	}
	rel = strings.ToLower(rel)
	var files []*file
	for _, f := range byName[path.Base(rel)] {
		switch name := strings.ToLower(f.path); {
		case name == rel, strings.Contains(rel, "/blob/") && strings.HasSuffix(rel, "/"+name) && strings.Contains(name, "/"):
			return []*file{f}
		case strings.HasSuffix(name, "/"+rel) && !holdsSecrets(path.Base(rel)):
			files = append(files, f)
		}
	}
	// "Node.js" does not mean a copy of node.js among the dependencies.
	return withoutSkipped(files)
}
