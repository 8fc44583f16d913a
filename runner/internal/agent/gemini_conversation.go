package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
)

// A geminiConversation keeps the file of one conversation between jobs. Left to
// itself, Gemini CLI drops a cancelled turn from it, task and all, and erases it
// when asked to load it in the minute in which it began.
type geminiConversation struct {
	// own is the job's .gemini, and kept the folder of saved conversations.
	own, kept string

	mu sync.Mutex
	// session is empty while there is nothing to save.
	session string
	size    int64
}

const (
	geminiChats     = "tmp/job/chats"
	maxConversation = 256 << 20
)

// restore files the job's folder under a fixed name, and puts there the
// conversation to resume, if any. Gemini CLI reports one that is missing.
func (c *geminiConversation) restore(dir, session string) error {
	projects, err := json.Marshal(map[string]map[string]string{"projects": {realpath.Of(dir): "job"}})
	chats := filepath.Join(c.own, geminiChats)
	err = errors.Join(err, os.MkdirAll(c.kept, 0o700), os.MkdirAll(chats, 0o700), os.WriteFile(filepath.Join(c.own, "projects.json"), projects, 0o600))
	if err != nil || !isSessionID(session) {
		return err
	}
	saved, err := disk.Read(os.OpenFile, filepath.Join(c.kept, session+".jsonl"), maxConversation)
	if disk.Absent(err) {
		return nil
	}
	return errors.Join(err, os.WriteFile(filepath.Join(chats, fmt.Sprintf("session-2000-01-01T00-00-%.8s.jsonl", session)), saved, 0o600))
}

func (c *geminiConversation) follow(session string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session = session
}

// save copies the file if it has grown.
func (c *geminiConversation) save() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == "" {
		return nil
	}
	// The job can write here, and must not lead this process elsewhere with a link.
	private, err := os.OpenRoot(filepath.Join(c.own, "..", ".."))
	if err != nil {
		return err
	}
	defer private.Close()
	// Loading leaves a second, later file of the same session.
	names, err := fs.Glob(private.FS(), path.Join("gemini/.gemini", geminiChats, "session-*-"+c.session[:8]+".jsonl"))
	if len(names) == 0 {
		return err
	}
	if info, err := private.Stat(names[0]); err != nil || info.Size() == c.size {
		return err
	}
	text, err := disk.Read(private.OpenFile, names[0], maxConversation)
	if err != nil {
		return err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1] // the rest is still being written
	if err = disk.Write(filepath.Join(c.kept, c.session+".jsonl"), text); err == nil {
		c.size = int64(len(text))
	}
	return err
}
