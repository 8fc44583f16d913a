package chrome

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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
	return "", errors.New("none of Chrome, Chromium, Edge and Brave is on PATH or in a usual place")
}

// usualPlaces lists Chrome and Chromium first, so that installing another
// browser does not change which one opens an existing profile.
func usualPlaces() []string {
	chrome := []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome"}
	others := []string{"microsoft-edge", "microsoft-edge-stable", "brave-browser", "brave"}
	home, _ := os.UserHomeDir()
	switch runtime.GOOS {
	case "darwin":
		roots := []string{"/Applications", filepath.Join(home, "Applications")}
		app := func(name string) string { return name + ".app/Contents/MacOS/" + name }
		return slices.Concat(chrome, under(roots, app("Google Chrome"), app("Chromium")),
			others, under(roots, app("Microsoft Edge"), app("Brave Browser")))
	case "windows":
		roots := []string{os.Getenv("ProgramFiles"), os.Getenv("ProgramFiles(x86)"), os.Getenv("LocalAppData")}
		return slices.Concat(chrome, under(roots, "Google/Chrome/Application/chrome.exe", "Chromium/Application/chrome.exe"),
			under(roots, "Microsoft/Edge/Application/msedge.exe", "BraveSoftware/Brave-Browser/Application/brave.exe"))
	}
	roots := []string{"/usr/bin", "/snap/bin", "/opt/google/chrome"}
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local/share"))
	flatpaks := under([]string{filepath.Join(data, flatpakBin), filepath.Join("/var/lib", flatpakBin)},
		"com.google.Chrome", "org.chromium.Chromium", "com.microsoft.Edge", "com.brave.Browser")
	return slices.Concat(chrome, under(roots, chrome...), others, under(roots, others...), flatpaks)
}

// under returns the path of each program under each root that is set.
func under(roots []string, programs ...string) (paths []string) {
	for _, root := range roots {
		for _, program := range programs {
			if filepath.IsAbs(root) {
				paths = append(paths, filepath.Join(root, program))
			}
		}
	}
	return paths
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
