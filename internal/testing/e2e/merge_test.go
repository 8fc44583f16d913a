//go:build unix

package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
)

func TestKillInTheMiddleOfAMerge(t *testing.T) {
	t.Parallel()
	const files = 1500
	many := job("many", envelope.Work, fmt.Sprintf("for i in $(seq %d); do echo new $i >file$i; done; echo theirs >>shared", files))
	many.Isolated = true
	run := script{fake.Finish("Done.", many)}.serve(t)

	// The kill races the merge, so it is tried until it has cut one short.
	for cutShort := false; !cutShort; {
		u := newUser(t)
		u.NoErr(os.WriteFile(u.path("project/shared"), []byte("the user's\n"), 0o644))
		d := u.start(run...)
		d.await("merge:2 running")
		for !u.exists("project/file1") {
			runtime.Gosched()
		}
		d.end(os.Kill)
		cutShort = !u.exists("project/file999") // the last by name

		u.Equal(u.cueline("continue", "test"), "Done.\n")
		state := u.verified()
		u.True(state.Jobs[0].Merged)
		u.True(state.Jobs[1].Late || !cutShort) // the next driver finished the merge
		u.Equal(state.Changes.Total, files+1)   // and so no temporary file is left
		for i := 1; i <= files; i++ {
			u.Equal(u.read(fmt.Sprint("project/file", i)), fmt.Sprintln("new", i))
		}
		u.Equal(u.read("project/shared"), "the user's\ntheirs\n")

		u.cueline("undo", "test", "--yes")
		left, err := os.ReadDir(u.path("project"))
		u.True(err == nil && len(left) == 1 && strings.HasSuffix(u.read("project/shared"), "user's\n"))
	}
}

func (u *user) exists(name string) bool {
	_, err := os.Lstat(u.path(name))
	return err == nil
}
