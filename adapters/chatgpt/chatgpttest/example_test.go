package chatgpttest_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
)

// One turn through the chatgpt adapter, in the installed Chrome or Chromium.
func Example() {
	profile, err := os.MkdirTemp("", "profile")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(profile)
	fmt.Println(oneTurn(context.Background(), profile))
}

func oneTurn(ctx context.Context, profile string) (string, error) {
	site, err := chatgpttest.NewServer(chatgpttest.Options{
		Layout:  chatgpttest.LayoutC,
		Faults:  []chatgpttest.Fault{chatgpttest.SlowHydration},
		Respond: func(context.Context, []string) (string, error) { return "**Hello.**", nil },
	})
	if err != nil {
		return "", err
	}
	defer site.Close()
	browser, err := chatgpt.New(chatgpt.Options{URL: site.URL, ProfileDir: profile, Headless: true})
	if err != nil {
		return "", err
	}
	defer browser.Close()

	turn := controller.Turn{ID: "turn_1", RunID: "example", Prompt: "turn_1\nSay hello."}
	delivery, err := browser.Send(ctx, turn)
	if err != nil {
		return "", err
	}
	turn.Address = delivery.Address
	reply, err := browser.Await(ctx, turn)
	return reply.Text, err
}

func ExampleServer_SetFaults() {
	site, err := chatgpttest.NewServer(chatgpttest.Options{
		Respond: func(context.Context, []string) (string, error) { return "Hello.", nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer site.Close()
	visit := func() {
		if response, err := http.Get(site.URL + "/"); err == nil {
			defer response.Body.Close()
			fmt.Println(response.Request.URL.Path)
		}
	}

	site.SetFaults(chatgpttest.SignInWall)
	visit()
	site.SetFaults()
	visit()
	// Output:
	// /auth/login
	// /
}
