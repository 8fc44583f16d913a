package checkpoint

import (
	"context"
	"fmt"
	"os"
	"testing"
)

const childVariable = "CHECKPOINT_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	w := Open(Config{Root: os.Args[1], Home: os.Args[2], Run: "child", Project: "project"})
	if _, err := w.Take(context.Background(), Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
