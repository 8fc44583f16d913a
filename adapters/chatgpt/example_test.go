package chatgpt_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/controller"
)

// A run directed by ChatGPT, in the installed Chrome or Chromium. To try one
// without an account, see the example of package chatgpttest.
func Example() {
	ctx := context.Background()
	browser, err := chatgpt.New(chatgpt.Options{Model: "Pro"})
	if err != nil {
		log.Fatal(err)
	}
	defer browser.Close()

	// Login returns by itself if the profile is already signed in.
	if err := browser.Login(ctx); err != nil {
		log.Print(err)
		return
	}
	state, err := cueline.Start(ctx, "Fix the failing test.", cueline.Options{Browser: browser})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(state.FinalDeliveryText)
}

// An error has a stable code, and says what to do.
func ExampleBrowser_Check() {
	browser, err := chatgpt.New(chatgpt.Options{Executable: "no-such-browser"})
	if err != nil {
		log.Fatal(err)
	}
	defer browser.Close()

	if problem, ok := errors.AsType[*controller.Error](browser.Check()); ok {
		fmt.Println(problem.Code)
		fmt.Println(problem.Next)
	}
	// Output:
	// BROWSER_MISSING
	// install Chrome or Chromium, or give the path of one
}
