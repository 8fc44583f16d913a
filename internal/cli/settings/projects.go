package settings

import (
	"os"
	"path/filepath"
)

// folderFile names, among a project's settings, the file that holds its path.
const folderFile = ".folder"

// Projects returns the folders for which settings have been saved.
func Projects(home string) (dirs []string) {
	saved, _ := os.ReadDir(filepath.Join(home, "settings")) // there may be none
	for _, entry := range saved {
		if dir, err := os.ReadFile(filepath.Join(home, "settings", entry.Name(), folderFile)); err == nil {
			dirs = append(dirs, string(dir))
		}
	}
	return dirs
}
