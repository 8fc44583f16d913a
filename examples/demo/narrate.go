package main

import (
	"fmt"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
)

// narrate tells the run as a dialogue, from its events.
func narrate(e cueline.Event) {
	switch e.Type {
	case controller.EventTurnRequested:
		fmt.Printf("\nRound %d\n", e.Round)
	case controller.EventCommandAccepted:
		if e.Command.Action == envelope.Complete {
			say("controller", fmt.Sprintf("complete: %q", e.Command.FinalDeliveryText))
		}
		for _, job := range e.Command.Jobs {
			say("controller", job.Lane+": "+job.Task)
		}
	case controller.EventJobStatus:
		switch job := e.Job; {
		case !job.Status.Active():
			say("cueline", e.Summary)
			quote(job.Output)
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
