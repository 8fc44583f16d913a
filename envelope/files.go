package envelope

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// fileHeading matches the line with which the read lane opens each file.
var fileHeading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^==> (.+) \(lines (\d+)-(\d+) of (\d+)\) <==\n`)
})

// A shownFile is one file of a read, or any text between two.
type shownFile struct {
	text, name         string
	first, last, total int
}

// splitFiles goes by the count in each heading, so a line of a file that looks
// like a heading is not taken for one.
func splitFiles(output string) (files []shownFile) {
	for output != "" {
		f, lines := shownFile{}, 1
		if m := fileHeading().FindStringSubmatch(output[:min(len(output), 5000)]); m != nil {
			f.name = m[1]
			f.first, _ = strconv.Atoi(m[2])
			f.last, _ = strconv.Atoi(m[3])
			f.total, _ = strconv.Atoi(m[4])
			lines += f.last - f.first + 1
		}
		end := 0
		for ; lines > 0 && end < len(output); lines-- {
			line, _, _ := strings.Cut(output[end:], "\n")
			end = min(end+len(line)+1, len(output))
		}
		f.text, output = output[:end], output[end:]
		files = append(files, f)
	}
	return files
}

// cutFiles keeps, in order, each file of a read that fits whole. What room is then
// left goes to the start of the first that did not. It names all that it leaves out.
func cutFiles(output string, allowance int, cost func(string) int) string {
	files := splitFiles(output)
	note := func(f shownFile, from int) string {
		if f.name == "" {
			return ""
		}
		return fmt.Sprintf("[... %s:%d-%d left out ...]\n", f.name, from, f.last)
	}
	shown := make([]string, len(files))
	for i, f := range files {
		shown[i] = note(f, f.first)
		allowance -= cost(shown[i])
	}
	partial := -1
	for i, f := range files {
		if extra := cost(f.text) - cost(shown[i]); extra <= allowance {
			shown[i], allowance = f.text, allowance-extra
		} else if partial < 0 && f.name != "" {
			partial = i
		}
	}
	// A few lines of a file are not worth their heading.
	if partial >= 0 && allowance > 1000 {
		f := files[partial]
		heading, body, _ := strings.Cut(f.text, "\n")
		allowance -= cost(heading) + 10
		size, next := 0, f.first
		for line := range strings.Lines(body) {
			if allowance -= cost(line); allowance < 0 {
				break
			}
			size, next = size+len(line), next+1
		}
		if size > 0 {
			shown[partial] = fmt.Sprintf("==> %s (lines %d-%d of %d) <==\n%s%s", f.name, f.first, next-1, f.total, body[:size], note(f, next))
		}
	}
	return strings.Join(shown, "")
}
