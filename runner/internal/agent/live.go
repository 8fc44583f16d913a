package agent

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
)

// OverACP follows an agent's name, as in "claude over ACP", for the program that
// speaks the Agent Client Protocol. Such an agent must keep its conversations from
// one job to the next.
const OverACP = " over ACP"

// jobsFolder, inside an agent's own folder, is what jobs write in its place.
const jobsFolder = "cueline-jobs"

// isSessionID says whether an agent's id is of the usual kind, and so safe in a path.
func isSessionID(id string) bool {
	matched, _ := regexp.MatchString(`^[\w-]{8,64}$`, id) // the pattern is valid
	return matched
}

// liveKinds need the versions that were tested, since a job's limits rest on
// options that an older one might ignore.
func liveKinds() map[string]kind {
	return map[string]kind{
		"claude" + OverACP: {
			title: "claude-agent-acp", npmPackage: "@agentclientprotocol/claude-agent-acp", oldest: version{0, 117, 1},
			signedIn: claudeSignedIn, howToSign: claudeHowToSign, prepare: prepareLiveClaude,
		},
		"codex" + OverACP: {
			title: "codex-acp", npmPackage: "@agentclientprotocol/codex-acp", oldest: version{2, 13, 0},
			signedIn: codexSignedIn, howToSign: codexHowToSign, refuse: refuseLiveCodex, prepare: prepareLiveCodex,
		},
		"gemini" + OverACP: {
			title: "Gemini CLI", npmPackage: "@google/gemini-cli", oldest: version{0, 61, 0},
			signedIn: geminiSignedIn, howToSign: geminiHowToSign, prepare: prepareLiveGemini,
		},
		"opencode" + OverACP: {
			title: "opencode", npmPackage: "opencode-ai", oldest: version{1, 19, 4},
			howToSign: "run `opencode auth login`", refuse: refuseOpencode, prepare: prepareOpencode,
		},
		"agy" + OverACP: {
			title: "Antigravity", oldest: version{1, 5, 4},
			howToSign: "run `agy acp --login`", refuse: refuseAgy, prepare: prepareAgy,
		},
	}
}

// projectFolders returns the folders in which an agent looks for a project's
// settings, from the top of the repository down to the job's own.
func (l *Launch) projectFolders() (dirs []string) {
	top := l.Workspace
	if repo, ok := git.Around(l.Workspace); ok {
		top = repo.Top
	}
	top = realpath.Of(top)
	for dir := realpath.Of(l.Dir); realpath.Contains(top, dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}

// refuseAgy is needed because the user's settings can let agy write without asking.
func refuseAgy(l *Launch) error {
	if !l.Writes && !l.Confined {
		return errors.New("only confinement can keep it from writing in an advise job, and there is none here")
	}
	return nil
}

// prepareAgy lets a job write agy's records and sign-in, but not the settings and
// plugins beside them. agy has no option for another folder.
func prepareAgy(l *Launch) error {
	dir := filepath.Join(l.Env.Home(), ".gemini", "antigravity-cli")
	for _, name := range []string{"conversations", "brain", "implicit", "cache", "log"} {
		l.Writable = append(l.Writable, filepath.Join(dir, name))
	}
	entries, _ := os.ReadDir(dir) // it may be missing
	for _, entry := range entries {
		for _, pattern := range []string{"history.jsonl", "*.db*", "*.log", "*token*"} {
			if matched, _ := filepath.Match(pattern, entry.Name()); matched {
				l.Writable = append(l.Writable, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return nil
}
