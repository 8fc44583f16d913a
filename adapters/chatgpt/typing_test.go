package chatgpt_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func proseMirror(t testing.TB) []byte {
	script, err := os.ReadFile(testenv.Tool(t, "prosemirror.js"))
	is.New(t).NoErr(err)
	return script
}

// longText returns so many characters, on about as many lines as asked.
func longText(size, lines int) string {
	piece := "\n" + awkward + "\n\n\t  indented  <p>line</p> \n# - not a list \u200b"
	piece += strings.Repeat(" word", max(0, 4*size/lines-len(piece))/5)
	return string([]rune(strings.Repeat(piece, lines))[:size-1]) + "."
}

func TestPromptsArriveExactly(t *testing.T) {
	for name, c := range map[string]struct {
		faults          []site.Fault
		size, lines     int
		plain, attached bool
	}{
		"inserted":                  {size: 60_000, lines: 200},
		"inserted, plain editor":    {size: 60_000, lines: 200, plain: true},
		"the longest, in pieces":    {size: 160_000, lines: 4000},
		"in pieces, plain editor":   {size: 20_000, lines: 500, plain: true},
		"in pieces, and only those": {size: 20_000, lines: 200, faults: with(site.PasteOnly)},
		"attached":                  {size: 60_000, lines: 3000, faults: with(site.AttachedInput), attached: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
				options := site.Options{Layout: layout, Faults: c.faults}
				if !c.plain {
					options.ProseMirror = proseMirror(t)
				}
				r := newRig(t, options)
				turn := r.next()
				turn.Prompt += longText(c.size, c.lines)
				reply, err := r.ask(&turn)
				r.answers(turn, reply, err)
				arrived := r.site.Prompts()[0]
				r.True(strings.HasPrefix(arrived, turn.ID) && strings.HasSuffix(arrived, turn.Prompt))
				r.Equal(arrived != turn.Prompt, c.attached) // only an attachment has a note before it
			})
		})
	}
}

func TestWhatAnEditorCannotHoldIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	turn := r.next()
	turn.Prompt = turn.ID + "\r\none\rtwo\x00three\xff"
	r.NoErr(r.send(&turn))
	r.Equal(r.site.Prompts(), []string{turn.ID + "\none\ntwo\uFFFDthree\uFFFD"})
}

func TestADraftOfOursIsReplaced(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.RateLimit), ProseMirror: proseMirror(t)})
		unsent := r.next()
		r.fails(r.send(&unsent), tryLater, chatgpt.CodeRateLimited)
		r.site.SetFaults()
		r.Equal([]string{r.exchange().Prompt}, r.site.Prompts())
	})
}

func TestAShorterPromptFollowsOneThatWasTooLong(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout})
		address := r.exchange().Address
		r.site.SetFaults(site.PromptTooLong)
		turn := r.next()
		_, err := r.ask(&turn)
		r.fails(err, controller.ErrPromptTooLong, chatgpt.CodePromptTooLong)
		r.site.SetFaults()
		r.Equal(r.exchange().Address, address)
	})
}

// BenchmarkSendLongPrompt measures Send, from an open page to a bound address,
// of a long prompt into a real ProseMirror with the default time windows.
func BenchmarkSendLongPrompt(b *testing.B) {
	for _, layout := range []site.Layout{site.LayoutB, site.LayoutC} {
		for _, c := range []struct{ size, lines int }{{60_000, 200}, {60_000, 3000}, {160_000, 4000}} {
			b.Run(fmt.Sprintf("%s/%d characters/%d lines", layout, c.size, c.lines), func(b *testing.B) {
				benchmarkSend(b, layout, longText(c.size, c.lines))
			})
		}
	}
}

func benchmarkSend(b *testing.B, layout site.Layout, text string) {
	is := is.New(b)
	server, err := site.NewServer(site.Options{Layout: layout, Respond: answering(fenced), ProseMirror: proseMirror(b)})
	is.NoErr(err)
	defer server.Close()
	adapter, err := chatgpt.New(chatgpt.Options{URL: server.URL, Executable: testenv.Chromium(b), ProfileDir: b.TempDir(), Headless: true})
	is.NoErr(err)
	defer adapter.Close()
	for n := 0; b.Loop(); n++ {
		b.StopTimer()
		is.NoErr(adapter.Ready(b.Context()))
		id := fmt.Sprintf("turn_%016x", n)
		turn := controller.Turn{ID: id, RunID: id, Prompt: id + text}
		b.StartTimer()
		_, err := adapter.Send(b.Context(), turn)
		is.NoErr(err)
		is.True(strings.HasSuffix(server.Prompts()[n], turn.Prompt))
	}
}
