package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// jobFiles is the path of a job's files, less their extension.
type jobFiles string

func (p *Process) files(jobID string) (jobFiles, error) {
	if !isFileName(jobID) {
		return "", fmt.Errorf("job id %q is not a file name", jobID)
	}
	return jobFiles(filepath.Join(p.home, "jobs", jobID)), nil
}

func isFileName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, "/\\\x00")
}

func (f jobFiles) dir() string     { return filepath.Dir(string(f)) }
func (f jobFiles) claim() string   { return string(f) + ".claim" }
func (f jobFiles) spool() string   { return string(f) + ".out" }
func (f jobFiles) outcome() string { return string(f) + ".json" }

// outcomeFormat tells our outcome files from those of CueLine for Node, which
// have the same names.
const outcomeFormat = "cueline/outcome/1"

// storedOutcome keeps as bytes an output that is not UTF-8, which a JSON string
// cannot hold.
type storedOutcome struct {
	Format string `json:"format"`
	Outcome
	Head []byte `json:"output_base64,omitempty"`
	End  []byte `json:"tail_base64,omitempty"`
}

func encodeOutcome(out Outcome) []byte {
	stored := storedOutcome{Format: outcomeFormat, Outcome: out}
	if !utf8.ValidString(out.Output) || !utf8.ValidString(out.Tail) {
		stored.Head, stored.End, stored.Output, stored.Tail = []byte(out.Output), []byte(out.Tail), "", ""
	}
	data, _ := json.Marshal(stored) // every field can be encoded
	return append(data, '\n')
}

func decodeOutcome(data []byte) (Outcome, error) {
	var stored storedOutcome
	if err := json.Unmarshal(data, &stored); err != nil {
		return Outcome{}, err
	}
	if stored.Format != outcomeFormat {
		return Outcome{}, errors.New("not an outcome of this runner")
	}
	stored.Output, stored.Tail = stored.Output+string(stored.Head), stored.Tail+string(stored.End)
	return stored.Outcome, nil
}

// load reads the job's outcome. A half-written file is not JSON, so writing
// needs no rename.
func (f jobFiles) load() (Outcome, error) {
	data, err := os.ReadFile(f.outcome())
	if err != nil {
		return Outcome{}, err
	}
	return decodeOutcome(data)
}

// sync makes the outcome survive a power cut, as far as the disk allows.
func (f jobFiles) sync() {
	for _, path := range []string{f.outcome(), f.claim(), f.dir()} {
		if file, err := os.Open(path); err == nil {
			_ = file.Sync() // nobody is left to tell
			file.Close()
		}
	}
}
