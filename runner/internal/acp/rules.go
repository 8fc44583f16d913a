package acp

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/realpath"
)

// Rules answer an agent's requests for permission. They are no sandbox: an agent
// need not ask, and describes its calls itself.
type Rules struct {
	// Workspace is absolute. Owns holds paths from it, with slashes.
	Workspace string
	Writes    bool
	Owns      []string
	// Hidden paths may not even be read.
	Hidden []string
	Grants Grants
}

// Grants says which requests can be granted at all. An agent that is set up to run
// commands without asking asks only where a person must decide: to leave its
// sandbox, or because a rule of the user's says so.
type Grants int

// The kinds of request that are granted, within the job's limits.
const (
	AnyKind Grants = iota
	EditsOnly
	Nothing
)

// A fileVerdict says why the paths that a call names may not be read, or changed.
type fileVerdict struct {
	named           bool
	noRead, noWrite string
}

// judge adds a path, which may be relative to dir, to a verdict.
func (r Rules) judge(v *fileVerdict, dir, name string) {
	if name == "" {
		return
	}
	noRead, noWrite := r.objections(dir, name)
	v.named, v.noRead, v.noWrite = true, cmp.Or(v.noRead, noRead), cmp.Or(v.noWrite, noRead, noWrite)
}

func (r Rules) objections(dir, name string) (noRead, noWrite string) {
	const maxPath = 4096
	shown := oneLine(name)
	if len(name) > maxPath || strings.HasPrefix(name, "~") || strings.Contains(name, "://") {
		return shown + " is not a plain path", ""
	}
	path, err := realpath.From(realpath.Of(dir), name)
	if err != nil {
		return shown + " has " + err.Error(), ""
	}
	// An agent may drop "link/.." from a path before the system follows the link.
	if cleaned, _ := realpath.From(realpath.Of(dir), filepath.Clean(name)); cleaned != path {
		return shown + " goes back through a link", ""
	}
	if slices.ContainsFunc(r.Hidden, func(hidden string) bool { return realpath.Contains(realpath.Of(hidden), path) }) {
		return shown + " is among cueline's own files", ""
	}
	rel, err := filepath.Rel(realpath.Of(r.Workspace), path)
	if err != nil || !filepath.IsLocal(rel) {
		if noWrite = shown + " leads outside the workspace"; !r.Writes { // a work job's commands could read it anyway
			noRead = noWrite
		}
		return noRead, noWrite
	}
	switch rel = filepath.ToSlash(rel); {
	case slices.Contains(strings.Split(strings.ToLower(rel), "/"), ".git"):
		return "", shown + " is among git's own files"
	case len(r.Owns) > 0 && !filetree.Within(rel, r.Owns):
		return "", oneLine(rel) + " is not among the paths that the job owns"
	}
	return "", ""
}

// refusal says why a call is refused, or is empty.
func (r Rules) refusal(kind sdk.ToolKind, files fileVerdict) string {
	reads := kind == sdk.ToolKindRead || kind == sdk.ToolKindSearch || kind == sdk.ToolKindThink
	edits := kind == sdk.ToolKindEdit || kind == sdk.ToolKindDelete || kind == sdk.ToolKindMove
	switch {
	case kind == sdk.ToolKindSwitchMode:
		return "the job's mode is fixed"
	case !reads && !r.Writes:
		return "an advise job may only read"
	case files.noRead != "":
		return files.noRead
	case edits && files.noWrite != "":
		return files.noWrite
	case edits && !files.named:
		return "the agent did not say which files it would change"
	case r.Grants == Nothing, r.Grants == EditsOnly && !edits:
		return "the agent's sandbox or the user's rules want a person's approval for it"
	}
	return ""
}
