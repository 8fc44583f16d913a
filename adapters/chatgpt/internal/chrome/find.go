package chrome

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Find returns the path of the named browser, or of an installed one if the
// name is empty.
func Find(name string) (string, error) {
	if name != "" {
		return exec.LookPath(name)
	}
	for _, candidate := range usualPlaces() {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither Chrome nor Chromium is on PATH or in a usual place")
}

func usualPlaces() []string {
	places := []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome"}
	under := func(roots []string, programs ...string) {
		for _, root := range roots {
			for _, program := range programs {
				if filepath.IsAbs(root) {
					places = append(places, filepath.Join(root, program))
				}
			}
		}
	}
	switch runtime.GOOS {
	case "darwin":
		under([]string{"/Applications", filepath.Join(os.Getenv("HOME"), "Applications")},
			"Google Chrome.app/Contents/MacOS/Google Chrome", "Chromium.app/Contents/MacOS/Chromium")
	case "windows":
		under([]string{os.Getenv("ProgramFiles"), os.Getenv("ProgramFiles(x86)"), os.Getenv("LocalAppData")},
			"Google/Chrome/Application/chrome.exe", "Chromium/Application/chrome.exe")
	default:
		under([]string{"/usr/bin", "/snap/bin", "/opt/google/chrome"}, places...)
	}
	return places
}

// HasDisplay reports whether a browser started from here could show a window.
func HasDisplay() bool {
	return runtime.GOOS == "darwin" || runtime.GOOS == "windows" ||
		os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

// OfflineArgs returns the arguments that keep a browser off the network. It
// can still reach localhost, 127.0.0.1, ::1 and the given hosts.
func OfflineArgs(hosts ...string) []string {
	rules := "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1"
	for _, host := range hosts {
		rules += ", EXCLUDE " + host
	}
	return []string{
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-quic", "--no-first-run", "--no-proxy-server", "--host-resolver-rules=" + rules,
	}
}
