package receipt

import (
	"fmt"
	"slices"
	"strings"
)

// graph draws jobs as a Mermaid flowchart: a box for each round, and an arrow
// to each job from those that it waited for, merged or tested. The names of nodes are ours.
func graph(jobs []job) string {
	var nodes, arrows strings.Builder
	for i, j := range jobs {
		if i == 0 || j.Round != jobs[i-1].Round {
			fmt.Fprintf(&nodes, "  subgraph r%d [\"%sRound %d\"]\n", j.Round, provided(j.Round == 0, "Before "), max(j.Round, 1))
		}
		fmt.Fprintf(&nodes, "    j%d[\"%s<br>%s\"]\n", i, label(j.Key), label(strings.ReplaceAll(string(j.Status), "_", " ")))
		if last := i == len(jobs)-1; last || j.Round != jobs[i+1].Round {
			nodes.WriteString("  end\n")
			if !last {
				fmt.Fprintf(&arrows, "  r%d -.-> r%d\n", j.Round, jobs[i+1].Round)
			}
		}
		for _, key := range append(slices.Clone(j.After), j.For) {
			if from := slices.IndexFunc(jobs, func(j job) bool { return j.Key == key }); from >= 0 && from != i {
				fmt.Fprintf(&arrows, "  j%d --> j%d\n", from, i)
			}
		}
	}
	return "flowchart LR\n" + nodes.String() + arrows.String()
}

// label writes as an entity each character that Mermaid could read as syntax,
// Markdown or HTML. A colon before a digit, as in check:1, is none of those.
func label(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', r == ' ', r == '-',
			r == ':' && strings.IndexAny(text[i+1:], "0123456789") == 0:
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
