package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/relevant"
	"github.com/cueline-go/cueline/internal/testing/plainfiles"
)

type scorer struct {
	clones       string
	budget, half int
	verbose      bool
	out          io.Writer
	scratch      string // holds a working tree for each repository
}

// A tally adds up the results of tasks.
type tally struct {
	tasks, allLines, file int
	slowest               time.Duration
}

func (t *tally) add(o tally) {
	*t = tally{t.tasks + o.tasks, t.allLines + o.allLines, t.file + o.file, max(t.slowest, o.slowest)}
}

func (t tally) String() string {
	percent := func(n int) float64 { return 100 * float64(n) / float64(max(t.tasks, 1)) }
	return fmt.Sprintf("every line %d/%d (%.0f%%), some of the file %.0f%%, slowest %.2fs", t.allLines, t.tasks, percent(t.allLines), percent(t.file), t.slowest.Seconds())
}

func (s *scorer) score(ctx context.Context, taskFiles []string) error {
	scratch, err := os.MkdirTemp("", "contextscore")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s.scratch = realpath.Of(scratch)
	for _, name := range taskFiles {
		tasks, err := readTasks(name)
		if err != nil {
			return err
		}
		var all tally
		var repos []string
		byRepo := map[string]*tally{}
		for i, t := range tasks {
			if s.half != 0 && i%2 != s.half-1 {
				continue
			}
			result, err := s.scoreTask(ctx, t)
			if err != nil {
				return fmt.Errorf("%s: %w", t.ID, err)
			}
			if byRepo[t.Repo] == nil {
				byRepo[t.Repo], repos = &tally{}, append(repos, t.Repo)
			}
			byRepo[t.Repo].add(result)
			all.add(result)
		}
		for _, repo := range repos {
			fmt.Fprintf(s.out, "  %s: %v\n", repo, byRepo[repo])
		}
		fmt.Fprintf(s.out, "%s: %v\n", filepath.Base(name), all)
	}
	return nil
}

func readTasks(name string) (tasks []task, err error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	for lines := json.NewDecoder(strings.NewReader(strings.TrimPrefix(string(data), "\ufeff"))); lines.More(); {
		var t task
		if err := lines.Decode(&t); err != nil {
			return nil, fmt.Errorf("%s: task %d: %w", name, len(tasks)+1, err)
		}
		if len(t.Lines) == 0 || t.Base == "" || !filepath.IsLocal(t.Repo) {
			return nil, fmt.Errorf("%s: task %d needs a repo, a base_commit and lines", name, len(tasks)+1)
		}
		tasks = append(tasks, t)
	}
	return tasks, nil
}

// scoreTask gives the chooser only the request and the tree at the base commit.
func (s *scorer) scoreTask(ctx context.Context, t task) (tally, error) {
	root, err := s.checkOut(ctx, t)
	if err != nil {
		return tally{}, err
	}
	started := time.Now()
	files := plainfiles.In(root)
	choice, err := relevant.Choose(ctx, relevant.Input{Root: root, Request: t.Request, Budget: s.budget, List: files.List, Read: files.Read})
	if err != nil {
		return tally{}, err
	}
	result := tally{tasks: 1, slowest: time.Since(started)}
	if n := utf8.RuneCountInString(relevant.Render(choice.Sections)); n > s.budget {
		return tally{}, fmt.Errorf("the context has %d characters, which is over the budget", n)
	}
	content, err := files.Read(ctx, t.File)
	if err != nil {
		return tally{}, err
	}
	lines, missing := strings.Split(content, "\n"), slices.Clone(t.Lines)
	for _, section := range choice.Sections {
		if section.Path != t.File {
			continue
		}
		if section.Text != strings.Join(lines[section.First-1:section.Last], "\n")+"\n" {
			return tally{}, fmt.Errorf("lines %d-%d are not as in the file", section.First, section.Last)
		}
		result.file = 1
		missing = slices.DeleteFunc(missing, func(n int) bool { return section.First <= n && n <= section.Last })
	}
	if len(missing) == 0 {
		result.allLines = 1
	}
	if s.verbose {
		fmt.Fprintf(s.out, "%s %s: %d of %d lines\n", t.ID, t.File, len(t.Lines)-len(missing), len(t.Lines))
	}
	return result, nil
}

func (s *scorer) checkOut(ctx context.Context, t task) (root string, err error) {
	root = filepath.Join(s.scratch, t.Repo)
	if _, ok := git.At(root); !ok {
		clone := git.Command{Dir: s.scratch, Private: true}
		if _, err := clone.Output(ctx, "clone", "--quiet", "--shared", "--no-checkout", realpath.Of(filepath.Join(s.clones, t.Repo)), root); err != nil {
			return "", err
		}
	}
	cmd := git.Command{Dir: root, Private: true}
	if _, err := cmd.Output(ctx, "checkout", "--quiet", "--force", "--detach", t.Base, "--"); err != nil {
		return "", err
	}
	_, err = cmd.Output(ctx, "clean", "--quiet", "-ffdx")
	return root, err
}
