package command_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/command"
)

func Example() {
	browser, err := command.New(command.Options{Argv: []string{"claude", "-p"}, SecretEnv: []string{"ANTHROPIC_API_KEY"}})
	if err != nil {
		log.Fatal(err)
	}
	state, err := cueline.Start(context.Background(), "Fix the failing test.", cueline.Options{Browser: browser})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.FinalDeliveryText)
}
