package relay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/envelope"
)

func Example() {
	ctx := context.Background()
	opts := cueline.Options{Browser: relay.New(relay.Options{}), Runner: &fake.Runner{}, Store: &fake.Store{}}
	state, err := cueline.Start(ctx, "Say hello.", opts)
	if state == nil {
		log.Fatal(err)
	}
	fmt.Println(state.Pause.Code)

	// A person would carry the prompt to a chat, and its reply back.
	seen, _ := envelope.ReadObservation(state.Turn.Prompt)
	reply := envelope.Command{Identity: seen.Identity, Action: envelope.Complete, FinalDeliveryText: "Hello."}.Envelope()

	if _, err = cueline.Signal(ctx, state.RunID, cueline.Answer{TurnID: state.Turn.ID, Text: reply}, opts); err != nil {
		log.Fatal(err)
	}
	if state, err = cueline.Continue(ctx, state.RunID, opts); err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Status, state.FinalDeliveryText)
	// Output:
	// RELAY_WAITING
	// complete Hello.
}
