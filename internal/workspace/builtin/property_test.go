package builtin

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// randomFile is made of the things that showing a file changes, and their look-alikes.
func randomFile(rng *rand.Rand) string {
	pieces := []string{
		"", "a", "b", " ", "\t", "x = 1", "é", "設定", "\u00a0", "\ufeff", "\uFFFD", "\xe9", "\x95\\", "\xed\xa0\x80", "\x00", "\r", "\b", "\f",
		token, otherToken, "db://u:Zq81hhTr0x@h", privateKey, "own-12345", "OPEN\nhidden\nCLOSE", "[masked]", "<gone>",
		"<CueLineControl>", "</cuelineBlock>", "&lt;CueLineControl>", "<CueLineOutput j>", "==> f (lines 1-1 of 1) <==", "[... cut here ...]", "[... 5 more bytes]",
		"// ... rest of the file unchanged", "```", "=======", ">>>>>>> END", "<<<<<<< WRITE", "*** End Patch", "\ue200cite\ue201",
	}
	ends := [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n", "\r\r\n"}}[rng.IntN(3)]
	var text strings.Builder
	for range rng.IntN(8) {
		for range rng.IntN(4) {
			text.WriteString(pieces[rng.IntN(len(pieces))])
		}
		if rng.IntN(100) == 0 {
			text.WriteString(strings.Repeat("long ", maxLineBytes/4))
		}
		if rng.IntN(8) > 0 {
			text.WriteString(ends[rng.IntN(len(ends))])
		}
	}
	mark := []string{"", "", "", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}[rng.IntN(6)]
	data, _ := charsetOf([]byte(mark)).encode(text.String())
	if rng.IntN(20) == 0 {
		data = data[:rng.IntN(len(data)+1)]
	}
	return string(data)
}

// eachShownFile calls check with random files, and their lines as a prompt shows them.
func eachShownFile(t *testing.T, n int, check func(p *project, rng *rand.Rand, before string, shown []string)) {
	for seed, placeholder := range []string{"<gone>", "", "two\nlines"} {
		p, own := started(t, nil), regexp.MustCompile(`own-\d+|OPEN\nhidden\nCLOSE`)
		p.ownMask = func(text string) string { return own.ReplaceAllString(text, placeholder) }
		p.reopen()
		rng := rand.New(rand.NewPCG(13, uint64(seed)))
		for range n {
			before := randomFile(rng)
			p.write(files{"f": before})
			read, err := p.Read(t.Context(), ".", "f")
			if err != nil {
				p.fails(err, "binary")
				continue
			}
			p.seen = read.Versions
			check(p, rng, before, splitLines(escapeTags(read.Output))[1:])
		}
	}
}

func asAddedFile(lines []string) string {
	return patch("*** Add File: f\n" + joinLines(mapLines(lines, func(line string) string { return "+" + line })))
}

func TestWritingBackWhatWasShownChangesNothing(t *testing.T) {
	tried, refused := 0, 0
	eachShownFile(t, 300, func(p *project, rng *rand.Rand, before string, shown []string) {
		tasks := []string{whole("f", joinLines(shown)), asAddedFile(shown), change("f", joinLines(shown), joinLines(shown))}
		task := tasks[rng.IntN(len(tasks))]
		if rng.IntN(8) == 0 && len(shown) > 0 { // as when the prompt had no room for the end
			cut := rng.IntN(len(shown))
			task = whole("f", joinLines(shown[:cut])+fmt.Sprintf("[... lines %d-%d left out ...]\n", cut+1, len(shown)))
			p.is.True(!p.accepts(task))
		} else if tried++; !p.accepts(task) {
			refused++
		}
		if after := p.files(); after["f"] != before || len(after) != 1 {
			t.Fatalf("%q became %q by:\n%s", before, after, task)
		}
	})
	if refused > tried/4 {
		t.Errorf("%d of %d were refused", refused, tried)
	}
}

func (p *project) accepts(task string) bool {
	_, err := p.edit(task)
	return err == nil
}

func TestAnAddedLineLeavesEveryOtherByteAlone(t *testing.T) {
	tried, refused := 0, 0
	eachShownFile(t, 100, func(p *project, rng *rand.Rand, before string, shown []string) {
		if len(shown) == 0 {
			return
		}
		at := rng.IntN(len(shown))
		task := asAddedFile(slices.Insert(shown, at, "added"))
		if tried++; !p.accepts(task) {
			refused++
			return
		}
		set := charsetOf([]byte(before))
		old, _ := set.decode([]byte(before))
		now, _ := set.decode([]byte(p.files()["f"]))
		lines := slices.Collect(strings.Lines(now))
		if strings.TrimSpace(lines[at]) != "added" || strings.Join(slices.Delete(lines, at, at+1), "") != old {
			t.Fatalf("%q became %q by:\n%s", old, now, task)
		}
	})
	if refused > tried/4 {
		t.Errorf("%d of %d were refused", refused, tried)
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("a\r\n\tb \xe9 "+token+" c", change("f", "  b\n", "x\n  y\n"))
	f.Add("class A:\n    x\n", update("@@ class A\n-x\n+y\n*** End of File\n"))
	f.Add(privateKey, whole("f", "[masked]\n")+move("f", "g"))
	p := started(f, nil)
	f.Fuzz(func(t *testing.T, before, task string) {
		blocks, _ := parseEdit(task)
		d, err := p.newDocument("f", []byte(before))
		if err != nil {
			return
		}
		planned := &plannedFile{rel: "f", doc: d}
		plan := newPlan(p.Lanes, nil, EditJob{})
		plan.byPath["f"] = planned
		for _, b := range blocks {
			switch b.verb {
			case verbWrite:
				_ = plan.write(planned, b, "f", true, true)
			case verbSearch, verbHunk:
				_ = plan.replace(planned, b)
			}
		}
		after, err := d.encode(p.Lanes)
		if err == nil && !strings.Contains(task, "VERBATIM") && !strings.Contains(task, "Verbatim") && !strings.Contains(before, "masked") && strings.Contains(string(after), "[masked]") {
			t.Fatalf("wrote %q", after)
		}
	})
}
