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

// longText returns 60,000 characters on about as many lines as asked.
func longText(lines int) string {
	piece := "\n" + awkward + "\n\n\t  indented  <p>line</p> \n# - not a list \u200b"
	piece += strings.Repeat(" word", max(0, 4*60000/lines-len(piece))/5)
	return string([]rune(strings.Repeat(piece, lines))[:59999]) + "."
}

func TestPromptsArriveExactly(t *testing.T) {
	for name, c := range map[string]struct {
		faults   []site.Fault
		lines    int
		attached bool
	}{
		"inline":     {nil, 200, false},
		"many lines": {nil, 3000, true},
		"by paste":   {with(site.PasteOnly), 200, true},
	} {
		for _, editor := range []string{"plain", "ProseMirror"} {
			t.Run(name+"/"+editor, func(t *testing.T) {
				t.Parallel()
				eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
					options := site.Options{Layout: layout, Faults: c.faults}
					if editor == "ProseMirror" {
						options.ProseMirror = proseMirror(t)
					}
					r := newRig(t, options)
					r.Equal([]string{r.exchange().Prompt}, r.site.Prompts())

					turn := r.next()
					turn.Prompt += longText(c.lines)
					reply, err := r.ask(&turn)
					r.answers(turn, reply, err)
					arrived := r.site.Prompts()[1]
					r.True(strings.HasPrefix(arrived, turn.ID) && strings.HasSuffix(arrived, turn.Prompt))
					r.Equal(arrived != turn.Prompt, c.attached) // only an attachment has a note before it
				})
			})
		}
	}
}

func TestLineEndsBecomeLineFeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	turn := r.next()
	turn.Prompt = turn.ID + "\r\none\rtwo"
	r.NoErr(r.send(&turn))
	r.Equal(r.site.Prompts(), []string{turn.ID + "\none\ntwo"})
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

// BenchmarkSendLongPrompt measures Send, from an open page to a bound address,
// of 60,000 characters into a real ProseMirror with the default time windows.
func BenchmarkSendLongPrompt(b *testing.B) {
	for _, layout := range []site.Layout{site.LayoutB, site.LayoutC} {
		for _, lines := range []int{20, 200, 3000} {
			b.Run(fmt.Sprintf("%s/%d lines", layout, lines), func(b *testing.B) { benchmarkSend(b, layout, longText(lines)) })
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
