package receipt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
)

// fullRoom is how many entries a list may have. The other limits are multiples
// of the room, which is halved until the receipt fits.
const fullRoom = 40

// The bytes that a text may take, for each unit of room.
const (
	lineBytes     = 8
	evidenceBytes = 40
	proseBytes    = 200
)

// cutMark stands where a text was cut.
const cutMark = "[...]"

// A builder makes one document of a state.
type builder struct {
	state *cueline.State
	// earlier holds the runs that state also stands for, the earliest first.
	earlier []*cueline.State
	*scrubber
	room    int
	leftOut []omission
}

func (b *builder) document() document {
	s := b.state
	doc := document{
		Format: format, RunID: s.RunID, Status: s.Status, Summary: summary(s), Head: s.Head,
		Request:     b.prose(s.Request),
		Claimed:     b.claims(s),
		FollowsUp:   s.Parent,
		EarlierRuns: listed(b, "earlier runs", b.earlier, b.earlierRun),
		Observed:    b.observations(),
		NotVerified: b.notVerified(),
		NotConfined: b.notConfined(),
		Blockers:    b.blockers(),
		NextSteps:   b.nextSteps(),
	}
	if b.private {
		doc.Workdir, doc.Conversation = b.line(s.Workdir), b.line(s.Address)
	}
	doc.LeftOut = append([]omission{}, b.leftOut...)
	return doc
}

func (b *builder) claims(s *cueline.State) claims {
	c := claims{FinalDeliveryText: b.prose(s.FinalDeliveryText), WrittenEarly: s.FinalTextEarly && s.FinalDeliveryText != ""}
	if s.Status == cueline.Blocked {
		c.BlockedReason = b.prose(s.Reason)
	}
	return c
}

func (b *builder) earlierRun(s *cueline.State) earlierRun {
	return earlierRun{RunID: s.RunID, Status: s.Status, Request: b.prose(s.Request), Claimed: b.claims(s), Head: s.Head}
}

// guardsNothing reports a protected pattern that holds only because it matches no file.
func guardsNothing(unmatched bool, status controller.GateStatus) bool {
	return unmatched && status == controller.GatePassed
}

func summary(s *cueline.State) string {
	passed, empty, tested := 0, 0, false
	for _, g := range s.Gates {
		if guardsNothing(g.Unmatched, g.Status) {
			empty++
		} else if g.Status == controller.GatePassed {
			passed++
		}
		tested = tested || g.Kind == controller.GateCheck || g.Kind == controller.GateReview
	}
	switch {
	case s.Status == cueline.Complete && tested && empty > 0:
		return fmt.Sprintf("Complete: %d of %s passed on the final tree, and %s matched nothing.", passed, count(len(s.Gates), "gate"), count(empty, "protected pattern"))
	case s.Status == cueline.Complete && tested:
		return fmt.Sprintf("Complete: %d of %s passed on the final tree.", passed, count(len(s.Gates), "gate"))
	case s.Status == cueline.Complete:
		return "Complete on the controller's word alone: the run had no check and no review."
	case s.Status.Final():
		return fmt.Sprintf("Not complete: the run ended as %s.", s.Status)
	}
	return fmt.Sprintf("Not complete: the run is %s.", s.Status)
}

// line makes outside text fit for one line.
func (b *builder) line(text string) string {
	return b.opening(strings.NewReplacer("\n", " ", "\t", " ").Replace(b.scrub(text)), lineBytes)
}

// prose keeps the opening of outside text, with its line breaks.
func (b *builder) prose(text string) string { return b.opening(b.scrub(text), proseBytes) }

func (b *builder) opening(text string, unit int) string {
	limit := unit * b.room
	if len(text) <= limit {
		return text
	}
	kept := strings.ToValidUTF8(text[:limit], "")
	b.omit("bytes of text", len(text)-len(kept))
	return kept + cutMark
}

// ending keeps the end of an output, where a test or a reviewer sums up.
func (b *builder) ending(text string) string {
	text = b.scrub(text)
	limit := evidenceBytes * b.room
	if len(text) <= limit {
		return text
	}
	kept := strings.ToValidUTF8(text[len(text)-limit:], "")
	b.omit("bytes of text", len(text)-len(kept))
	return cutMark + kept
}

func (b *builder) omit(what string, n int) {
	if n <= 0 {
		return
	}
	if i := slices.IndexFunc(b.leftOut, func(o omission) bool { return o.What == what }); i >= 0 {
		b.leftOut[i].Count += n
		return
	}
	b.leftOut = append(b.leftOut, omission{what, n})
}

// listed converts as many items as there is room for, and notes the rest. The
// result is never nil, so that JSON always has a list.
func listed[T, U any](b *builder, what string, items []T, convert func(T) U) []U {
	kept := make([]U, min(len(items), b.room))
	for i := range kept {
		kept[i] = convert(items[i])
	}
	b.omit(what, len(items)-len(kept))
	return kept
}

// few returns the first names of a list inside an entry.
func (b *builder) few(names []string) (kept []string) {
	for _, name := range names[:min(len(names), 1+b.room/10)] {
		kept = append(kept, b.line(name))
	}
	return kept
}

func count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "y"):
		return fmt.Sprintf("%d %sies", n, strings.TrimSuffix(noun, "y"))
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
