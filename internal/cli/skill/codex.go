package skill

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// CodexEnvFlag is the flag of `cueline install` that calls [PassEnvThroughCodex].
const CodexEnvFlag = "codex-env"

// neededEnv returns the variables that runs read, beyond the few that Codex passes
// to every server.
func neededEnv(settings []string) []string {
	names := slices.Concat(settings, routing.Default().PassedEnv(), []string{runner.DepthEnv}, strings.Fields(`
		CUELINE_HOME CUELINE_CONFIG CUELINE_STORE
		DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR XDG_CURRENT_DESKTOP XDG_SESSION_TYPE
		XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME
		OPENAI_API_KEY OPENAI_BASE_URL OPENAI_ORG_ID OPENAI_PROJECT_ID OPENAI_CUSTOM_HEADERS
		CODEX_HOME CLAUDE_CONFIG_DIR GEMINI_CLI_HOME ANTHROPIC_BASE_URL GOOGLE_CLOUD_PROJECT
		PGHOST PGPORT PGDATABASE PGUSER PGPASSWORD PGPASSFILE PGSERVICE PGSSLMODE PGSSLROOTCERT
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
		SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS`))
	slices.Sort(names)
	return slices.Compact(names)
}

// PassEnvThroughCodex lists the variables that runs need in the env_vars of the
// registered server, in Codex's config.toml. `codex mcp add` cannot: its --env takes
// values, which would go stale and put keys in the file. settings are the variables
// of the command's own settings.
//
// It adds one line and changes nothing else. A server that has env_vars already is
// left alone, and added is false.
func PassEnvThroughCodex(userHome string, settings []string) (path string, added bool, err error) {
	home, err := codex().home(userHome)
	if err != nil {
		return "", false, err
	}
	path = filepath.Join(home, "config.toml")
	names, _ := json.Marshal(neededEnv(settings)) // a JSON list of strings is TOML too
	line := "env_vars = " + string(names)

	config, err := disk.Read(os.OpenFile, path, 16<<20)
	if err != nil && !disk.Absent(err) {
		return path, false, fmt.Errorf("cannot read %s: %w", path, err)
	}
	// The header, its line ending, and the lines up to the next header.
	table := regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*\[[ \t]*mcp_servers[ \t]*\.[ \t]*["']?cueline["']?[ \t]*\][^\r\n]*(\r?\n)((?:[ \t]*(?:[^\[ \t\n].*)?(?:\n|\z))*)`).FindSubmatchIndex(config)
	if table == nil {
		return path, false, fmt.Errorf("%s has no table [mcp_servers.cueline]; run `codex mcp add` first, or give the server this setting yourself: %s", path, line)
	}
	ending, body := config[table[2]:table[3]], config[table[4]:table[5]]
	if regexp.MustCompile(`(?m)^[ \t]*["']?env_vars["']?[ \t]*=`).Match(body) {
		return path, false, nil
	}
	if err := replaceFile(path, slices.Concat(config[:table[4]], []byte(line), ending, config[table[4]:])); err != nil {
		return path, false, fmt.Errorf("cannot write %s: %w; give the server this setting yourself: %s", path, err, line)
	}
	return path, true, nil
}

// replaceFile keeps the file's permissions, and any link that leads to it.
func replaceFile(path string, data []byte) error {
	path = realpath.Of(path)
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return cmp.Or(disk.Write(path, data), os.Chmod(path, info.Mode().Perm()))
}
