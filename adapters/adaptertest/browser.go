package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline/controller"
)

// A Model plays the controller at the far end of an adapter. Give it the text that
// arrived there, ending with the new prompt, and pass back what it returns: a reply
// in a markdown code fence. It is safe for concurrent use, and may think until ctx
// is done or the test ends.
type Model func(ctx context.Context, received string) (reply string)

// A BrowserHarness is a service whose replies come from a [Model].
type BrowserHarness struct {
	// Open returns an adapter for the service, as a new process would make it.
	// The suite uses no adapter after it has opened the next.
	Open func() controller.BrowserAdapter
	// KeepsConversations says that the service holds each turn and its reply, so
	// that Await can find them again. Send then does not wait for the Model.
	KeepsConversations bool
	// SendsHistory says that each prompt arrives after the earlier exchanges.
	SendsHistory bool
	// AddressPerTurn says that each Send gives a new address, such as the id of a
	// reply, and not one for the whole conversation.
	AddressPerTurn bool
	// Files returns the content of the files that the Model could see when it last
	// replied. Set it for a [controller.Uploader].
	Files func() [][]byte
	// Credentials returns the secrets with which the adapter has signed in to the
	// service. Set it for a [controller.SecretHolder].
	Credentials func() []string
}

// TestBrowser checks a [controller.BrowserAdapter], and its optional interfaces if
// it has them. It calls setup once for each subtest, which takes at most two replies.
func TestBrowser(t *testing.T, setup func(t *testing.T, model Model) BrowserHarness) {
	for _, test := range []struct {
		name string
		run  func(*browserTest)
	}{
		{"Conversation", (*browserTest).conversation},
		{"NotThere", (*browserTest).notThere},
		{"Interrupted", (*browserTest).interrupted},
		{"RunsAtOnce", (*browserTest).runsAtOnce},
		{"FollowUp", (*browserTest).followUp},
		{"Uploads", (*browserTest).uploads},
		{"CancelTurn", (*browserTest).cancelTurn},
		{"Secrets", (*browserTest).secrets},
	} {
		t.Run(test.name, func(t *testing.T) {
			b := &browserTest{
				t: t, is: is.New(t), ctx: bounded(t),
				thinking: make(chan struct{}, 1), stopped: make(chan struct{}, 1), proceed: make(chan struct{}),
			}
			b.BrowserHarness = setup(t, b.model)
			b.adapter = b.Open()
			test.run(b)
		})
	}
}

type browserTest struct {
	BrowserHarness
	t       *testing.T
	is      *is.I
	ctx     context.Context
	adapter controller.BrowserAdapter
	// The model announces a slow turn on thinking, and answers it once proceed is
	// closed. If its context ends first, it says so on stopped.
	thinking, stopped, proceed chan struct{}

	mu       sync.Mutex
	answered []string
}

const (
	turnMark = "turn_"
	slowRun  = "slow"
	// awkward is text that markdown, HTML, an editor or a shell would change.
	awkward = "__init__.py *.o a*.c `x` $HOME \\n <b>&amp;</b> \"é\" 🙂"
)

func newTurn(runID string, round int, address string, history ...controller.Exchange) controller.Turn {
	id := fmt.Sprintf("%s%s%dx", turnMark, runID, round)
	return controller.Turn{
		ID: id, RunID: runID, Round: round, RequestID: fmt.Sprintf("msg_%s%d", runID, round), Address: address,
		Prompt:  id + "\n" + awkward + "\n\n  # indented\n<CueLineObservation>{}</CueLineObservation>",
		History: func(context.Context) ([]controller.Exchange, error) { return history, nil },
	}
}

// replyTo names the turn without its mark, so that no reply looks like a prompt.
func replyTo(turnID string) string {
	return "<CueLineControl>\n{\"to\": \"" + strings.TrimPrefix(turnID, turnMark) + "\",  \"text\": " + awkward + "}\n</CueLineControl>"
}

