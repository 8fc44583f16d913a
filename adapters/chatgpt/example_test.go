package chatgpt_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
)

// One turn with the stand-in site, in the installed Chrome or Chromium. A
// program would hand the adapter to cueline.Start, and leave out URL.
func Example() {
	if err := oneTurn(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func oneTurn(ctx context.Context) error {
	site, err := chatgpttest.NewServer(chatgpttest.Options{
		Respond: func(context.Context, []string) (string, error) { return "Hello.", nil },
	})
	if err != nil {
		return err
	}
	defer site.Close()
	adapter, err := chatgpt.New(chatgpt.Options{URL: site.URL, Headless: true})
	if err != nil {
		return err
	}
	defer adapter.Close()

	turn := controller.Turn{ID: "turn_1", RunID: "example", Prompt: "turn_1\nSay hello."}
	delivery, err := adapter.Send(ctx, turn)
	if err != nil {
		return err
	}
	turn.Address = delivery.Address
	reply, err := adapter.Await(ctx, turn)
	fmt.Println(reply.Text)
	return err
}
