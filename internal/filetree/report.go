package filetree

// History is where a run's checkpoints stand. Its two extra trees keep three kinds
// of change apart:
//
//	Start   -> OwnBase  what others changed between the run's jobs
//	OwnBase -> Source   what the run's jobs changed
//	Source  -> Latest   the untracked files that checks wrote, such as coverage.out
type History struct {
	Start, Latest   Checkpoint
	OwnBase, Source string
	// Leftovers is for format 1, which has no extra trees. Its checkpoints leave
	// out the files that were added over this span.
	Leftovers Span
}

// An Author says who may have written since the latest checkpoint.
type Author int

// The authors.
const (
	Others Author = iota
	WorkJob
	Check
)

// A Report is a new checkpoint, and how it differs from the history.
type Report struct {
	// History now has the new checkpoint as its latest.
	History
	// Same says that no file differs from the checkpoint before. The lists of
	// changes are then not filled in.
	Same bool
	// Step is the changes since the checkpoint before.
	Step []Change
	// Own, Others and Outputs are the changes from OwnBase to Latest, from Start to
	// OwnBase, and from Source to Latest.
	Own, Others, Outputs []Change
	// All is the changes from Start to Latest, with those that only concern
	// permissions or special files. NewFolders is the empty folders added since.
	All        []Change
	NewFolders []string
	// Mixed lists the files in which others' edits overlap the run's, and so cannot
	// be taken out of Own.
	Mixed []string
	// Incomplete says why only Step is known, if that is so.
	Incomplete string

	// GitActivity says what happened to branches, tags and stashes.
	GitActivity []string
	// MovedIn names a list of the added files that existed before, out of the
	// checkpoints' sight.
	MovedIn string
}
