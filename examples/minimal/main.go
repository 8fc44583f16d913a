// Minimal is the least program that embeds the loop. Its controller is a script:
// put chatgpt, openai or command in its place to have a model direct the work.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func main() {
	state, err := cueline.Start(context.Background(), "Say hello.", cueline.Options{
		Browser: fake.NewBrowser(fake.Complete("Hello.")),
		Runner:  &fake.Runner{},
		Store:   &fake.Store{},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Status, state.FinalDeliveryText)
}
