package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
)

// Saved is the settings of one project, or the user's own: a folder with a file for
// each. It lies in cueline's home, so that no job and nothing in a repository can
// change a check or register a program.
type Saved struct {
	dir string
	// project is empty for the user's.
	project string
}

// OfUser returns the settings that hold in all of the user's projects.
func OfUser(home string) Saved { return Saved{dir: filepath.Join(home, "settings", "user")} }

// OfProject returns the settings that hold in a folder and in those below it.
func OfProject(home, project string) Saved {
	project = realpath.Of(project)
	sum := sha256.Sum256([]byte(project))
	return Saved{dir: filepath.Join(home, "settings", hex.EncodeToString(sum[:16])), project: project}
}

// projectsAround returns the settings of dir and of each folder above it, nearest first.
// A folder of a git worktree also has the settings of that folder in the main checkout.
func projectsAround(home, dir string) (projects []Saved) {
	dir = realpath.Of(dir)
	repo, _ := git.Around(dir)
	linked := repo.Dir != repo.Common && filepath.Base(repo.Common) == ".git"
	for below := ""; below != dir; below, dir = dir, filepath.Dir(dir) {
		projects = append(projects, OfProject(home, dir))
		if linked && realpath.Contains(repo.Top, dir) {
			main := OfProject(home, filepath.Join(filepath.Dir(repo.Common), repo.Prefix(dir)))
			projects = append(projects, Saved{dir: main.dir, project: dir})
		}
	}
	return projects
}

// Source says whose settings these are.
func (s Saved) Source() Source {
	if s.project == "" {
		return FromUser
	}
	return FromProject
}

func (s Saved) path(setting Setting) string { return filepath.Join(s.dir, setting.Name) }

// Get returns a setting's values, or nil if it is not saved here.
func (s Saved) Get(setting Setting) ([]string, error) {
	file, err := os.Open(s.path(setting))
	if disk.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := terminal.ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return setting.split(text), nil
}

// split reads the text of a file or a variable. A list has a value on each line.
func (s Setting) split(text string) (values []string) {
	if s.Kind != List {
		return []string{strings.TrimSpace(text)}
	}
	for line := range strings.Lines(text) {
		if value := strings.TrimSpace(line); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// Set replaces a setting's values, each clean and of one line. With none, it forgets the setting.
func (s Saved) Set(setting Setting, values ...string) error {
	if len(values) == 0 {
		return os.RemoveAll(s.path(setting))
	}
	if err := disk.MkdirAll(s.dir); err != nil {
		return err
	}
	if s.project != "" {
		if err := disk.Write(filepath.Join(s.dir, folderFile), []byte(s.project)); err != nil {
			return err
		}
	}
	return disk.Write(s.path(setting), []byte(strings.Join(values, "\n")+"\n"))
}
