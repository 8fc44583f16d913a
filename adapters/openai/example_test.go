package openai_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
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

// With Responses the reply is written on the server, so it outlives the process
// that asked for it.
func Example_responses() {
	server := openaitest.New(func(context.Context, string) string { return "A reply." }) // stands in for OpenAI
	defer server.Close()
	opts := openai.Options{
		Model: "gpt-6.2-sol", API: openai.Responses, Effort: "high", MaxOutputTokens: 50_000,
		BaseURL: server.BaseURL, APIKey: openaitest.Key,
	}
	ctx, turn := context.Background(), controller.Turn{ID: "turn_1", Prompt: "A prompt."}

	beforeCrash, err := openai.New(opts)
	if err != nil {
		log.Panic(err)
	}
	delivery, err := beforeCrash.Send(ctx, turn)
	if err != nil {
		log.Panic(err)
	}
	turn.Address = delivery.Address // the response's id, which a run keeps in its log

	afterCrash, err := openai.New(opts)
	if err != nil {
		log.Panic(err)
	}
	reply, err := afterCrash.Await(ctx, turn)
	fmt.Println(reply.Text, err, server.Started())
	// Output: A reply. <nil> 1
}

func Example_noStore() {
	server := openaitest.New(openaitest.Complete("Fixed.")) // stands in for OpenAI
	defer server.Close()
	browser, err := openai.New(openai.Options{
		Model: "gpt-6.2-sol", API: openai.Responses, NoStore: true,
		BaseURL: server.BaseURL, APIKey: openaitest.Key,
	})
	if err != nil {
		log.Panic(err)
	}
	state, err := cueline.Start(context.Background(), "Fix the failing test.", cueline.Options{Browser: browser, Store: &fake.Store{}, Runner: &fake.Runner{}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(state.FinalDeliveryText, state.Usage[0].OutputTokens)
	// Output: Fixed. 7
}

func ExampleBrowser_CancelTurn() {
	server := openaitest.New(func(ctx context.Context, _ string) string { <-ctx.Done(); return "" }) // thinks for ever
	defer server.Close()
	browser, err := openai.New(openai.Options{Model: "gpt-5.5-pro", BaseURL: server.BaseURL, APIKey: openaitest.Key})
	if err != nil {
		log.Panic(err)
	}
	ctx, turn := context.Background(), controller.Turn{ID: "turn_1", Prompt: "A prompt."}
	delivery, err := browser.Send(ctx, turn)
	if err != nil {
		log.Panic(err)
	}
	turn.Address = delivery.Address
	if err := browser.CancelTurn(ctx, turn); err != nil {
		log.Panic(err)
	}
	_, err = browser.Await(ctx, turn)
	fmt.Println(err)
	// Output: OPENAI_REPLY_EMPTY: the response was cancelled; continue the run, perhaps with another model
}

func ExampleBrowser_CanUpload() {
	for _, api := range []openai.API{openai.Responses, openai.Chat} {
		browser, err := openai.New(openai.Options{Model: "gpt-6.2-sol", API: api, APIKey: "your key"})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(browser.CanUpload(controller.Upload{Name: "screen.png", MediaType: "image/png", Size: 80_000}))
	}
	// Output:
	// <nil>
	// OPENAI_UPLOAD_REFUSED: "screen.png" cannot be sent through Chat Completions; add --api responses
}
