package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/sandbox"
)

const (
	versionTimeout = 20 * time.Second
	// recheckOldAfter is short, because a version manager's launcher stays the
	// same file when the agent behind it is updated.
	recheckOldAfter = 5 * time.Minute
)

type version [3]int

var versionPattern = regexp.MustCompile(`(\d+)\.(\d+)\.(\d+)`)

func parseVersion(text string) (v version, ok bool) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return v, false
	}
	for i := range v {
		v[i], _ = strconv.Atoi(match[i+1]) // too large a number counts as the largest
	}
	return v, v != version{} // 0.0.0 is a build from source
}

func (v version) before(other version) bool { return slices.Compare(v[:], other[:]) < 0 }

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

// A Checker checks agents. It asks a program for its version only once for each
// file, and keeps the answer in the user's cache folder. The zero value is ready,
// and safe for concurrent use.
type Checker struct {
	mu      sync.Mutex
	answers map[string]answer // by the file's path, size and time
}

type answer struct {
	text string
	at   time.Time
}

func (c *Checker) versionOf(ctx context.Context, agent Installed, k kind, env sandbox.Environ, workspace string) (version, bool) {
	file := realpath.Of(cmp.Or(agent.Script, agent.Program))
	// npm puts the program one folder below the package's description.
	var npm struct{ Name, Version string }
	if readJSON(filepath.Join(file, "..", "..", "package.json"), &npm); npm.Name != "" && npm.Name == k.npmPackage {
		return parseVersion(npm.Version)
	}
	info, err := os.Stat(file)
	// A job could have written a program in a project, so it must not run here.
	inProject := workspace != "" && realpath.Contains(realpath.Of(workspace), file) && !realpath.Contains(realpath.Of(workspace), realpath.Of(env.Home()))
	if err != nil || agent.Script != "" || inProject {
		return version{}, false
	}
	key := fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, agent.Program, file, info.Size(), info.ModTime().UnixNano())))

	c.mu.Lock()
	defer c.mu.Unlock()
	known, ok := c.answers[key]
	if !ok {
		known, ok = loadAnswer(key)
	}
	if v, valid := parseVersion(known.text); !ok || valid && v.before(k.oldest) && time.Since(known.at) > recheckOldAfter {
		known = answer{ask(ctx, agent.Program, env), time.Now()}
		if ctx.Err() != nil {
			return version{}, false
		}
		saveAnswer(key, known.text)
	}
	if c.answers == nil {
		c.answers = map[string]answer{}
	}
	c.answers[key] = known
	return parseVersion(known.text)
}

func ask(ctx context.Context, program string, env sandbox.Environ) string {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Dir, cmd.Env, cmd.WaitDelay = filepath.Dir(program), env, time.Second
	out, _ := cmd.Output() // an agent whose version is unknown may still work
	return versionPattern.FindString(string(out))
}

func answerFile(key string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "cueline-agents", key), err
}

func loadAnswer(key string) (answer, bool) {
	path, _ := answerFile(key)
	info, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) {
		return answer{}, false
	}
	return answer{string(read(path)), info.ModTime()}, true
}

// saveAnswer does what it can. Without the file, the next process asks again.
func saveAnswer(key, text string) {
	if path, err := answerFile(key); err == nil && text != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = disk.Write(path, []byte(text))
	}
}
