// Package agent knows how Codex, Claude Code, Gemini CLI, opencode and Antigravity
// are installed, signed in and configured.
//
// cueline starts each with the user's settings switched off, because those can
// add hooks, connectors and permissions. This package gives back the settings
// that a job needs: how to sign in, what is forbidden, and the instructions.
package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/sandbox"
	"github.com/cueline-go/cueline/runner/internal/acp"
)

// A kind is one of the agents.
type kind struct {
	title, npmPackage string
	// oldest is the first version that has all the options that cueline uses.
	oldest version
	// signedIn may be wrong in saying yes, since a token can be revoked. It should
	// never be wrong in saying no. It is nil if only the agent can tell.
	signedIn  func(args []string, env sandbox.Environ, workspace string) bool
	howToSign string
	// refuse, if set, says why the agent could not be held to the job's limits.
	refuse  func(*Launch) error
	prepare func(*Launch) error
}

const (
	codexHowToSign  = "run `codex login`, or set CODEX_API_KEY"
	claudeHowToSign = "run `claude auth login`, or set ANTHROPIC_API_KEY"
	geminiHowToSign = "run `gemini` once to sign in, or set GEMINI_API_KEY"
)

func kindOf(name string) (kind, error) {
	switch name {
	case "codex":
		return kind{"Codex", "@openai/codex", version{0, 134, 0}, codexSignedIn, codexHowToSign, nil, prepareCodex}, nil
	case "claude":
		return kind{"Claude Code", "@anthropic-ai/claude-code", version{2, 1, 248}, claudeSignedIn, claudeHowToSign, nil, prepareClaude}, nil
	case "gemini":
		return kind{"Gemini CLI", "@google/gemini-cli", version{0, 39, 1}, geminiSignedIn, geminiHowToSign, nil, prepareGemini}, nil
	}
	if k, ok := liveKinds()[name]; ok {
		return k, nil
	}
	return kind{}, fmt.Errorf("%q is no known agent; use codex, claude or gemini or, over ACP, also opencode or agy", name)
}

// Installed is an agent's program on this machine.
type Installed struct {
	// Name is "codex", "claude" or "gemini", or ends with [OverACP].
	Name    string
	Program string
	// Script is the agent's file if Program is an interpreter.
	Script string
}

// Check says why the agent could not be launched so. It uses no network, and
// rarely starts a process.
func (c *Checker) Check(ctx context.Context, agent Installed, l Launch) error {
	k, err := kindOf(agent.Name)
	if err != nil {
		return err
	}
	if v, known := c.versionOf(ctx, agent, k, l.Env, l.Workspace); known && v.before(k.oldest) {
		return fmt.Errorf("%s %s is too old; update it to %s or later", k.title, v, k.oldest)
	}
	if k.signedIn != nil && !k.signedIn(l.Args, l.Env, l.Workspace) {
		return fmt.Errorf("%s is not signed in; %s", k.title, k.howToSign)
	}
	if k.refuse != nil {
		if l.Original != "" && !exists(l.Workspace) { // the copy is yet to be made
			l.Workspace, l.Dir = l.Original, l.Original
		}
		if err := k.refuse(&l); err != nil {
			return fmt.Errorf("%s cannot take this job: %w", k.title, err)
		}
	}
	return nil
}

// A Launch is how an agent is about to be started.
type Launch struct {
	sandbox.Policy
	Args []string
	// Confined says that Landlock will enforce the policy.
	Confined bool
	// Session is the conversation that an ACP agent is to resume, if any.
	Session string

	// Prepare sets these for an agent that speaks ACP.
	SessionMeta map[string]json.RawMessage
	Grants      acp.Grants
	HowToSignIn string

	signIn       *claudeSignIn
	conversation *geminiConversation
	// onSession, if set, is told the id of the conversation.
	onSession func(string)
	// litter are missing paths at which the agent may leave an empty folder.
	litter []string
}

// Prepare adds to the arguments, the environment and the writable paths what the
// named agent needs.
func (l *Launch) Prepare(name string) error {
	k, err := kindOf(name)
	if err != nil {
		return err
	}
	l.Writable, l.HowToSignIn = slices.Clone(l.Writable), k.howToSign
	if err := k.prepare(l); err != nil {
		return fmt.Errorf("set up %s: %w", k.title, err)
	}
	return nil
}

// Save passes on what must outlast the job: a sign-in that the agent has refreshed,
// and its conversation. Call it often while the agent runs.
func (l *Launch) Save() {
	if l.conversation != nil {
		_ = l.conversation.save() // a job that would resume it says that it is missing
	}
	if l.signIn != nil {
		_ = l.signIn.sync() // the next call, or the next job, tries again
	}
}

// TurnBegins names the conversation to save. It may be called during Save.
func (l *Launch) TurnBegins(session string) {
	if l.onSession != nil && isSessionID(session) {
		l.onSession(session)
	}
}

// BeforeCancel saves the conversation for the last time. It may be called during Save.
func (l *Launch) BeforeCancel() {
	if l.conversation != nil {
		_ = l.conversation.save() // as in Save
		l.conversation.follow("")
	}
}

// Finish tidies up once the agent has ended.
func (l *Launch) Finish() {
	l.Save()
	for _, path := range l.litter {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Remove(path) // one with files in it stays
		}
	}
}

// folder returns the agent's own folder: the variable's value, or a folder in
// the user's home.
func folder(env sandbox.Environ, variable, name string) string {
	return cmp.Or(env.Get(variable), filepath.Join(env.Home(), name))
}

// read returns nothing for a file that is missing or unreadable. It drops a byte
// order mark, which Windows editors add.
func read(path string) []byte {
	data, _ := disk.Read(os.OpenFile, path, 64<<20)
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

// readJSON leaves v as it is for a file that the agent would skip as well.
func readJSON(path string, v any) { _ = json.Unmarshal(read(path), v) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func anySet(env sandbox.Environ, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return env.Get(name) != "" })
}
