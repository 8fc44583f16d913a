package mcpserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/matryer/is"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/routing"
)

// TestMain lets the test binary be a server: BINARY serve HOME ROOT.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "serve" {
		goleak.VerifyTestMain(m)
	}
	d := &drivers{life: context.Background(), opts: cueline.Options{Home: os.Args[2], Routing: routing.Default()}}
	if err := Serve(d.life, d.config(os.Args[3])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	d.running.Wait()
}

func serverCommand(t *testing.T, home, root string) *exec.Cmd {
	self, err := os.Executable()
	is.New(t).NoErr(err)
	return exec.Command(self, "serve", home, root)
}

func TestAnotherServerTakesOverOnStdio(t *testing.T) {
	is := is.New(t)
	home, root := t.TempDir(), t.TempDir()
	process := serverCommand(t, home, root)
	first := connect(t, &mcp.CommandTransport{Command: process})
	pending := first.answer(first.lead("r"), writeHello())
	is.NoErr(first.Close())
	is.True(process.ProcessState.Success()) // it left by itself when its input closed

	second := connect(t, &mcp.CommandTransport{Command: serverCommand(t, home, root)})
	is.Equal(second.answer(pending, fake.Complete("Written.")).Status, cueline.Complete)
}
