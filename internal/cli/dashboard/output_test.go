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
	task, say := pipedTask(t)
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
	patch := g.get("/runs/test/diff", "path", "file")
	g.has(patch, "key: [masked]")
	g.lacks(patch, first)
}

func TestOutputWithoutSpacesGrows(t *testing.T) {
	task, say := pipedTask(t)
	g := newRig(t, fake.Dispatch(advise("print", task)))
	g.sh("echo DB_PASSWORD=dummy-from-the-file >.env")
	g.start("Print dots.")
	b := g.open("/runs/test")
	b.click(".job summary", "print")
	fmt.Fprint(say, "Testing....")
	b.see(".output", "Testing....")
	fmt.Fprint(say, "dummy-from-the-file正在编译"+"译"[:2])
	b.see(".output", "....[masked]正在编译")
	g.lacks(b.text(".output"), "\uFFFD")
	fmt.Fprint(say, "译"[2:]+strings.Repeat("好", detailBytes)+"完")
	b.see(".output", "好好完")
}

func TestOutputStandsStillWhileScrolledUp(t *testing.T) {
	task, say := pipedTask(t)
	g := newRig(t, fake.Dispatch(advise("print", task)))
	g.start("Print a lot.")
	b := g.open("/runs/test")
	b.click(".job summary", "print")
	printFrom := func(from int) {
		for n := range 1000 {
			fmt.Fprintf(say, "line %d %090d\n", from+n, 0)
		}
	}
	printFrom(1000)
	b.see(".output", "line 1999")
	const view = `() => { const output = document.querySelector(".output"); return output.scrollTop + output.textContent }`
	b.eval(`() => document.querySelector(".output").scrollTop = -2000`)
	before := b.eval(view)

	printFrom(2000)
	b.see(".job h4", "the end of 202.0 kB")
	g.True(b.eval(view) == before)
	b.eval(`() => document.querySelector(".output").scrollTop = 0`)
	b.see(".output", "line 2999")
}
