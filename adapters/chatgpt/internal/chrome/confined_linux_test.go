package chrome

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestDataDirIsOneThatTheBrowserMayOpen(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	t.Setenv("HOME", at("home"))
	for name, content := range map[string]string{
		"usr/bin/snap":             "",
		"usr/bin/chrome":           "#!/bin/sh\n# not /snap/bin/chromium\nexec /opt/chrome \"$@\"\n",
		"usr/bin/chromium-browser": "#!/bin/sh\nif true; then\n  echo\nfi\nexec " + at("snap/bin/chromium") + " \"$@\"\n",
		"snap/bin/chromium":        "-> ../../usr/bin/snap",
		"usr/bin/browser":          "-> ../../snap/bin/chromium",
		"usr/bin/loop":             "-> loop",
		"home/used/Local State":    "{}",

		"flatpak/exports/bin/com.google.Chrome": "#!/bin/sh\n",
	} {
		is := is.New(t)
		is.NoErr(os.MkdirAll(filepath.Dir(at(name)), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			is.NoErr(os.Symlink(target, at(name)))
		} else {
			is.NoErr(os.WriteFile(at(name), []byte(content), 0o700))
		}
	}
	const inSnap, inFlatpak = "home/snap/chromium/common/cueline", "home/.var/app/com.google.Chrome/cueline"
	for _, c := range []struct{ executable, profile, movedTo string }{
		{"usr/bin/chrome", "home/.cueline/browser", ""},
		{"usr/bin/loop", "home/.cueline/browser", ""},
		{"snap/bin/chromium", "home/.cueline/browser", inSnap},
		{"usr/bin/chromium-browser", "home/.cueline/browser", inSnap},
		{"usr/bin/browser", "elsewhere/browser", inSnap},
		{"snap/bin/chromium", "home/snap/firefox/common/browser", inSnap},
		{"snap/bin/chromium", "home/cueline/.browser", ""},
		{"snap/bin/chromium", "home/snap/chromium/common/mine", ""},
		{"flatpak/exports/bin/com.google.Chrome", "home/.cueline/browser", inFlatpak},
		{"flatpak/exports/bin/com.google.Chrome", "home/used", ""},
	} {
		t.Run(c.executable+" with "+c.profile, func(t *testing.T) {
			is, got := is.New(t), dataDir(at(c.profile), at(c.executable))
			if c.movedTo == "" {
				is.Equal(got, at(c.profile))
				return
			}
			is.Equal(filepath.Dir(got), at(c.movedTo))
			is.True(got != dataDir(at(c.profile+"2"), at(c.executable))) // each profile has its own
		})
	}
}

func TestOtherBrowsersComeAfterChromeAndChromium(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", "/data")
	places := usualPlaces()
	for _, other := range []string{"microsoft-edge", "brave-browser", "/snap/bin/brave", "/data/flatpak/exports/bin/org.chromium.Chromium"} {
		is.New(t).True(slices.Index(places, other) > slices.Index(places, "/opt/google/chrome/chrome"))
	}
}
