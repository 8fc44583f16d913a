package chatgpt_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
)

func TestConformance(t *testing.T) {
	eachLayout(t, "ABC", func(t *testing.T, layout site.Layout) {
		adaptertest.TestBrowser(t, func(t *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
			r := newRig(t, site.Options{Layout: layout, Respond: func(ctx context.Context, prompts []string) (string, error) {
				return model(ctx, prompts[len(prompts)-1]), nil
			}}, func(o *chatgpt.Options) { o.SendTimeout = 12 * time.Second })
			return adaptertest.BrowserHarness{
				Open:               func() controller.BrowserAdapter { r.reopen(); return r.adapter },
				KeepsConversations: true,
			}
		})
	})
}

func TestSendSkipsATurnThatThePageHolds(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout})
		turn := r.exchange()
		unrecorded := turn
		unrecorded.Address = ""
		r.NoErr(r.send(&unrecorded))
		r.Equal(unrecorded.Address, turn.Address)
		r.reopen()
		r.NoErr(r.send(&turn))
		r.Equal(len(r.site.Prompts()), 1)
	})
}

func TestAQuotedIDIsNotTheTurn(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		const quoted = "turn_0000000000000002"
		r := newRig(t, site.Options{Layout: layout, Respond: answering(func(id string) string { return quoted + "\n\n" + fenced(id) })})
		first := r.next()
		first.ID = quoted + "0" // The other id is also its beginning.
		first.Prompt = first.ID + "\n" + quoted
		_, err := r.ask(&first)
		r.NoErr(err)
		r.exchange()
		r.Equal(len(r.site.Prompts()), 2)
	})
}

func TestAnEarlierReplyIsFoundOutOfView(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.UnmountedTurns)})
		first := r.exchange()
		r.exchange()
		r.reopen()
		reply, err := r.adapter.Await(r.ctx, first)
		r.answers(first, reply, err)
	})
}

func TestAnEmptyPageProvesNothing(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout})
		turn := r.exchange()
		r.site.SetFaults(site.HistoryMissing)
		briefLoad(&r.options)
		r.reopen()
		_, err := r.adapter.Await(r.ctx, turn)
		r.fails(err, person, chatgpt.CodeConversationMissing)
		r.fails(r.send(&turn), person, chatgpt.CodeConversationMissing)
		r.Equal(len(r.site.Prompts()), 1)
	})
}

func TestADeletedConversationIsNotReplacedInSilence(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	r.address = r.site.URL + "/c/11111111-1111-4111-8111-111111111111"
	turn := r.next()
	r.fails(r.send(&turn), person, chatgpt.CodeConversationMissing)
	r.Equal(len(r.site.Prompts()), 0)
}

func TestALaterMessageEndsATurnWithNoReply(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.NoReply)})
		turn := r.next()
		r.NoErr(r.send(&turn))
		r.site.SetFaults()
		r.exchange()
		_, err := r.adapter.Await(r.ctx, turn)
		r.fails(err, failed, chatgpt.CodeReplyFailed)
	})
}

func TestAFailedTurnDoesNotTaintTheNext(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.WentWrong)})
		turn := r.next()
		_, err := r.ask(&turn)
		r.fails(err, failed, chatgpt.CodeReplyFailed)
		r.site.SetFaults()
		r.exchange()
	})
}

func TestAFullConversationRollsOverInsideItsProject(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		const project = "/g/g-p-0123abcd-cueline"
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.Full)}, func(o *chatgpt.Options) { o.URL += project + "/project" })
		full := r.exchange().Address
		r.True(strings.HasPrefix(full, r.site.URL+project+"/c/"))

		r.options.URL, r.address = full, ""
		r.reopen()
		turn := r.next()
		_, err := r.ask(&turn)
		r.Equal(turn.Address, full) // a conversation named by URL is used
		r.fails(err, controller.ErrConversationFull, chatgpt.CodeConversationFull)

		for range 2 { // The second adapter has only the page to tell it.
			r.address = ""
			next := r.exchange().Address
			r.True(next != full && strings.HasPrefix(next, r.site.URL+project+"/c/"))
			r.reopen()
		}
		r.Equal(len(r.site.Prompts()), 4)
	})
}

func TestAnAddressOpensOnTheConfiguredSite(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	var visits atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer other.Close()
	turn := r.exchange()

	moved := turn
	moved.Address = strings.Replace(turn.Address, r.site.URL, other.URL, 1)
	reply, err := r.adapter.Await(r.ctx, moved)
	r.answers(turn, reply, err)
	r.Equal(visits.Load(), int32(0))

	r.options.URL = ""
	r.reopen()
	reply, err = r.adapter.Await(r.ctx, turn)
	r.answers(turn, reply, err) // with no site configured, it opens where it was made
}

func TestASignInOnAnotherOriginIsNotTypedInto(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	front := httptest.NewServer(http.RedirectHandler(r.site.URL, http.StatusFound))
	defer front.Close()
	r.options.URL = front.URL
	r.reopen()
	turn := r.next()
	r.fails(r.send(&turn), person, chatgpt.CodeSignInRequired)
	r.Equal(len(r.site.Clicks()), 0)
}

func TestASiteThatIsDownIsTriedLater(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	r.NoErr(r.site.Close())
	r.fails(r.adapter.Ready(r.ctx), tryLater, chatgpt.CodeUnavailable)
}

func TestAnotherRunContinuesAConversation(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.UnmountedTurns)})
		address := r.exchange().Address
		r.run += "/follow-up"
		r.Equal(r.exchange().Address, address)

		r.run += "/in another process"
		r.reopen()
		r.NoErr(r.adapter.Ready(r.ctx))
		r.Equal(r.exchange().Address, address)
		r.Equal(len(r.site.Prompts()), 3)
	})
}

func TestTheAdapterAsksForAChatModelsPrompts(t *testing.T) {
	info := new(chatgpt.Browser).Describe()
	is.New(t).Equal(info, controller.AdapterInfo{Name: "chatgpt", PromptBudget: 60_000, PlainEvidence: true})
}

func TestSendsArePaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{}, func(o *chatgpt.Options) { o.Pace = time.Hour })
	r.exchange()
	ctx, cancel := context.WithTimeout(r.ctx, time.Second)
	defer cancel()
	_, err := r.adapter.Send(ctx, r.next())
	r.True(errors.Is(err, context.DeadlineExceeded))
	r.Equal(len(r.site.Prompts()), 1)
}

func TestCloseEndsACallUnderWay(t *testing.T) {
	t.Parallel()
	respond, _ := thinker()
	r := newRig(t, site.Options{Respond: respond})
	turn := r.next()
	r.NoErr(r.send(&turn))
	done := make(chan error)
	go func() {
		_, err := r.adapter.Await(r.ctx, turn)
		done <- err
	}()
	r.NoErr(r.adapter.Close())
	r.True(strings.Contains((<-done).Error(), "closed"))
	r.True(strings.Contains(r.adapter.Ready(r.ctx).Error(), "closed"))
}
