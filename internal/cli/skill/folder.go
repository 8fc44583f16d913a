package skill

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const fileName = "SKILL.md"

//go:embed SKILL.md
var text string

const sealPrefix = "\n<!-- cueline updates and removes this file until it is edited. "

// sealed ends a skill with its own hash. That tells ours, of any version, from
// one that somebody has written or edited.
func sealed(skill string) string {
	return fmt.Sprintf("%s%s%x -->\n", skill, sealPrefix, sha256.Sum256([]byte(skill)))
}

// contents is what a skill's folder holds.
type contents int

const (
	nothing contents = iota
	current
	outdated
	foreign
)

// inspect follows no link: CueLine for Node installs its skill as one.
func inspect(dir string) (contents, error) {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nothing, nil
	} else if err != nil || !info.IsDir() {
		return foreign, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) == 0 {
		return nothing, err
	}
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == fileName && e.Type().IsRegular() }) {
		return foreign, nil
	}
	data, err := os.ReadFile(filepath.Join(dir, fileName))
	skill, _, _ := strings.Cut(string(data), sealPrefix)
	switch {
	case err != nil || string(data) != sealed(skill):
		return foreign, err
	case skill != text:
		return outdated, nil
	}
	return current, nil
}

func install(dir string) (Outcome, error) {
	switch found, err := inspect(dir); {
	case err != nil || found == foreign:
		return Foreign, err
	case found == current:
		return AlreadyInstalled, nil
	}
	return Installed, write(dir)
}

// write renames the file into place, and drafts it outside dir: anything half
// done in there would look foreign to the next install.
func write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(dir), ".cueline-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(sealed(text))
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(dir, fileName))
}

func uninstall(dir string) (Outcome, error) {
	switch found, err := inspect(dir); {
	case err != nil || found == foreign:
		return Foreign, err
	case found == nothing:
		return NotInstalled, nil
	}
	if err := os.Remove(filepath.Join(dir, fileName)); err != nil {
		return "", err
	}
	_ = os.Remove(dir) // it stays if the user keeps files there
	return Removed, nil
}
