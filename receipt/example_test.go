package receipt_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/receipt"
)

func Example() {
	ctx := context.Background()
	opts := cueline.Options{Browser: fake.NewBrowser(fake.Complete("All tests pass.")), Runner: &fake.Runner{}, Store: &fake.Store{}, RunID: "nightly-42"}
	state, err := cueline.Start(ctx, "Fix the failing test.", opts)
	if err != nil {
		log.Fatal(err)
	}
	saved := receipt.New(state, receipt.Options{}).Markdown()
	opening, _, _ := strings.Cut(saved, "### Request")
	fmt.Print(opening)

	// Later, hold the log to the receipt.
	runID, head, err := receipt.Head([]byte(saved))
	if err != nil {
		log.Fatal(err)
	}
	_, err = cueline.Verify(ctx, runID, head, opts)
	fmt.Println("verified:", err == nil)
	// Output:
	// ## cueline receipt for `nightly-42`
	//
	// **Complete on the controller's word alone: the run had no check and no review.**
	//
	// verified: true
}
