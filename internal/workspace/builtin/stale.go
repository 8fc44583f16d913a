package builtin

import (
	"errors"
	"fmt"
)

// isStale reports whether the file on disk has changes that the controller has not seen.
func (p *plan) isStale(f *plannedFile) bool {
	if seen, ok := p.Seen[f.rel]; ok {
		return seen != f.old.version()
	}
	return p.ChangedByOthers[f.rel] && f.old.exists()
}

// checkCurrent guards whatever acts on a file as a whole.
func (p *plan) checkCurrent(f *plannedFile) error {
	if !p.isStale(f) {
		return nil
	}
	shown := p.showWhole(f)
	if !f.old.exists() {
		return errors.New("it was deleted after you saw it; send the edit again to create it anyway")
	} else if _, ok := p.Seen[f.rel]; !ok {
		return fmt.Errorf("somebody else changed it during the run, and you have not seen it; %s", shown)
	}
	return fmt.Errorf("it has changed since you saw it; %s", shown)
}

// showWhole puts a file's current text in the output, and says what to do next.
func (p *plan) showWhole(f *plannedFile) string {
	p.evidence.setVersion(f.rel, f.old.version())
	if f.old.isFile() {
		if file, err := p.lanes.view(f.rel, f.old.Data); err == nil {
			p.evidence.add(file, wholeFile)
			return "the output has its current text, so write the edit against that"
		}
	}
	return "it is not text that can be shown, so send the edit again only if it may be lost"
}
