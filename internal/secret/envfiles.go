package secret

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
)

const (
	maxEnvFolders   = 50_000 // the shallowest are searched
	maxEnvFileBytes = 1 << 20
	// refreshEvery is how old the answer of Values may be.
	refreshEvery = time.Second
	// timestampStep is the coarsest that file systems record a change.
	timestampStep = 2 * time.Second
)

// EnvFiles collects the secrets in the .env files below a folder, whether or not
// git ignores them. It keeps a value after its file has changed or gone, since a
// log may still print it. It is safe for concurrent use.
type EnvFiles struct {
	root string

	mu        sync.Mutex
	refreshed time.Time
	folders   map[string]envFolder
	contents  map[string][]byte // as last parsed
	values    []string          // sorted, and replaced rather than changed
}

// An envFolder is what a folder held when it had a modification time.
type envFolder struct {
	modified       time.Time
	files, folders []string
}

// NewEnvFiles does not touch the disk.
func NewEnvFiles(root string) *EnvFiles {
	return &EnvFiles{root: root, folders: map[string]envFolder{}, contents: map[string][]byte{}}
}

// Values returns every secret seen so far, for [Masker.With]. It looks at the
// disk at most once a second, so it can be called for every text.
func (e *EnvFiles) Values() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.refreshed) >= refreshEvery {
		e.refresh()
	}
	return e.values
}

// Refresh looks at the disk now. Call it when a file may just have changed: a
// job can write a .env file and print it within the same second.
func (e *EnvFiles) Refresh() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refresh()
}

// refresh costs one stat for each unchanged folder, and one read for each .env file.
func (e *EnvFiles) refresh() {
	queue := []string{e.root}
	for listed := 0; len(queue) > 0 && listed < maxEnvFolders; listed++ {
		folder := e.list(queue[0])
		queue = append(queue[1:], folder.folders...)
		for _, name := range folder.files {
			data, err := disk.Read(os.OpenFile, name, maxEnvFileBytes)
			if err != nil || bytes.Equal(data, e.contents[name]) {
				continue
			}
			values := slices.Concat(e.values, envSecrets(data))
			slices.Sort(values)
			e.contents[name], e.values = data, slices.Compact(values)
		}
	}
	e.refreshed = time.Now()
}

func (e *EnvFiles) list(dir string) envFolder {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return envFolder{}
	}
	if last := e.folders[dir]; last.modified.Equal(info.ModTime()) {
		return last
	}
	var folder envFolder
	settled := time.Since(info.ModTime()) > timestampStep // or a later change could get the same time
	entries, err := os.ReadDir(dir)
	if settled && err == nil {
		folder.modified = info.ModTime()
	}
	for _, entry := range entries {
		if entry.IsDir() && !holdsOthersCode(entry) {
			folder.folders = append(folder.folders, filepath.Join(dir, entry.Name()))
		} else if IsEnvFile(entry.Name()) {
			folder.files = append(folder.files, filepath.Join(dir, entry.Name()))
		}
	}
	e.folders[dir] = folder
	return folder
}

// holdsOthersCode recognises large folders where no settings of the user's are.
func holdsOthersCode(folder fs.DirEntry) bool {
	return slices.Contains([]string{".git", "node_modules", "site-packages", "__pycache__"}, folder.Name())
}
