// Package receipt sums up a run for somebody who did not watch it.
//
// A receipt keeps what the controller claims apart from what cueline saw and
// what nobody verified. It fits in a pull request, and ends with the hash of
// the log's last event, which [Head] reads back for [cueline.Verify].
package receipt

import (
	_ "embed"
	"encoding/json"

	"github.com/cueline-go/cueline"
)

// maxSize bounds both forms, in bytes. It leaves room for a description of
// one's own within the 65,536 characters that GitHub allows.
const maxSize = 48_000

//go:embed schema.json
var schema string

// Options say what a receipt may show. The zero value makes one to publish.
type Options struct {
	// Private keeps the conversation's URL, the workdir and home paths. Secrets
	// are masked either way.
	Private bool
	// Home is the run's [cueline.Options.Home], if the program sets that. It is
	// hidden like the default one.
	Home string
	// Mask is the run's [cueline.Options.Mask]. The run applied it to evidence
	// alone, and a receipt also shows the request and the controller's words.
	Mask func(text string) string
}

// A Receipt is the account of a run at one point of its log. It does not change,
// and is safe for concurrent use. Make one with [New].
type Receipt struct{ doc document }

// New returns the receipt of a run, final or not. Its facts come from state
// alone; the environment and the workdir's .env files only say what to hide.
func New(state *cueline.State, opts Options) *Receipt { return build(state, nil, opts) }

// build makes the receipt of a state, which also stands for the earlier runs, if any.
func build(state *cueline.State, earlier []*cueline.State, opts Options) *Receipt {
	scrub := newScrubber(state, earlier, opts)
	for room := fullRoom; ; room /= 2 {
		b := builder{state: state, earlier: earlier, scrubber: scrub, room: room}
		if r := (&Receipt{b.document()}); room == 1 || r.fits() {
			return r
		}
	}
}

func (r *Receipt) fits() bool {
	indented, _ := json.MarshalIndent(r.doc, "", "  ") // MarshalJSON reports a failure
	return len(indented) <= maxSize && len(r.Markdown()) <= maxSize
}

// MarshalJSON returns the form that [Schema] describes.
func (r Receipt) MarshalJSON() ([]byte, error) { return json.Marshal(r.doc) }

// Schema returns the JSON Schema of a receipt's JSON form.
func Schema() []byte { return []byte(schema) }
