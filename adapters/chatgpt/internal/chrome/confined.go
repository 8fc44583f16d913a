package chrome

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
)

// Where snap and Flatpak put the launchers of their programs.
const (
	snapBin    = "snap/bin"
	flatpakBin = "flatpak/exports/bin"
)

// dataDir returns the folder in which the executable keeps the profile's data.
// That is the profile's own folder, unless the browser is a snap or a Flatpak
// that may not open it. It is then in the package's folder for user data.
func dataDir(profile, executable string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return profile
	}
	own := fmt.Sprintf("%.8x", sha256.Sum256([]byte(realpath.Of(profile))))
	switch bin, name := launcher(executable); {
	case bin == snapBin && !snapCanOpen(realpath.Of(home), name, realpath.Of(profile)):
		return filepath.Join(home, "snap", name, "common", "cueline", own)
	case bin == flatpakBin && !hasData(profile): // Some Flatpaks may open the whole home.
		return filepath.Join(home, ".var", "app", name, "cueline", own)
	}
	return profile
}

// launcher reports whether running the executable starts a snap or a Flatpak,
// and gives its name. It looks at each link on the way, since a snap's launcher
// is itself a link to /usr/bin/snap.
func launcher(executable string) (bin, name string) {
	for range 8 {
		dir, base := filepath.Dir(executable), filepath.Base(executable)
		switch {
		case strings.HasSuffix(dir, "/"+snapBin):
			name, _, _ = strings.Cut(base, ".") // SNAP.APP
			return snapBin, name
		case strings.HasSuffix(dir, "/"+flatpakBin):
			return flatpakBin, base
		}
		if target, err := os.Readlink(executable); err != nil {
			executable = wrappedSnap(executable)
		} else if executable = target; !filepath.IsAbs(target) {
			executable = filepath.Join(dir, target)
		}
	}
	return "", ""
}

// wrappedSnap returns the snap that a script hands over to, as Ubuntu's
// /usr/bin/chromium-browser does. It is empty for any other file.
func wrappedSnap(path string) string {
	script, _ := disk.Read(os.OpenFile, path, 1<<20)
	match := regexp.MustCompile(`(?m)^\s*exec\s+["']?(\S*/snap/bin/[\w.-]+)`).FindSubmatch(script)
	if match == nil || !bytes.HasPrefix(script, []byte("#!")) {
		return ""
	}
	return string(match[1])
}

// snapCanOpen follows the rules of snap's home and removable-media interfaces.
func snapCanOpen(home, snap, dir string) bool {
	inside := func(root string) bool { return realpath.Contains(root, dir) }
	if inside(filepath.Join(home, "snap")) {
		return inside(filepath.Join(home, "snap", snap))
	}
	if inside(home) {
		return !strings.HasPrefix(dir, filepath.Clean(home)+"/.")
	}
	return slices.ContainsFunc([]string{"/media", "/mnt", "/run/media"}, inside)
}
