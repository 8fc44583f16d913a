package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

const roleVariable = "WORKSPACE_TEST_ROLE"

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(role, Open(Config{Root: os.Args[1], Home: os.Args[2], Key: os.Args[3]})); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func play(role string, w *Workspace) error {
	ctx := context.Background()
	if role == "host" { // locks, and hands the lock to a worker
		lease, err := w.Lock(ctx)
		if err != nil {
			return err
		}
		defer lease.Release()
		worker := exec.Command(os.Args[0], os.Args[1:]...)
		worker.Env = append(os.Environ(), roleVariable+"=worker")
		worker.Stdin, worker.Stdout, worker.ExtraFiles = os.Stdin, os.Stdout, lease.Files()
		return worker.Run()
	}
	// A worker lives until its input ends.
	fmt.Println("working")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
