package core

import (
	"cmp"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// A nodeEvent is any event that CueLine for Node 0.1.0 wrote. Only its jobs,
// notices and ending carry over: like Node, a continued run opens a new round.
type nodeEvent struct {
	kind string

	Request           string            `json:"request"`
	Round             int               `json:"round"`
	Prompt            string            `json:"prompt"`
	Text              string            `json:"text"`
	Address           string            `json:"conversation_url"`
	Command           *envelope.Command `json:"command"`
	Code              runstate.Code     `json:"code"`
	Message           string            `json:"message"`
	Reason            string            `json:"reason"`
	FinalDeliveryText string            `json:"final_delivery_text"`
	Job               struct {
		ID   string           `json:"jobId"`
		Spec envelope.JobSpec `json:"spec"`
	} `json:"job"`
	JobID  string        `json:"job_id"`
	Status runner.Status `json:"status"`
	Output *string       `json:"output"`
	Error  *string       `json:"error"`
}

// blankNodeEvent returns what to decode into. Node skips a type that it does
// not know, whatever its Payload is.
func blankNodeEvent(kind string) (e *nodeEvent, known bool) {
	return &nodeEvent{kind: kind}, blank(kind) != nil || kind == "notice" || kind == "run_failed"
}

func (e *nodeEvent) eventType() string { return e.kind }
func (*nodeEvent) check(*run) error    { return nil }

func (e *nodeEvent) apply(r *run) {
	switch e.kind {
	case runstate.EventRunCreated:
		r.Request, r.Status, r.CreatedAt = e.Request, runstate.Running, r.UpdatedAt
	case runstate.EventRunResumed:
		r.Status, r.Pause = runstate.Running, nil
	case runstate.EventTurnRequested:
		r.Round = e.Round
	case runstate.EventResponseReceived:
		r.Address = cmp.Or(e.Address, r.Address)
	case runstate.EventJobRegistered:
		if r.byID[e.Job.ID] == nil {
			r.add(runstate.Job{ID: e.Job.ID, Spec: e.Job.Spec, Kind: runstate.WorkerJob}).FromNode = true
		}
	case runstate.EventJobStatus:
		if j := r.byID[e.JobID]; j != nil {
			e.update(j, r.UpdatedAt)
			r.showInNextPrompt(j)
		}
	case "notice":
		r.notify("%s", e.Message)
	case "run_failed":
		r.Status, r.Pause = runstate.Paused, Failure(e.Code, "continue the run", "CueLine for Node stopped the run")
	case runstate.EventRunCompleted:
		r.Status, r.FinalDeliveryText = runstate.Complete, e.FinalDeliveryText
	case runstate.EventRunBlocked:
		r.Status, r.Reason, r.FinalDeliveryText = runstate.Blocked, e.Reason, e.FinalDeliveryText
	}
}

// update takes a status that Node may repeat; an absent text keeps the old one.
func (e *nodeEvent) update(j *job, at time.Time) {
	if j.Status != e.Status && e.Status == runner.Running {
		j.StartedAt = at
	}
	if j.Status != e.Status && !e.Status.Active() {
		j.FinishedAt = at
	}
	j.Status = e.Status
	j.Output, j.Error = *cmp.Or(e.Output, &j.Output), *cmp.Or(e.Error, &j.Error)
	j.UnknownEffects = isWork(j.Job) && !j.Status.Active() && j.Status != runner.Succeeded
}

func (e *nodeEvent) describe(r *run, view *runstate.Event) {
	view.Summary = strings.TrimSuffix(strings.ReplaceAll(e.kind, "_", " ")+": "+cmp.Or(e.Message, e.Reason, string(e.Code)), ": ")
	view.Text, view.Command = cmp.Or(e.Request, e.Prompt, e.Text, e.FinalDeliveryText), e.Command
	if j := r.byID[cmp.Or(e.JobID, e.Job.ID)]; j != nil {
		j.describe(view)
	}
}