func (b *browserTest) model(ctx context.Context, received string) string {
	id, _, _ := strings.Cut(received[max(strings.LastIndex(received, turnMark), 0):], "\n")
	if strings.HasPrefix(id, turnMark+slowRun) {
		announce(b.thinking)
		select {
		case <-b.proceed:
		case <-ctx.Done():
			announce(b.stopped)
			return ""
		case <-b.ctx.Done():
			return ""
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answered = append(b.answered, received)
	return "```\n" + replyTo(id) + "\n```"
}

func announce(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// received returns the texts that the model has answered, and checks their number.
func (b *browserTest) received(want int) []string {
	b.is.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.is.Equal(len(b.answered), want) // the model gets each prompt once
	return b.answered
}

// ask does with a turn what the driver does, and checks the reply.
func (b *browserTest) ask(ctx context.Context, turn *controller.Turn) (string, error) {
	delivery, err := b.adapter.Send(ctx, *turn)
	if delivery.Address != "" {
		turn.Address = delivery.Address
	}
	switch {
	case err != nil:
		return "", err
	case delivery.Reply != nil:
		return checked(*turn, *delivery.Reply)
	case turn.Address == "":
		return "", errors.New("the first Send gave neither a reply nor an address")
	}
	return b.await(ctx, *turn)
}

func (b *browserTest) await(ctx context.Context, turn controller.Turn) (string, error) {
	reply, err := b.adapter.Await(ctx, turn)
	if err != nil {
		return "", err
	}
	return checked(turn, reply)
}

func checked(turn controller.Turn, reply controller.Reply) (string, error) {
	if want := replyTo(turn.ID); !strings.Contains(reply.Text, want) || strings.Count(reply.Text, "<CueLineControl>") != 1 {
		return "", fmt.Errorf("the reply is %q, but the model wrote %q", reply.Text, want)
	}
	return reply.Text, nil
}

func (b *browserTest) conversation() { b.twoTurns("run", 2) }

// A follow-up is a new run that continues an earlier run's conversation.
func (b *browserTest) followUp() { b.twoTurns("next", 1) }

// twoTurns asks a first turn, and then from a new process a second with this identity.
func (b *browserTest) twoTurns(runID string, round int) {
	first := newTurn("run", 1, "")
	reply, err := b.ask(b.ctx, &first)
	b.is.NoErr(err)
	b.is.True(strings.HasSuffix(b.received(1)[0], first.Prompt)) // the prompt arrives exactly

	before := b.adapter
	b.adapter = b.Open()
	if describer, ok := b.adapter.(controller.Describer); ok {
		b.is.True(describer.Describe().Name != "")                                 // an adapter has a name
		b.is.Equal(describer.Describe(), before.(controller.Describer).Describe()) // and keeps it
	}
	history := []controller.Exchange{{Prompt: first.Prompt, Reply: reply}}
	second := newTurn(runID, round, first.Address, history...)
	secondReply, err := b.ask(b.ctx, &second)
	b.is.NoErr(err)
	earlier, exact := strings.CutSuffix(b.received(2)[1], second.Prompt)
	b.is.True(exact) // a later prompt arrives exactly
	if b.SendsHistory {
		_, rest, found := strings.Cut(earlier, first.Prompt)
		b.is.True(found && strings.Contains(rest, reply)) // the history comes first, in order
	}
	if b.KeepsConversations {
		b.is.Equal(second.Address != first.Address, b.AddressPerTurn) // the address changes only if each turn has its own
		_, err := b.await(b.ctx, second)
		b.is.NoErr(err) // a reply can be read again
		history = append(history, controller.Exchange{Prompt: second.Prompt, Reply: secondReply})
		_, err = b.await(b.ctx, newTurn(runID, round+1, second.Address, history...))
		b.is.True(errors.Is(err, controller.ErrNotThere)) // a turn that was never sent is not there
		b.received(2)
	}
}

func (b *browserTest) notThere() {
	_, err := b.await(b.ctx, newTurn("run", 1, ""))
	b.is.True(errors.Is(err, controller.ErrNotThere)) // no turn is at no address
	b.received(0)
}

func (b *browserTest) interrupted() {
	turn := newTurn(slowRun, 1, "")
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	wait := func() (string, error) { return b.ask(ctx, &turn) }
	if b.KeepsConversations {
		delivery, err := b.adapter.Send(ctx, turn)
		b.is.NoErr(err)
		turn.Address = delivery.Address
		wait = func() (string, error) { return b.await(ctx, turn) }
	}
	done := inBackground(func() error { _, err := wait(); return err })
	select {
	case <-b.thinking:
	case err := <-done:
		b.is.NoErr(err)
		b.is.Fail() // there was a reply before the model gave one
	}
	cancel()
	b.is.True(<-done != nil)      // an interrupted call gives no reply
	b.is.True(b.ctx.Err() == nil) // and returns promptly
	close(b.proceed)

	b.adapter = b.Open()
	_, err := b.await(b.ctx, turn)
	if errors.Is(err, controller.ErrNotThere) && !b.KeepsConversations {
		_, err = b.ask(b.ctx, &turn)
	}
	b.is.NoErr(err) // another process finishes the turn
	if b.KeepsConversations {
		b.received(1)
	}
}

func (b *browserTest) runsAtOnce() {
	turns := []controller.Turn{newTurn("left", 1, ""), newTurn("right", 1, "")}
	var runs errgroup.Group
	for i := range turns {
		runs.Go(func() error { _, err := b.ask(b.ctx, &turns[i]); return err })
	}
	b.is.NoErr(runs.Wait()) // each run gets its own reply
	b.received(2)
	if b.KeepsConversations {
		b.is.True(turns[0].Address != turns[1].Address) // and its own conversation
	}
}
