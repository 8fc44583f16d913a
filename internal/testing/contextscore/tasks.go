package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/git"
)

// As in SWE-bench Lite, a fix changes one file in a few places.
const maxHunks = 3

var (
	fixWord    = regexp.MustCompile(`(?i)\b(fix|fixes|fixed|bug)\b`)
	noBehavior = regexp.MustCompile(`(?i)\b(typos?|lint\w*|docs?|docstrings?|comments?|spelling|chore|ci|tests?|revert|mypy|typing|style|format)\b`)
	sourcePath = regexp.MustCompile(`\.(go|py|[jt]sx?)$`)
	testPath   = regexp.MustCompile(`(^|/)(tests?|__tests?__|testdata|e2e|playground|examples?|docs?)/|_test\.go$|\.(test|spec|test-d)\.|(^|/)test_`)
	trailer    = regexp.MustCompile(`(?im)^[a-z-]+-by:.*\n?`)
	importLine = regexp.MustCompile(`^\s*(import\b|from \S+ import\b|} from |(\w+ )?"[^" ]+"$|$)`)
)

// writeTasks makes tasks from each repository's newest fixes. A fix is a commit
// whose subject says so, and that changes one source file beside any tests and
// documents. Its message is the request.
func writeTasks(ctx context.Context, out io.Writer, clones string, repos []string, most int) error {
	for _, repo := range repos {
		cmd := git.Command{Dir: filepath.Join(clones, repo), Private: true}
		commits, err := cmd.Records(ctx, "log", "-z", "--no-merges", "--min-parents=1", "--format=%H %P %B")
		if err != nil {
			return fmt.Errorf("%s: %w", repo, err)
		}
		made := 0
		for _, record := range commits {
			fields := strings.SplitN(record, " ", 3)
			id, message := fields[0], trailer.ReplaceAllString(fields[2], "")
			if subject, _, _ := strings.Cut(message, "\n"); made == most || !fixWord.MatchString(subject) || noBehavior.MatchString(subject) {
				continue
			}
			t := task{ID: strings.ReplaceAll(repo, "/", "__") + "-" + id[:10], Repo: repo, Base: fields[1], Request: message}
			if t.File, t.Lines, err = changedLines(ctx, cmd, t.Base, id); err != nil {
				return fmt.Errorf("%s: %w", t.ID, err)
			}
			if len(t.Lines) > 0 {
				made++
				if err := json.NewEncoder(out).Encode(t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// changedLines lists the old lines that a fix removed or stood within two lines
// of, without hunks that only change imports and lines under 8 characters. It
// lists none for a commit that makes no task.
func changedLines(ctx context.Context, cmd git.Command, base, fix string) (file string, lines []int, err error) {
	files, err := cmd.Records(ctx, "diff-tree", "-z", "-r", "--name-only", base, fix)
	files = slices.DeleteFunc(files, func(name string) bool { return !sourcePath.MatchString(name) || testPath.MatchString(name) })
	if err != nil || len(files) != 1 {
		return "", nil, err
	}
	diff, err := cmd.Output(ctx, "--literal-pathspecs", "diff-tree", "--unified=2", base, fix, "--", files[0])
	hunks := 0
	for _, hunk := range strings.Split(diff, "\n@@")[1:] {
		header, body, _ := strings.Cut(hunk, "\n")
		var number int
		if _, err := fmt.Sscanf(header, " -%d", &number); err != nil {
			return "", nil, fmt.Errorf("hunk %q: %w", header, err)
		}
		var old []int
		onlyImports := true
		for line := range strings.SplitSeq(body, "\n") {
			mark, text := line[0], strings.TrimSpace(line[1:])
			if mark == '+' || mark == '-' {
				onlyImports = onlyImports && importLine.MatchString(text)
			}
			if mark == ' ' || mark == '-' {
				if len(text) >= 8 {
					old = append(old, number)
				}
				number++
			}
		}
		if !onlyImports {
			lines, hunks = append(lines, old...), hunks+1
		}
	}
	if hunks > maxHunks {
		return "", nil, err
	}
	return files[0], lines, err
}
