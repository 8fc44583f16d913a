package builtin_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
)

func ExampleLanes_Edit() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	dir, err = filepath.EvalSymlinks(dir)
	check(err)
	root := filepath.Join(dir, "project")
	check(os.Mkdir(root, 0o700))

	rules, err := workspace.ReadRules(ctx, root)
	check(err)
	w := workspace.Open(workspace.Config{Root: root, Home: filepath.Join(dir, "home"), Key: "run", Rules: rules})
	lease, err := w.Lock(ctx)
	check(err)
	defer lease.Release()

	lanes := builtin.New(w, secret.NewMasker(nil, nil).Mask)
	edit, err := lanes.Edit(ctx, builtin.EditJob{ID: "job", Dir: ".", Task: "hello.txt\n<<<<<<< WRITE\nHello.\n>>>>>>> END"})
	check(err)
	read, err := lanes.Read(ctx, ".", "hello.txt")
	check(err)
	fmt.Print(edit.Output, read.Output)
	// Output:
	// added hello.txt: 1 line written
	// ==> hello.txt (lines 1-1 of 1) <==
	// Hello.
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
