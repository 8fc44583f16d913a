package dashboard

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/display"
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
	// head is the sequence of the last event added.
	head    int64
	askedAt time.Time
	// routine says that the run paused only for an approval or a relayed reply.
	// The question and its answer tell of that already.
	routine bool
}

type round struct {
	Number  int
	At      time.Time
	entries []entry
	// changed is the sequence of the last event that bore on the round.
	changed int64
}

type entryKind string

const (
	promptEntry  entryKind = "prompt"
	replyEntry   entryKind = "reply"
	jobsEntry    entryKind = "jobs"
	personEntry  entryKind = "person"
	noticeEntry  entryKind = "notice"
	setbackEntry entryKind = "setback"
)

type entry struct {
	Kind     entryKind
	Sequence int64
	Label    string
	Text     string
	// Size is that of a whole prompt or reply.
	Size int64
	// Took, Action and Names belong to a reply.
	Took   time.Duration
	Action envelope.Action
	Names  []string
	jobIDs []string
}

func (t *transcript) add(e cueline.Event) {
	t.head = e.Sequence
	if len(t.rounds) == 0 || e.Round > t.rounds[len(t.rounds)-1].Number {
		t.rounds = append(t.rounds, round{Number: max(1, e.Round), At: e.Timestamp})
	}
	r := &t.rounds[len(t.rounds)-1]
	say := func(kind entryKind, label, text string) *entry {
		r.entries = append(r.entries, entry{Kind: kind, Sequence: e.Sequence, Label: label, Text: text, Size: int64(len(e.Text))})
		return &r.entries[len(r.entries)-1]
	}

	switch e.Type {
	case controller.EventTurnRequested:
		t.askedAt = e.Timestamp
		say(promptEntry, "Prompt", "")
	case controller.EventRepairRequested:
		t.askedAt = e.Timestamp
		say(promptEntry, "Repair prompt", "")
	case controller.EventResponseReceived:
		say(replyEntry, "", remarkIn(e.Text)).Took = e.Timestamp.Sub(t.askedAt)
	case controller.EventCommandAccepted:
		r.attach(e.Command)
	case controller.EventResponseRejected:
		say(setbackEntry, "Reply rejected", display.Clip(strings.TrimSpace(cmp.Or(e.Text, e.Summary)), maxRemark))
	case controller.EventCompletionRefused, controller.EventTurnFailed:
		say(setbackEntry, "", display.Clip(e.Summary, maxRemark))
	case controller.EventNoteAdded:
		say(personEntry, "Your note", e.Text)
	case controller.EventApprovalDecided, controller.EventCancelRequested:
		say(personEntry, "You", e.Summary)
	case controller.EventRunPaused:
		// A pause repeats the setback that caused it.
		if last := r.last(setbackEntry); last != nil && strings.HasSuffix(e.Summary, strings.TrimPrefix(last.Text, "no reply")) {
			r.entries = r.entries[:len(r.entries)-1]
		}
		var pause struct{ Code cueline.Code }
		_ = json.Unmarshal(e.Payload, &pause) // With no code, the pause is shown.
		if t.routine = asksPerson(pause.Code); !t.routine {
			say(noticeEntry, "", display.Clip(e.Summary, maxRemark))
		}
	case controller.EventRunResumed:
		if !t.routine || e.Summary != "run continued" {
			say(noticeEntry, "", e.Summary)
		}
		t.routine = false
	case controller.EventJobRegistered:
		if e.Job != nil {
			group := r.last(jobsEntry)
			if group == nil {
				group = say(jobsEntry, "", "")
			}
			group.jobIDs = append(group.jobIDs, e.Job.ID)
		}
	case controller.EventJobStatus:
		if e.Job != nil {
			r = &t.rounds[min(t.index(e.Job.Round), len(t.rounds)-1)]
		}
	}
	r.changed = e.Sequence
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
			reply.Action, reply.Names = command.Action, slices.Clone(command.JobIDs)
			for _, job := range command.Jobs {
				reply.Names = append(reply.Names, job.Key)
			}
			return
		}
	}
}

// remarkIn returns what the controller wrote ahead of its command.
func remarkIn(reply string) string {
	remark, _, found := strings.Cut(reply, "<CueLineControl>")
	if remark = strings.TrimSpace(remark); found {
		remark = strings.TrimSuffix(strings.TrimSuffix(remark, "```json"), "```")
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
func (t *transcript) changedSince(sequence int64, state *cueline.State) []round {
	busy := map[int]bool{}
	for _, job := range state.Jobs {
		if job.Status.Active() {
			busy[job.Round] = true
		}
	}
	var rounds []round
	for _, r := range t.rounds {
		if r.changed > sequence || busy[r.Number] {
			rounds = append(rounds, r)
		}
	}
	return rounds
}
