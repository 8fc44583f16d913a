package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// pollInterval bounds how late a supervisor notices another process's request
// to cancel, and how late that process notices the outcome.
const pollInterval = 100 * time.Millisecond

// A claim is the file whose lock makes a process the job's one supervisor. The
// lock dies with its holders, so liveness never rests on a pid. A host shares
// its lock with the keeper that it starts, which leaves no moment between them
// when nobody holds it.
//
// The supervisor writes a token just before it starts the worker. So a free
// claim without a token means "never started", and one with a token but no
// outcome means "lost".
type claim struct {
	*os.File
	files jobFiles
}

// claimState is the sum of a claim's lines, each a JSON object.
type claimState struct {
	// Token is in the environment of the job's processes.
	Token   string   `json:"token,omitempty"`
	Origin  string   `json:"origin,omitempty"`
	TempDir string   `json:"temp_dir,omitempty"`
	Worker  identity `json:"worker,omitzero"`
	// Session is a live agent's conversation, from when it got its prompt.
	Session string `json:"session,omitempty"`
	// Outcome is here, without its output, only if it had no room in its own file.
	Outcome *Outcome `json:"outcome,omitempty"`
	// Cancel is the one field that a process without the lock may add.
	Cancel bool `json:"cancel,omitempty"`
}

// An identity names one process for a whole boot, which a pid alone does not.
type identity struct {
	PID     int    `json:"pid"`
	Started uint64 `json:"started"`
}

func (f jobFiles) openClaim(flag int) (*claim, error) {
	file, err := os.OpenFile(f.claim(), os.O_RDWR|os.O_APPEND|flag, 0o600)
	if err != nil {
		return nil, err
	}
	return &claim{file, f}, nil
}

func (f jobFiles) createClaim() (*claim, error) {
	c, err := f.openClaim(os.O_CREATE)
	if !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	if err := os.MkdirAll(f.dir(), 0o700); err != nil {
		return nil, err
	}
	return f.openClaim(os.O_CREATE)
}

// add appends a line. The newline comes first, to end a line that was torn.
func (c *claim) add(fields claimState) error {
	line, err := json.Marshal(fields)
	if err == nil {
		_, err = c.Write(append([]byte{'\n'}, line...))
	}
	return err
}

// record saves the outcome for a later Reattach, and returns it. A full disk
// usually still has room in the claim's last block for how the job ended.
func (c *claim) record(out Outcome) Outcome {
	err := os.WriteFile(c.files.outcome(), encodeOutcome(out), 0o600)
	if state, _ := c.read(); err != nil && state.Token != "" {
		short := out
		if short.Tail, short.Size, short.SHA256 = "", 0, ""; out.Output != "" {
			short.Output = fmt.Sprintf("[cueline could not save this job's output: %v]", errors.Unwrap(err))
		}
		_ = c.add(claimState{Outcome: &short}) // otherwise the job counts as lost
	}
	return out
}

func (c *claim) read() (claimState, error) {
	var state claimState
	data, err := io.ReadAll(io.NewSectionReader(c, 0, 1<<20))
	for line := range bytes.Lines(data) {
		_ = json.Unmarshal(line, &state) // nothing was done on the strength of a torn line
	}
	return state, err
}

func (c *claim) cancelRequested() bool {
	state, _ := c.read() // the caller asks again
	return state.Cancel
}

func (c *claim) requestCancel() {
	if !c.cancelRequested() {
		_ = c.add(claimState{Cancel: true}) // the caller asks again
	}
}
