// Package builtin serves the built-in lanes: read, search and edit.
//
// The lanes show a file as masked UTF-8 text with "\n" line ends, and an edit is
// written against that text. Whatever the edit does not change keeps its bytes,
// so a secret that was shown as "[masked]" is still there afterwards.
package builtin

import (
	"crypto/sha256"
	"encoding/hex"
	"sync"

	"github.com/cueline-go/cueline/internal/workspace"
)

// Lanes are the built-in lanes of one workspace. They are safe for concurrent
// use, but the caller of Edit and FinishEdit must hold the workspace's lock.
type Lanes struct {
	workspace *workspace.Workspace
	mask      func(string) string

	mu sync.Mutex
	// placeholders holds what mask has been seen to put in a secret's place.
	placeholders map[string]bool
}

// New returns the lanes of w. They pass each whole file through mask before they
// cut, search or match it. It may put any text in a secret's place.
func New(w *workspace.Workspace, mask func(string) string) *Lanes {
	return &Lanes{workspace: w, mask: mask, placeholders: map[string]bool{}}
}

// A Result is what a job gives back, also beside an error.
type Result struct {
	Output string
	// Versions maps paths from the workspace's root to the [Version] that the
	// controller knows once it has read Output. "" says that there is no such file.
	Versions map[string]string
}

// Version returns a short hash of a file's bytes.
func Version(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
