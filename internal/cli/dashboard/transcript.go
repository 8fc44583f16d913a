package dashboard

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

const (
	// roundsShown is how many rounds a page loads at a time.
	roundsShown = 20
	// maxRemark is the most characters of a reply or a notice that a round shows.
	maxRemark = 4000
)

// A transcript is a run's events told as a conversation. It leaves out the long
// texts, which a page fetches when they are opened.
type transcript struct {
	rounds []round
	// head is the sequence of the last event added, and prompted that of the last prompt.
	head, prompted int64
	askedAt        time.Time
	// notes holds the sequence of each of the user's notes.
	notes []int64
	// active holds the round of each job whose end is not in the log, by its id.
	active map[string]int
	// questionOpen says that the next note answers a question.
	questionOpen bool
	// pausedToAsk says that the run paused only to ask the user something. The
	// question and its answer tell of that already.
	pausedToAsk bool
}

type round struct {
	Number  int
	At      time.Time
	entries []entry
	// changed is the sequence of the last event that bore on the round.
	changed int64
	// unsettled says that events of later rounds can change how it looks, as when a
	// note is delivered or an isolated job is merged.
	unsettled bool
}

type entryKind string

const (
	promptEntry  entryKind = "prompt"
	contextEntry entryKind = "context"
	replyEntry   entryKind = "reply"
	jobsEntry    entryKind = "jobs"
	personEntry  entryKind = "person"
	noticeEntry  entryKind = "notice"
	problemEntry entryKind = "problem"
)

type entry struct {
	Kind     entryKind
	Sequence int64
	Label    string
	Text     string
	// Size is that of a whole prompt, context or reply.
	Size int64
	// Parts belongs to a context.
	Parts []controller.ContextPart
	// Took, Action, Names and Question belong to a reply.
	Took     time.Duration
	Action   envelope.Action
	Names    []string
	Question string
	jobIDs   []string
}

func (t *transcript) add(e cueline.Event) {
	t.head = e.Sequence
	if len(t.rounds) == 0 || e.Round > t.rounds[len(t.rounds)-1].Number {
		t.rounds = append(t.rounds, round{Number: max(1, e.Round), At: e.Timestamp})
	}
	r := &t.rounds[len(t.rounds)-1]
	switch e.Type {
	case controller.EventContextGathered:
		var context struct{ Parts []controller.ContextPart }
		_ = json.Unmarshal(e.Payload, &context) // Without parts, the text is still shown.
		r.add(e, contextEntry, "", "").Parts = context.Parts
	case controller.EventTurnRequested:
		t.askedAt, t.prompted = e.Timestamp, e.Sequence
		r.add(e, promptEntry, "Prompt", "")
	case controller.EventRepairRequested:
		t.askedAt, t.prompted = e.Timestamp, e.Sequence
		r.add(e, promptEntry, "Repair prompt", "")
	case controller.EventTurnRevised:
		t.prompted = e.Sequence
		r.add(e, promptEntry, "Prompt with your note", "")
	case controller.EventResponseReceived:
		r.add(e, replyEntry, "", remarkIn(e.Text)).Took = e.Timestamp.Sub(t.askedAt)
	case controller.EventCommandAccepted:
		r.attach(e.Command)
		t.questionOpen = e.Command != nil && e.Command.Question != ""
		r.unsettled = r.unsettled || t.questionOpen
	case controller.EventResponseRejected:
		r.add(e, problemEntry, "Reply rejected", display.Clip(strings.TrimSpace(cmp.Or(e.Text, e.Summary)), maxRemark))
	case controller.EventCompletionRefused, controller.EventTurnFailed:
		r.add(e, problemEntry, "", display.Clip(e.Summary, maxRemark))
	case controller.EventNoteAdded:
		if note := r.add(e, personEntry, "Your note", e.Text); t.questionOpen {
			note.Label = "Your answer"
		}
		t.notes, t.questionOpen, r.unsettled = append(t.notes, e.Sequence), false, true
	case controller.EventApprovalDecided, controller.EventGitAccepted, controller.EventJobInterrupted:
		r.add(e, personEntry, "You", e.Summary)
	case controller.EventCancelRequested:
		if e.Round == 0 { // cueline itself ends a check that keeps the first prompt waiting
			r.add(e, noticeEntry, "", e.Summary)
		} else {
			r.add(e, personEntry, "You", e.Summary)
		}
	case controller.EventTreeObserved:
		r.addOthersChanges(e)
	case controller.EventRunPaused:
		t.addPause(r, e)
	case controller.EventRunResumed, controller.EventRunUpgraded:
		if !t.pausedToAsk || e.Summary != "run continued" {
			r.add(e, noticeEntry, "", e.Summary)
		}
		t.pausedToAsk = false
	case controller.EventJobRegistered, controller.EventJobStatus:
		if e.Job != nil {
			if e.Type == controller.EventJobStatus && e.Job.Status == runner.Running {
				r.addOthersChanges(e)
				r.changed = e.Sequence
			}
			r = t.addJob(e)
		}
	}
	if len(e.Warnings) > 0 {
		warnings := make([]string, len(e.Warnings))
		for i, warning := range e.Warnings {
			warnings[i] = sentence(warning)
		}
		r.add(e, problemEntry, "Warning", strings.Join(warnings, "\n"))
	}
	r.changed = e.Sequence
}

