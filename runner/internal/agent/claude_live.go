package agent

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/cueline-go/cueline/runner/internal/acp"
)

// claudeOptions are options of the Claude Agent SDK, to which claude-agent-acp
// passes them.
type claudeOptions struct {
	SettingSources []string       `json:"settingSources"`
	Settings       claudeSettings `json:"settings"`
	Tools          []string       `json:"tools"`
	AllowedTools   []string       `json:"allowedTools,omitempty"`
	Folders        []string       `json:"additionalDirectories"`
	StrictMCP      bool           `json:"strictMcpConfig"`
	CanBypass      bool           `json:"allowDangerouslySkipPermissions"`
	// Flags are for Claude Code's command line. One that is nil takes no value.
	Flags map[string]*string `json:"extraArgs"`
}

func prepareLiveClaude(l *Launch) error {
	// The user's folder has to exist, or the conversation would go with the job.
	if err := os.MkdirAll(claudeFolder(l.Env), 0o700); err != nil {
		return err
	}
	settings, instructionsFile, err := l.setUpClaude()
	// A request does not say that it comes from such a rule, and might be granted.
	settings.Permissions.Deny, settings.Permissions.Ask = append(settings.Permissions.Deny, settings.Permissions.Ask...), nil
	options := claudeOptions{
		SettingSources: []string{}, Settings: settings, Folders: l.claudeFolders(), StrictMCP: true,
		Tools: []string{"Read", "Grep", "Glob", "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList"},
		Flags: map[string]*string{"restricted": nil, "disable-slash-commands": nil},
	}
	if instructionsFile != "" {
		options.Flags["append-system-prompt-file"] = &instructionsFile
	}
	if l.Writes {
		options.Tools, options.AllowedTools = append(options.Tools, "Edit", "Write", "Bash"), []string{"Bash"}
	}
	encoded, jsonErr := json.Marshal(map[string]claudeOptions{"options": options})
	l.SessionMeta, l.Grants = map[string]json.RawMessage{"claudeCode": encoded}, acp.EditsOnly
	return errors.Join(err, jsonErr)
}
