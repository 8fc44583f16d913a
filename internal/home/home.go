// Package home finds the folder in which cueline keeps its files.
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Dir returns the absolute path that CUELINE_HOME names, or else ~/.cueline.
// The folder need not exist.
func Dir() (string, error) {
	dir := strings.TrimSpace(os.Getenv("CUELINE_HOME"))
	if dir == "" {
		dir = "~/.cueline"
	}
	return Expand(dir)
}

// Expand makes path absolute, with a leading ~ standing for the user's home.
func Expand(path string) (string, error) {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand %s: %w", path, err)
		}
		path = filepath.Join(user, path[1:])
	}
	return filepath.Abs(path)
}
