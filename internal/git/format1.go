package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
)

// Digest sums up the repository's own configuration with what that includes, its
// attributes and its hooks. Runs of format 1 have such digests in their logs, so
// it must not change.
func (r Repo) Digest(ctx context.Context) string {
	sum := sha256.New()
	hooks := r.digestConfig(ctx, sum)
	digestFile(sum, filepath.Join(r.Common, "info", "attributes"))
	digestHooks(sum, filepath.Join(r.Common, "hooks"))
	if hooks != "" {
		digestHooks(sum, hooks)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// digestConfig also returns the folder that core.hooksPath names, if any.
func (r Repo) digestConfig(ctx context.Context, sum io.Writer) (hooks string) {
	out, err := r.records(ctx, r.Top, "config", "-z", "--list", "--show-scope", "--show-origin")
	if err != nil {
		// Breaking the configuration is a change like any other.
		digestFile(sum, filepath.Join(r.Common, "config"))
		digestFile(sum, filepath.Join(r.Dir, "config.worktree"))
		return ""
	}
	for record := range slices.Chunk(out[:len(out)/3*3], 3) {
		scope, origin := record[0], under(r.Top, strings.TrimPrefix(record[1], "file:"))
		key, value, _ := strings.Cut(record[2], "\n")
		if key == "core.hookspath" && scope != "command" {
			hooks = configPath(r.Top, value)
		}
		if scope != "local" && scope != "worktree" || tracksBranch(key, value) {
			continue
		}
		fmt.Fprintf(sum, "%q\n", record[2])
		if strings.HasPrefix(key, "includeif.") {
			// Git has not read the file unless the condition holds right now.
			digestFile(sum, configPath(filepath.Dir(origin), value))
		}
	}
	return hooks
}

// tracksBranch recognises what making a branch writes, none of which runs anything.
func tracksBranch(key, value string) bool {
	if !strings.HasPrefix(key, "branch.") {
		return false
	}
	switch key[strings.LastIndexByte(key, '.')+1:] {
	case "merge", "rebase", "vscode-merge-base":
		return true
	case "remote":
		return !strings.ContainsAny(value, `:/\`) // a remote's name, not an address
	}
	return false
}

func digestHooks(sum io.Writer, dir string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed holds no hooks
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".sample") {
			digestFile(sum, filepath.Join(dir, e.Name()))
		}
	}
}

// digestFile follows links, as git does.
func digestFile(sum io.Writer, name string) {
	info, err := os.Stat(name)
	if err != nil || info.IsDir() {
		return
	}
	data, err := disk.Read(os.OpenFile, name, 64<<20)
	if err != nil {
		data = fmt.Append(nil, info.Size(), info.ModTime().UnixNano())
	}
	fmt.Fprintf(sum, "%q %t %x\n", info.Name(), info.Mode()&0o111 != 0, sha256.Sum256(data))
}
