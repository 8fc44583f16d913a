package main

import (
	"fmt"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
)

// narrate tells the run as a dialogue, from its events.
func narrate(e cueline.Event) {
	switch e.Type {
	case controller.EventContextGathered:
		say("cueline", "puts the code, and any test output, in the first prompt")
	case controller.EventTurnRequested:
		fmt.Printf("\nMessage %d\n", e.Round)
	case controller.EventCommandAccepted:
		for _, job := range e.Command.Jobs {
			say("controller", job.Lane+": "+job.Task)
		}
		say("controller", fmt.Sprintf("if all goes well: %q", e.Command.FinalDeliveryText))
	case controller.EventJobStatus:
		switch job := e.Job; {
		case !job.Status.Active():
			say("cueline", e.Summary)
			quote(job.Output)
		case job.Gate && job.Round == 0:
			say("cueline", "runs `"+job.Spec.Task+"` to see what is wrong")
		case job.Gate:
			say("cueline", "takes nobody's word for it, and runs `"+job.Spec.Task+"`")
		}
	case controller.EventCompletionRefused, controller.EventResponseRejected, controller.EventRunCompleted:
		say("cueline", e.Summary)
	}
}

const margin = "              "

func say(who, text string) {
	fmt.Printf("  %-12s%s\n", who, strings.NewReplacer("\n", "\n"+margin, "\t", "    ").Replace(text))
}

func quote(output string) {
	for line := range strings.Lines(output) {
		say("", strings.TrimSpace("| "+line))
	}
}
