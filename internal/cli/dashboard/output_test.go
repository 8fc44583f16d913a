package dashboard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/adapters/fake"
)

func TestLiveOutputAndDiffsAreMasked(t *testing.T) {
	const first, second = "dummy-first-half", "dummy-second-half"
	t.Setenv("SHOP_API_KEY", first+second)
	task, say := mouthpiece(t)
	g := newRig(t, fake.Dispatch(work("print", task+" | tee file")), fake.Complete("Done."))
	g.start("Print a key.")
	b := g.open("/runs/test")
	b.click(".job summary", "print")

	fmt.Fprint(say, "key: "+first)
	b.see(".output", "key:")
	g.lacks(g.get("/runs/test/jobs/print"), first) // half a secret matches no rule
	fmt.Fprintln(say, second)
	b.see(".output", "key: [masked]")

	fmt.Fprint(say, strings.Repeat("filler\n", detailBytes/4)+"10%\r100%\n")
	b.see(".output", "filler\n100%")
	b.see(".job h4", "the end of")

	g.NoErr(say.Close())
	g.await("run complete")
	patch := g.get("/runs/test/diff")
	g.has(patch, "key: [masked]")
	g.lacks(patch, first)
}
