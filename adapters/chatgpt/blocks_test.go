package chatgpt_test

import (
	"strings"
	"testing"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
)

// rawBlock holds what markdown would change, and a fence of its own.
const rawBlock = "<CueLineBlock fix msg_1>\n" +
	"pkg/__init__.py\n<<<<<<< SEARCH\n\tif a*b*c {  \n=======\n\n    path = \"C:\\\\new\" &amp; <b>\n\n\n" +
	"```\n# heading\n```\n>>>>>>> REPLACE\n" +
	"</CueLineBlock fix msg_1>"

func TestRawBlocksArriveExactlyOrTheReplyFails(t *testing.T) {
	forms := map[string]func(id string) string{
		"one fence":     func(id string) string { return "Here.\n\n````\n" + command(id) + "\n" + rawBlock + "\n````" },
		"own fence":     func(id string) string { return fenced(id) + "\n\n````text\n" + rawBlock + "\n````" },
		"too short one": func(id string) string { return fenced(id) + "\n\n```\n" + rawBlock + "\n```" },
		"no fence":      func(id string) string { return fenced(id) + "\n\n" + rawBlock },
	}
	cases := []struct {
		faults  []site.Fault
		refused string // the forms that cannot be had exactly
	}{
		{nil, ""},
		{with(site.BrokenCopy, site.ComponentReply), "too short one, no fence"},
		{with(site.RenderedCopy), "too short one, no fence"},
		{with(site.Citations), "too short one, no fence"},
		{with(site.ClippedCode), ""},
		{with(site.ClippedCode, site.RenderedCopy), "one fence, own fence, too short one, no fence"},
	}
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
				r := newRig(t, site.Options{Layout: layout, Respond: answering(form)})
				for _, c := range cases {
					t.Log("faults:", c.faults)
					r.site.SetFaults(c.faults...)
					turn := r.next()
					reply, err := r.ask(&turn)
					if strings.Contains(c.refused, name) {
						r.fails(err, failed, chatgpt.CodeReplyUnreadable)
						continue
					}
					r.answers(turn, reply, err)
					r.Equal(strings.Count(reply.Text+"\n", "\n"+rawBlock+"\n"), 1)
				}
			})
		})
	}
}
