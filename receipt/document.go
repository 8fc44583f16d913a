package receipt

import (
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

const format = "cueline-receipt/1"

// A document is what both forms show; schema.json explains each field. Its text
// is already scrubbed and cut.
type document struct {
	Format       string         `json:"format"`
	RunID        string         `json:"run_id"`
	Status       cueline.Status `json:"status"`
	Summary      string         `json:"summary"`
	Request      string         `json:"request"`
	Workdir      string         `json:"workdir,omitempty"`
	Conversation string         `json:"conversation,omitempty"`
	Claimed      claims         `json:"claimed"`
	Observed     observations   `json:"observed"`
	NotVerified  []remark       `json:"not_verified"`
	NotConfined  []remark       `json:"not_confined"`
	Blockers     []remark       `json:"blockers"`
	NextSteps    []remark       `json:"next_steps"`
	LeftOut      []omission     `json:"left_out"`
	Head         eventlog.Head  `json:"head"`
}

type claims struct {
	FinalDeliveryText string `json:"final_delivery_text,omitempty"`
	BlockedReason     string `json:"blocked_reason,omitempty"`
}

type observations struct {
	StartedAt    time.Time           `json:"started_at"`
	UpdatedAt    time.Time           `json:"updated_at"`
	ElapsedMS    int64               `json:"elapsed_ms"`
	Rounds       int                 `json:"rounds"`
	BaseTree     string              `json:"base_tree,omitempty"`
	Tree         string              `json:"tree,omitempty"`
	FilesChanged int                 `json:"files_changed"`
	Changes      []controller.Change `json:"changes"`
	Gates        []gate              `json:"gates"`
	Controllers  []controller.Usage  `json:"controllers"`
	Workers      []worker            `json:"workers"`
	JobCount     int                 `json:"job_count"`
	Jobs         []job               `json:"jobs"`
}

type gate struct {
	Kind     controller.GateKind   `json:"kind"`
	Name     string                `json:"name"`
	Status   controller.GateStatus `json:"status"`
	Demands  string                `json:"demands,omitempty"`
	JobKey   string                `json:"job_key,omitempty"`
	Evidence string                `json:"evidence,omitempty"`
}

// An actor is who ran a job.
type actor struct {
	Lane      string `json:"lane"`
	Candidate string `json:"candidate,omitempty"`
	Model     string `json:"model,omitempty"`
}

type worker struct {
	actor
	Jobs         int   `json:"jobs"`
	ElapsedMS    int64 `json:"elapsed_ms"`
	InputTokens  int64 `json:"input_tokens,omitempty"`
	OutputTokens int64 `json:"output_tokens,omitempty"`
}

type job struct {
	Key   string             `json:"job_key"`
	Kind  controller.JobKind `json:"kind"`
	Round int                `json:"round"`
	actor
	Mode         envelope.Mode          `json:"mode"`
	After        []string               `json:"after,omitempty"`
	Status       runner.Status          `json:"status"`
	Error        string                 `json:"error,omitempty"`
	ElapsedMS    int64                  `json:"elapsed_ms"`
	Confinement  controller.Confinement `json:"confinement,omitempty"`
	FilesChanged int                    `json:"files_changed,omitempty"`
	Files        []string               `json:"files,omitempty"`
}

// A remark keeps cueline's own words apart from the text that they are about,
// which anybody may have written.
type remark struct {
	Code     string   `json:"code"`
	Message  string   `json:"message"`
	Subjects []string `json:"subjects,omitempty"`
	More     int      `json:"more,omitempty"`
}

type omission struct {
	What  string `json:"what"`
	Count int    `json:"count"`
}
