package agent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
)

// Claude Code must write its folder to refresh a subscription's sign-in, and to
// keep PATH for its commands. But that folder also holds the hooks that the
// user's own sessions run. So confined jobs get a folder of their own inside it.
// They share one, so that Claude Code's lock lets only one of them refresh.

const (
	credentialsFile = ".credentials.json"
	loginKey        = "claudeAiOauth"
)

func (l *Launch) useOwnClaudeFolder(users string) error {
	own := filepath.Join(users, jobsFolder)
	if !exists(users) { // there is no sign-in to share
		own = filepath.Join(l.Private, "claude")
	}
	if err := os.MkdirAll(own, 0o700); err != nil {
		return err
	}
	if state := read(claudeState(l.Env)); len(state) > 0 {
		if err := disk.Write(filepath.Join(own, ".claude.json"), state); err != nil {
			return err
		}
	}
	l.Env.Set("CLAUDE_CONFIG_DIR", own)
	l.Writable = append(l.Writable, own)
	l.signIn = &claudeSignIn{users: realpath.Of(filepath.Join(users, credentialsFile)), jobs: filepath.Join(own, credentialsFile)}
	return l.signIn.sync()
}

// A claudeSignIn keeps the user's credentials and the jobs' copy alike. A refresh
// makes the older token useless, so whichever file is newer has to win.
type claudeSignIn struct{ users, jobs string }

func (s *claudeSignIn) sync() error {
	users, jobs := readLogin(s.users), readLogin(s.jobs)
	switch {
	case !users.valid(): // the user has signed out
		if err := os.Remove(s.jobs); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	case !jobs.valid() || users.ExpiresAt > jobs.ExpiresAt || users.ExpiresAt == jobs.ExpiresAt && users.AccessToken != jobs.AccessToken:
		return writeLogin(s.jobs, map[string]json.RawMessage{}, users)
	case jobs.ExpiresAt > users.ExpiresAt:
		var others map[string]json.RawMessage // such as the tokens of MCP servers
		if readJSON(s.users, &others); others != nil {
			return writeLogin(s.users, others, jobs)
		}
	}
	return nil
}

type login struct {
	AccessToken string
	ExpiresAt   float64
	raw         json.RawMessage
}

func (l login) valid() bool { return l.AccessToken != "" }

func readLogin(path string) (l login) {
	var file map[string]json.RawMessage
	readJSON(path, &file)
	if json.Unmarshal(file[loginKey], &l) != nil {
		return login{}
	}
	l.raw = file[loginKey]
	return l
}

func writeLogin(path string, file map[string]json.RawMessage, l login) error {
	file[loginKey] = l.raw
	data, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return disk.Write(path, data)
}
