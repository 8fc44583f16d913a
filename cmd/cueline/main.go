// Cueline lets a ChatGPT conversation direct durable work on this machine.
// Run it without arguments for its commands.
package main

import (
	"context"
	"os"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli"
)

func main() {
	cueline.Keeper()
	os.Exit(cli.Main(context.Background(), os.Args[1:]))
}
