package relevant

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/git"
)

const (
	recentCommits  = 300
	maxCommitFiles = 20 // a larger commit says little about any of its files
	maxGitOutput   = 8 << 20
	gitTimeout     = 10 * time.Second
)

// A history is what git knows of the project. It is empty without git.
type history struct {
	commits []commit // the newest first
	// uncommitted holds the changed lines of each changed file, and none for a new one.
	uncommitted map[string][]span
}

type commit struct {
	subject string
	paths   []string
}

// A span is a range of lines, with both ends included.
type span struct{ first, last int }

func (s span) overlaps(o span) bool { return s.first <= o.last && o.first <= s.last }

func readHistory(ctx context.Context, root string) history {
	h := history{uncommitted: map[string][]span{}}
	if _, ok := git.Around(root); !ok {
		return h
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	cmd := git.Command{Dir: root, Env: []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="}}
	// A command that fails, as in a repository with no commit, only leaves less to rank by.
	run := func(args ...string) string {
		var out cappedBuilder
		_ = cmd.Run(ctx, &out, args...)
		return out.text.String()
	}
	h.readLog(run("log", "-z", "--max-count="+strconv.Itoa(recentCommits), "--no-merges", "--no-renames", "--no-show-signature",
		"--relative", "--name-only", "--format=%x01%s", "HEAD", "--"))
	// Comparing files would run their filters, which a job could have planted. A
	// setting with "=" in its name cannot be overridden.
	if filters := run("config", "-z", "--name-only", "--get-regexp", `^filter\.`); !strings.Contains(filters, "=") {
		for key := range strings.FieldsFuncSeq(filters, func(r rune) bool { return r == 0 }) {
			cmd.Config = append(cmd.Config, key+"=")
		}
		h.readDiff(run("diff-index", "--unified=0", "--no-prefix", "--relative", "--ignore-submodules", "HEAD", "--"))
	}
	for name := range strings.SplitSeq(run("ls-files", "-z", "--others", "--exclude-standard"), "\x00") {
		if name != "" {
			h.uncommitted[name] = nil
		}
	}
	return h
}

func (h *history) readLog(log string) {
	for entry := range strings.SplitSeq(log, "\x01") {
		subject, names, _ := strings.Cut(entry, "\x00\n")
		if n := strings.Count(names, "\x00"); n > 0 && n <= maxCommitFiles {
			h.commits = append(h.commits, commit{subject, strings.Split(names, "\x00")[:n]})
		}
	}
}

func (h *history) readDiff(diff string) {
	name, inHeader := "", false
	for line := range strings.Lines(diff) {
		switch {
		case strings.HasPrefix(line, "diff "):
			inHeader = true
		case inHeader && strings.HasPrefix(line, "+++ "):
			name, inHeader = strings.TrimRight(line[len("+++ "):], "\t\n"), false
			if unquoted, err := strconv.Unquote(name); err == nil {
				name = unquoted
			}
		case strings.HasPrefix(line, "@@ "): // @@ -10,2 +12,3 @@
			_, added, _ := strings.Cut(line, "+")
			added, _, _ = strings.Cut(added, " ")
			from, count, _ := strings.Cut(added, ",")
			first, _ := strconv.Atoi(from)
			n, _ := strconv.Atoi(count)
			h.uncommitted[name] = append(h.uncommitted[name], span{first, first + max(n-1, 0)})
		}
	}
}

// A cappedBuilder stops a command that prints more than maxGitOutput.
type cappedBuilder struct{ text strings.Builder }

func (b *cappedBuilder) Write(p []byte) (int, error) {
	if b.text.Len() > maxGitOutput {
		return 0, io.ErrShortWrite
	}
	return b.text.Write(p)
}
