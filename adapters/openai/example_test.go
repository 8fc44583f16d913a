package openai_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/openai"
)

func Example() {
	browser, err := openai.New(openai.Options{Model: "qwen3", BaseURL: "http://localhost:11434/v1"})
	if err != nil {
		log.Fatal(err)
	}
	state, err := cueline.Start(context.Background(), "Fix the failing test.", cueline.Options{Browser: browser})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.FinalDeliveryText)
}
