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
	Format       string             `json:"format"`
	RunID        string             `json:"run_id"`
	Status       cueline.Status     `json:"status"`
	Summary      string             `json:"summary"`
	Request      string             `json:"request"`
	FollowsUp    *controller.Parent `json:"follows_up,omitempty"`
	EarlierRuns  []earlierRun       `json:"earlier_runs,omitempty"`
	Workdir      string             `json:"workdir,omitempty"`
	Conversation string             `json:"conversation,omitempty"`
	Claimed      claims             `json:"claimed"`
	Observed     observations       `json:"observed"`
	NotVerified  []remark           `json:"not_verified"`
	NotConfined  []remark           `json:"not_confined"`
	Blockers     []remark           `json:"blockers"`
	NextSteps    []remark           `json:"next_steps"`
	LeftOut      []omission         `json:"left_out"`
	Head         eventlog.Head      `json:"head"`
}

// An earlierRun is one that the receipt of a chain also covers.
type earlierRun struct {
	RunID   string         `json:"run_id"`
	Status  cueline.Status `json:"status"`
	Request string         `json:"request"`
	Claimed claims         `json:"claimed"`
	Head    eventlog.Head  `json:"head"`
}

type claims struct {
	FinalDeliveryText string `json:"final_delivery_text,omitempty"`
	WrittenEarly      bool   `json:"written_before_evidence,omitempty"`
	BlockedReason     string `json:"blocked_reason,omitempty"`
}

type observations struct {
	StartedAt           time.Time           `json:"started_at"`
	UpdatedAt           time.Time           `json:"updated_at"`
	ElapsedMS           int64               `json:"elapsed_ms"`
	Rounds              int                 `json:"rounds"`
	BaseTree            string              `json:"base_tree,omitempty"`
	Tree                string              `json:"tree,omitempty"`
	FilesChanged        int                 `json:"files_changed"`
	Changes             []controller.Change `json:"changes"`
	ChangesUnknown      string              `json:"changes_unknown,omitempty"`
	OtherFilesChanged   int                 `json:"other_files_changed,omitempty"`
	OtherChanges        []controller.Change `json:"other_changes,omitempty"`
	OtherChangesMayBeBy []string            `json:"other_changes_may_be_by,omitempty"`
	GitActivity         []gitActivity       `json:"git_activity,omitempty"`
	Uploads             []controller.Upload `json:"uploads,omitempty"`
	ChecksSandboxed     bool                `json:"checks_sandboxed,omitempty"`
	Gates               []gate              `json:"gates"`
	Controllers         []controller.Usage  `json:"controllers"`
	Workers             []worker            `json:"workers"`
	JobCount            int                 `json:"job_count"`
	Jobs                []job               `json:"jobs"`
}

type gitActivity struct {
	JobKey string `json:"job_key"`
	What   string `json:"what"`
}

type gate struct {
	Kind      controller.GateKind   `json:"kind"`
	Name      string                `json:"name"`
	Status    controller.GateStatus `json:"status"`
	Before    controller.GateStatus `json:"before,omitempty"`
	Unmatched bool                  `json:"unmatched,omitempty"`
	Demands   string                `json:"demands,omitempty"`
	JobKey    string                `json:"job_key,omitempty"`
	Evidence  string                `json:"evidence,omitempty"`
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
	Mode           envelope.Mode          `json:"mode"`
	After          []string               `json:"after,omitempty"`
	Status         runner.Status          `json:"status"`
	Error          string                 `json:"error,omitempty"`
	ElapsedMS      int64                  `json:"elapsed_ms"`
	Confinement    controller.Confinement `json:"confinement,omitempty"`
	FilesChanged   int                    `json:"files_changed,omitempty"`
	Files          []string               `json:"files,omitempty"`
	ChangesUnknown bool                   `json:"changes_unknown,omitempty"`
	Network        bool                   `json:"network,omitempty"`
	Isolated       bool                   `json:"isolated,omitempty"`
	OneOf          string                 `json:"one_of,omitempty"`
	For            string                 `json:"for,omitempty"`
	Merged         bool                   `json:"merged,omitempty"`
	NotMerged      string                 `json:"not_merged,omitempty"`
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
