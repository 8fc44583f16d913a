package core

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/routing"
)

// Setup is what is fixed when a run starts. It is recorded because a job could
// edit the files that it came from.
type Setup struct {
	Format  int             `json:"format"`
	Workdir string          `json:"workdir"`
	Policy  runstate.Policy `json:"policy"`
	Routing *routing.Config `json:"routing"`
	Facts
	BaseTree      string `json:"base_tree,omitempty"`
	NoCheckpoints string `json:"no_checkpoints,omitempty"`
	// NoSandbox is not fixed: it says that the present driver's sandbox does not work.
	NoSandbox bool `json:"-"`
}

// Facts is the part of a Setup that a State does not show.
type Facts struct {
	Nonce string `json:"nonce"`
	// Ignore holds the ignore rules, which only the driver reads.
	Ignore   json.RawMessage `json:"ignore"`
	Overview string          `json:"overview,omitempty"`
	// Cache is the user's cache folder, which checks may write.
	Cache string `json:"cache,omitempty"`
	// Project names the repository of checkpoints, and Prefix is the way from the
	// top of the user's own repository to the workdir.
	Project string `json:"project,omitempty"`
	Prefix  string `json:"prefix,omitempty"`
	// Patterns is Policy.Protect, as it applied to the workspace at the start.
	Patterns []filetree.Pattern `json:"patterns,omitempty"`
	// Start is the whole checkpoint of BaseTree.
	Start filetree.Checkpoint `json:"start,omitzero"`
	// Temp is the folder in which isolated jobs get their copies.
	Temp string `json:"temp,omitempty"`
	// Environment is what jobs keep of the environment at the start.
	Environment Environment `json:"environment,omitzero"`
	// Uploads go with each conversation's first prompt. The first Inherited of them
	// are the parent run's.
	Uploads          []runstate.Upload `json:"uploads,omitempty"`
	InheritedUploads int               `json:"inherited_uploads,omitempty"`
	// Worktree and Warnings are those of the State.
	Worktree *runstate.Worktree `json:"worktree,omitempty"`
	Warnings []string           `json:"warnings,omitempty"`
	// Origin is set for a follow-up.
	Origin *Origin `json:"parent,omitempty"`
	// Reviewer is the reviewing candidate in the lane Policy.Review.
	Reviewer string `json:"reviewer,omitempty"`
}

func (s Setup) applyTo(r *run) {
	r.Format, r.Workdir, r.Policy, r.Routing, r.Facts = s.Format, s.Workdir, s.Policy, s.Routing, s.Facts
	r.BaseTree, r.Tree, r.NoCheckpoints = s.BaseTree, s.BaseTree, s.NoCheckpoints
	r.RoundLimit, r.TimeLimit = r.Round+s.Policy.MaxRounds, s.Policy.MaxDuration
	r.Gate.Checks, r.Gate.Reviews = map[string]string{}, map[string]string{}
	r.Elapsed = 0
	if s.Format == 1 {
		r.Facts.Start.Tree = s.BaseTree
		for _, path := range s.Policy.Protect {
			r.Facts.Patterns = append(r.Facts.Patterns, filetree.Pattern{Text: path})
		}
	}
	r.Files = fileState{Seen: map[string]string{}, ByOthers: map[string]bool{}}
	r.Files.History = filetree.History{Start: r.Facts.Start, Latest: r.Facts.Start, OwnBase: s.BaseTree, Source: s.BaseTree}
	r.Worktree, r.Warnings = s.Worktree, slices.Clone(s.Warnings)
	r.Copies = map[string]int64{}
	r.Uploads, r.Gate.Before = s.Uploads, map[string]runstate.GateStatus{}
	r.Gate.Accepted, r.Gate.Rewrote = map[string]string{}, map[string]bool{}
	maps.Copy(r.Gate.Accepted, s.Start.Programs)
	if s.NoCheckpoints != "" {
		r.Changes.Unknown = "there are no checkpoints: " + s.NoCheckpoints
	}
	for _, p := range s.Patterns {
		if p.Unmatched {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the protected pattern %q matches nothing, so it guards no existing file", p.Text))
		}
	}
}

// DriverInfo is what can differ from one driver of a run to the next.
type DriverInfo struct {
	Adapter string `json:"adapter"`
	// PromptBudget, PlainEvidence and ByHand are what the adapter says of itself.
	PromptBudget  int  `json:"prompt_budget,omitempty"`
	PlainEvidence bool `json:"plain_evidence,omitempty"`
	ByHand        bool `json:"by_hand,omitempty"`
	// NoSandbox says why the runner's sandbox does not work, if it has one that does
	// not. A job that needs it then runs without, once the user has approved it.
	NoSandbox string `json:"no_sandbox,omitempty"`
	// Withhold names the secrets of every adapter that the run has had.
	Withhold []string `json:"withhold,omitempty"`
	// RunnerOrigin and BuiltinOrigin name where claims on jobs are kept.
	RunnerOrigin  string `json:"runner_origin,omitempty"`
	BuiltinOrigin string `json:"builtin_origin,omitempty"`
	// Usable lists, by lane and mode, the candidates that could take a job.
	Usable map[string]map[envelope.Mode][]string `json:"usable,omitempty"`
}

// Environment is what a run keeps of the environment in which it started.
type Environment struct {
	// Toolchain holds PATH and its kin, as NAME=VALUE. Values holds the variables
	// that the user named, in which an empty value stands for one that was not set.
	Toolchain []string          `json:"toolchain,omitempty"`
	Values    map[string]string `json:"values,omitempty"`
	// Masked names the secrets that were set, and Needed those that the run cannot
	// do without. Their values are never stored.
	Masked []string `json:"masked,omitempty"`
	Needed []string `json:"needed,omitempty"`
}
