package plan_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/plan"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
)

func Example() {
	// These stand in for OpenAI and for the user's home. A real program sets neither.
	server := openaitest.New(openaitest.Complete("Fixed."))
	defer server.Close()
	home, _ := os.MkdirTemp("", "home")
	defer os.RemoveAll(home)

	ctx := context.Background()
	browser, err := plan.New(plan.Options{Home: home})
	if err != nil {
		log.Panic(err)
	}
	account, err := browser.Account()
	if err != nil {
		account, err = browser.Login(ctx, plan.LoginOptions{
			Show:   openaitest.Visit, // a real program prints or opens the address
			Issuer: server.Issuer, BaseURL: server.BaseURL,
		})
	}
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("Using the ChatGPT plan of", account.Email)

	state, err := cueline.Start(ctx, "Fix the failing test.", cueline.Options{Browser: browser, Store: &fake.Store{}, Runner: &fake.Runner{}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(state.FinalDeliveryText)
	fmt.Println(browser.Logout(ctx))
	// Output:
	// Using the ChatGPT plan of user@example.com
	// Fixed.
	// true <nil>
}
