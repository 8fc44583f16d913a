// Demo shows one whole run, and needs only Go. A script plays the controller;
// the jobs, the check, the log and the receipt are real. It works in a temporary
// folder, which it removes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/receipt"
)

const request = "The tests fail. Fix the code, not the tests."

func main() {
	cueline.Keeper()
	log.SetFlags(0)
	chrome := flag.String("chrome", "", "the `program` to use as the browser (default: an installed Chrome or Chromium)")
	flag.Parse()
	if err := run(*chrome); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run(chrome string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "cueline-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	opts := cueline.Options{RunID: "demo", Home: filepath.Join(dir, "home"), Workdir: filepath.Join(dir, "project"), OnEvent: narrate}
	if err := os.CopyFS(opts.Workdir, project()); err != nil {
		return err
	}
	fmt.Print("cueline demo: a controller must get a failing Go test fixed, and prove it.\n\n")
	say("request", request)
	say("controller", "a script, not a model; the jobs and the log are real")

	steps, err := setRules(ctx, &opts)
	if err != nil {
		return err
	}
	browser, closeBrowser := openBrowser(ctx, steps, chrome, filepath.Join(dir, "browser"))
	defer closeBrowser()
	opts.Browser = browser

	state, err := cueline.Start(ctx, request, opts)
	if err != nil {
		return err
	}
	if state.Status != cueline.Complete {
		return fmt.Errorf("the run ended as %s: %s", state.Status, state.Reason)
	}
	if _, err := cueline.Verify(ctx, state.RunID, state.Head.Hash, opts); err != nil {
		return err
	}
	say("cueline", fmt.Sprintf("verified the log's %d events", state.Head.Sequence))

	fmt.Print("\nThe receipt, made from that log, is Markdown for a pull request. It begins:\n\n")
	beginning, _, _ := strings.Cut(receipt.New(state, receipt.Options{Home: opts.Home}).Markdown(), "#### Jobs")
	fmt.Print(beginning)
	fmt.Println("The demo removes its files now. With ChatGPT, on a project of your own:")
	fmt.Printf("\n  cueline init\n  cueline run %q\n", request)
	return nil
}
