package chrome

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cueline-go/cueline/internal/filelock"
)

const claimsDir = "cueline-tabs"

// A Claim marks a tab as an owner's, so that another process can take the tab
// over when this one is gone. It is a locked, empty file named after both.
type Claim struct{ lock *os.File }

func claimPrefix(owner string) string { return fmt.Sprintf("%.12x.", sha256.Sum256([]byte(owner))) }

// Claim records in the profile folder that the tab is the owner's.
func (t *Tab) Claim(dir, owner string) (*Claim, error) {
	dir = filepath.Join(dir, claimsDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := filelock.TryOpen(filepath.Join(dir, claimPrefix(owner)+t.ID()), filelock.Exclusive)
	if lock == nil {
		return nil, err
	}
	return &Claim{lock}, nil
}

// Adopt returns a tab that the owner left behind, or nil if there is none.
func (b *Browser) Adopt(ctx context.Context, dir, owner string) (*Tab, *Claim) {
	dir = filepath.Join(dir, claimsDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		id, owned := strings.CutPrefix(entry.Name(), claimPrefix(owner))
		if !owned {
			continue
		}
		lock, _ := filelock.TryOpen(filepath.Join(dir, entry.Name()), filelock.Exclusive)
		if lock == nil {
			continue
		}
		claim := &Claim{lock}
		if tab, err := b.Tab(ctx, id); err == nil {
			return tab, claim
		}
		claim.Drop()
	}
	return nil, nil
}

// Leave lets another process adopt the tab. A nil Claim does nothing.
func (c *Claim) Leave() {
	if c != nil {
		filelock.Release(c.lock)
	}
}

// Drop forgets the tab. A nil Claim does nothing.
func (c *Claim) Drop() {
	if c != nil {
		c.Leave()
		_ = os.Remove(c.lock.Name())
	}
}