func (r *round) add(e cueline.Event, kind entryKind, label, text string) *entry {
	r.entries = append(r.entries, entry{Kind: kind, Sequence: e.Sequence, Label: label, Text: text, Size: int64(len(e.Text))})
	return &r.entries[len(r.entries)-1]
}

// addJob returns the round in which the event's job was registered.
func (t *transcript) addJob(e cueline.Event) *round {
	r := &t.rounds[min(t.index(e.Job.Round), len(t.rounds)-1)]
	if delete(t.active, e.Job.ID); e.Job.Status.Active() {
		t.active[e.Job.ID] = r.Number
	}
	r.unsettled = r.unsettled || e.Job.Spec.IsIsolated() || e.Job.Held
	if e.Type == controller.EventJobRegistered {
		group := r.last(jobsEntry)
		if group == nil {
			group = r.add(e, jobsEntry, "", "")
		}
		if group.jobIDs = append(group.jobIDs, e.Job.ID); e.Job.Gate && e.Job.Round == 0 {
			group.Label = "The checks, before any change"
		}
	}
	return r
}

func (t *transcript) addPause(r *round, e cueline.Event) {
	// A pause repeats the problem that caused it.
	if last := r.last(problemEntry); last != nil && strings.HasSuffix(e.Summary, strings.TrimPrefix(last.Text, "no reply")) {
		r.entries = r.entries[:len(r.entries)-1]
	}
	var pause struct{ Code cueline.Code }
	_ = json.Unmarshal(e.Payload, &pause) // With no code, the pause is shown.
	if t.pausedToAsk = asksPerson(pause.Code); !t.pausedToAsk {
		r.add(e, noticeEntry, "", display.Clip(e.Summary, maxRemark))
	}
}

// addOthersChanges tells what a look at the workspace has found, between jobs or at
// the start of one.
func (r *round) addOthersChanges(e cueline.Event) {
	var look struct {
		Seen *struct {
			Step        cueline.Changes
			GitActivity []string `json:"git_activity"`
		}
	}
	if json.Unmarshal(e.Payload, &look) != nil || look.Seen == nil {
		if e.Type == controller.EventTreeObserved { // the look failed
			r.add(e, problemEntry, "", display.Clip(e.Summary, maxRemark))
		}
		return
	}
	found := look.Seen.GitActivity
	if look.Seen.Step.Total > 0 {
		found = slices.Insert(found, 0, look.Seen.Step.String())
	}
	if len(found) > 0 {
		r.add(e, noticeEntry, "Between jobs:", display.Clip(strings.Join(found, "; "), maxRemark))
	}
}

// deliveryOf says what keeps the note at that sequence from the controller, or
// returns "" if the controller has replied to it, or it is no note.
func (t *transcript) deliveryOf(sequence int64, state *cueline.State) string {
	switch unseen := t.notes[max(0, len(t.notes)-len(state.UnseenNotes)):]; {
	case !slices.Contains(unseen, sequence):
		return ""
	case state.Status.Final():
		return "Not delivered: the run ended first"
	case sequence < t.prompted:
		return "In the prompt, with no reply yet"
	}
	return "Waits for the next prompt"
}

// last returns the round's last entry, if it is of that kind.
func (r *round) last(kind entryKind) *entry {
	if n := len(r.entries); n > 0 && r.entries[n-1].Kind == kind {
		return &r.entries[n-1]
	}
	return nil
}

// attach gives the round's last reply the command that was accepted from it.
func (r *round) attach(command *envelope.Command) {
	for i := len(r.entries) - 1; i >= 0 && command != nil; i-- {
		if reply := &r.entries[i]; reply.Kind == replyEntry {
			reply.Action, reply.Names, reply.Question = command.Action, slices.Clone(command.JobIDs), command.Question
			for _, job := range command.Jobs {
				reply.Names = append(reply.Names, job.Key)
			}
			return
		}
	}
}

var openingFence = regexp.MustCompile("`{3,}[a-z]*$")

// remarkIn returns what the controller wrote ahead of its command.
func remarkIn(reply string) string {
	remark, _, _ := strings.Cut(reply, "<CueLineControl>")
	remark, _, _ = strings.Cut(remark, "<CueLineBlock ")
	if len(remark) < len(reply) {
		remark = strings.TrimSpace(remark)
		remark = openingFence.ReplaceAllString(remark, "")
	}
	return strings.Clone(display.Clip(strings.TrimSpace(remark), maxRemark))
}

// index returns the place of the first round with at least that number.
func (t *transcript) index(number int) int {
	i, _ := slices.BinarySearchFunc(t.rounds, number, func(r round, n int) int { return cmp.Compare(r.Number, n) })
	return i
}

// before returns the page of rounds that ends just before that number.
func (t *transcript) before(number int) []round {
	end := t.index(number)
	return t.rounds[max(0, end-roundsShown):end]
}

// changedSince returns the rounds that may look different than they did at that
// event, which includes those whose jobs are still at work.
func (t *transcript) changedSince(sequence int64) []round {
	busy := map[int]bool{}
	for _, number := range t.active {
		busy[number] = true
	}
	var rounds []round
	for _, r := range t.rounds {
		if r.changed > sequence || busy[r.Number] || r.unsettled && t.head > sequence {
			rounds = append(rounds, r)
		}
	}
	return rounds
}
