// Command contextscore measures how often the first prompt's context holds the
// lines that a real fix changed.
//
//	contextscore score [-budget N] [-half 1|2] [-v] CLONES TASKS.jsonl...
//	contextscore tasks [-n N] CLONES OWNER/NAME... > TASKS.jsonl
//
// CLONES is a folder with a git clone, bare or not, at OWNER/NAME for each
// repository. The clones are only read.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
)

// A task is one line of a task file: a request, and what its real fix changed.
type task struct {
	ID      string `json:"instance_id"`
	Repo    string `json:"repo"`
	Base    string `json:"base_commit"`
	Request string `json:"problem_statement"`
	File    string `json:"file"`
	Lines   []int  `json:"lines"` // of File at Base
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "contextscore:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	usage := errors.New("give either \"score CLONES TASKS.jsonl...\" or \"tasks CLONES OWNER/NAME...\"")
	if len(args) == 0 {
		return usage
	}
	var s scorer
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.IntVar(&s.budget, "budget", 52_000, "score: the characters that the context may take")
	flags.IntVar(&s.half, "half", 0, "score: only the odd (1) or the even (2) lines of each task file")
	flags.BoolVar(&s.verbose, "v", false, "score: print each task's result")
	most := flags.Int("n", 40, "tasks: how many to make from each repository")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	switch {
	case flags.NArg() < 2:
		return usage
	case args[0] == "score":
		s.clones, s.out = flags.Arg(0), out
		return s.score(ctx, flags.Args()[1:])
	case args[0] == "tasks":
		return writeTasks(ctx, out, flags.Arg(0), flags.Args()[1:], *most)
	}
	return usage
}
