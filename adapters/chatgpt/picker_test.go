package chatgpt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
)

// modelUsed has one round with the given model, and returns the label that it records.
func (r *rig) modelUsed(model string) string {
	r.Helper()
	r.options.Model = model
	r.reopen()
	turn := r.next()
	reply, err := r.ask(&turn)
	r.answers(turn, reply, err)
	return reply.ModelRequested
}

func TestAModelThatIsNotOfferedLeavesTheLevelAsItWas(t *testing.T) {
	eachLayout(t, "ABC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout}, model("Ultra"))
		turn := r.next()
		coded := wantError(t, r.send(&turn), person, chatgpt.CodeModelUnavailable)
		r.True(strings.Contains(coded.Message, "Instant, Medium, High, Extra High, 5.6 Pro"))
		r.Equal(len(r.site.Prompts()), 0)
		r.Equal(r.modelUsed(""), "High")
	})
}

func TestALockedLevelLeavesTheLevelAsItWas(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{Layout: site.LayoutC, Faults: with(site.ModelLimit)}, model("Pro"))
	turn := r.next()
	r.fails(r.send(&turn), person, chatgpt.CodeModelUnavailable)
	r.site.SetFaults()
	r.Equal(r.modelUsed(""), "High")
}

func TestALevelIsNamedInEnglishOrAsTheSiteShowsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{Layout: site.LayoutC, Faults: with(site.Translated)})
	r.Equal(r.modelUsed("Pro"), "5.6 Pro")
	r.Equal(r.modelUsed("Medium"), "中程度")
	r.Equal(r.modelUsed("非常に高い"), "非常に高い")
}

func TestAFamilyIsChosenFromTheListBehindTheSlider(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{Layout: site.LayoutC})
	r.Equal(r.modelUsed("GPT-5.6 Sol"), "GPT-5.6 Sol")
	r.True(slices.Contains(r.site.Clicks(), "GPT-5.6 Sol"))
}
