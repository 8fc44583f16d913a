package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/sandbox"
)

func geminiSignedIn(_ []string, env sandbox.Environ, workspace string) bool {
	if anySet(env, "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI",
		"GOOGLE_APPLICATION_CREDENTIALS", "GEMINI_CLI_USE_COMPUTE_ADC", "CLOUD_SHELL") {
		return true
	}
	// The settings may have comments, so they are searched, not parsed.
	home := folder(env, "GEMINI_CLI_HOME", "")
	settings := read(filepath.Join(home, ".gemini", "settings.json"))
	if bytes.Contains(settings, []byte(`"oauth-personal"`)) {
		return exists(filepath.Join(home, ".gemini", "oauth_creds.json")) || anySet(env, "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE")
	}
	if bytes.Contains(settings, []byte(`"selectedType"`)) {
		return true // the key may be in the keychain
	}
	dirs := []string{home}
	for dir := workspace; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		variables := slices.Concat(read(filepath.Join(dir, ".env")), read(filepath.Join(dir, ".gemini", ".env")))
		return bytes.Contains(variables, []byte("GEMINI_API_KEY")) || bytes.Contains(variables, []byte("GOOGLE_GENAI_USE_"))
	})
}

// prepareGemini gives a confined job a copy of the user's folder. Gemini CLI has
// to write there, but what a job wrote to the real one would steer the user's own
// sessions. A refreshed token need not be copied back: the old one stays good.
func prepareGemini(l *Launch) (err error) {
	if l.Confined {
		_, err = l.copyGeminiFolder()
	}
	return err
}

func (l *Launch) copyGeminiFolder() (string, error) {
	users, own := folder(l.Env, "GEMINI_CLI_HOME", ""), filepath.Join(l.Private, "gemini")
	if err := os.MkdirAll(filepath.Join(own, ".gemini"), 0o700); err != nil {
		return "", err
	}
	l.Env.Set("GEMINI_CLI_HOME", own)
	names := []string{".env"}
	entries, _ := os.ReadDir(filepath.Join(users, ".gemini")) // it may be missing
	for _, entry := range entries {
		if !slices.Contains([]string{"tmp", "history", "projects.json", jobsFolder}, entry.Name()) { // records of sessions
			names = append(names, filepath.Join(".gemini", entry.Name()))
		}
	}
	for _, name := range names {
		from, to := filepath.Join(users, name), filepath.Join(own, name)
		info, err := os.Stat(from)
		switch {
		case err != nil:
			continue
		case info.IsDir():
			err = os.Symlink(from, to)
		default:
			err = os.WriteFile(to, read(from), 0o600)
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(own, ".gemini"), nil
}
