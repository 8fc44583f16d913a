package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/runner"
)

// transferTimeout bounds one trip of a tree to or from the remote.
const transferTimeout = 10 * time.Minute

// A remote is the git repository through which trees travel. Git reaches it with
// the user's own settings, such as credential helpers and proxies, but runs none
// of their hooks.
type remote struct {
	// url has no credentials, since every process can read git's arguments.
	url         string
	config, env []string
	// secrets are the texts that would give the URL's credentials away.
	secrets []string
}

// parseRemote returns nil for an empty address. Its errors never quote the address.
func parseRemote(address string) (*remote, error) {
	r := &remote{url: address, env: []string{"GIT_DIR=.", "GIT_TERMINAL_PROMPT=0"}, config: []string{
		"push.pushOption=", "push.negotiate=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=120",
		// Git then checks all that it fetches, and keeps all of it or nothing.
		"fetch.fsckObjects=true", "fetch.unpackLimit=1",
	}}
	switch scheme, _, _ := strings.Cut(strings.ToLower(address), "://"); {
	case address == "":
		return nil, nil
	case address != strings.TrimSpace(address) || address[0] == '-' || !filepath.IsAbs(address) && !strings.Contains(address, ":"):
		return nil, errors.New("the option Remote needs a git URL or an absolute path, with no space around it; a name such as origin will not do")
	case scheme == "http" || scheme == "https":
		u, err := url.Parse(address)
		// With a slash in the password, the credentials would be read as a host and a path.
		if err != nil || u.User == nil && u.Port() != "" && strings.Contains(address, "@") {
			return nil, errors.New("the URL in Remote is not valid; percent-encode any special character in its password")
		}
		r.takeCredentials(u)
	}
	return r, nil
}

// takeCredentials moves a URL's credentials into git's environment, from which a
// credential helper gives them to that host alone.
func (r *remote) takeCredentials(u *url.URL) {
	if u.User == nil {
		return
	}
	user := u.User
	password, hasPassword := user.Password()
	// A shorter text would be found in much that is no secret. A long name is a token.
	if r.secrets = []string{r.url}; len(password) >= 8 {
		r.secrets = append(r.secrets, password, strings.TrimPrefix(url.UserPassword("", password).String(), ":"))
	}
	if len(user.Username()) >= 20 {
		r.secrets = append(r.secrets, user.Username())
	}
	u.User = nil
	r.url = u.String()
	if hasPassword {
		r.config = append(r.config, "credential.helper=") // the user's helpers neither replace nor store it
	}
	r.config = append(r.config, "credential."+u.Scheme+"://"+u.Host+
		`.helper=!f() { printf 'username=%s\npassword=%s\n' "$CUELINE_GIT_USER" "$CUELINE_GIT_PASSWORD"; }; f`)
	r.env = append(r.env, "CUELINE_GIT_USER="+user.Username(), "CUELINE_GIT_PASSWORD="+password)
}

// mask takes the remote's credentials out of a text. A nil remote has none.
func (r *remote) mask(text string) string {
	if r != nil {
		for _, s := range r.secrets {
			text = strings.ReplaceAll(text, s, secret.Masked)
		}
	}
	return text
}

func (r *remote) maskOutcome(out runner.Outcome) runner.Outcome {
	out.Output, out.Tail, out.Error = r.mask(out.Output), r.mask(out.Tail), r.mask(out.Error)
	return out
}

// secretVariables names this process's variables that hold the remote's credentials.
func (r *remote) secretVariables() (names []string) {
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); r.mask(value) != value {
			names = append(names, name)
		}
	}
	return names
}

// signInVariables names the variables with which git may sign in to a remote.
func signInVariables() []string {
	// Git fails if the count stays without its keys and values, so all three go.
	names := []string{"GIT_ASKPASS", "SSH_ASKPASS", "SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_") {
			names = append(names, name)
		}
	}
	return names
}

// git runs a command that talks to the remote. It returns when ctx is done, even
// if a program that git started, such as ssh, still waits for the network.
func (r *remote) git(ctx context.Context, repo repository, args ...string) (string, error) {
	var out string
	done := make(chan error, 1)
	go func() {
		var err error
		out, err = git.Command{Dir: string(repo), Config: r.config, Env: r.env}.Output(ctx, args...)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", fmt.Errorf("git %s did not finish: %w", args[0], ctx.Err())
	case err := <-done:
		if err != nil { // the user's settings may have put other credentials in the URL
			return "", errors.New(secret.NewMasker(os.Environ(), nil).Mask(r.mask(err.Error())))
		}
		return out, nil
	}
}

func (r *remote) push(ctx context.Context, repo repository, lease string, refspecs ...string) error {
	args := []string{"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", cmp.Or(lease, "--no-force-with-lease"), "--", r.url}
	_, err := r.git(ctx, repo, slices.Concat(args, refspecs)...)
	return err
}

// create makes a new ref.
func (r *remote) create(ctx context.Context, repo repository, ref, commit string) error {
	return r.push(ctx, repo, "", commit+":"+ref)
}

// advance moves a ref only if it still stands at from. So a worker that reports
// late cannot bring back a ref that the driver has deleted.
func (r *remote) advance(ctx context.Context, repo repository, ref, from, to string) error {
	return r.push(ctx, repo, "--force-with-lease="+ref+":"+from, to+":"+ref)
}

// fetch gets a commit from a ref. It skips what the repository has in the commit
// known, if that is given. It writes no ref, so a crash leaves no lock behind.
func (r *remote) fetch(ctx context.Context, repo repository, ref, commit, known string) error {
	if repo.has(ctx, commit) {
		return nil
	}
	args := strings.Fields("fetch --quiet --no-tags --no-prune --no-recurse-submodules --no-write-fetch-head --no-auto-maintenance --no-write-commit-graph")
	if known != "" {
		args = append(args, "--negotiation-tip="+known)
	}
	if _, err := r.git(ctx, repo, append(args, "--", r.url, ref)...); err != nil {
		return err
	}
	if !repo.has(ctx, commit) {
		return fmt.Errorf("the ref %s does not hold the commit %s", ref, commit)
	}
	return nil
}

// inEmptyRepository is for commands that need no objects.
func inEmptyRepository(ctx context.Context, do func(repository) error) error {
	dir, err := os.MkdirTemp("", "cueline-remote-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := repository(dir).init(ctx); err != nil {
		return err
	}
	return do(repository(dir))
}

// reachable returns nil if the remote answers and can be read.
func (r *remote) reachable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return inEmptyRepository(ctx, func(repo repository) error {
		if _, err := r.git(ctx, repo, "ls-remote", "--", r.url, "HEAD"); err != nil {
			return fmt.Errorf("the git remote cannot be reached: %w", err)
		}
		return nil
	})
}

// deleteRefs deletes those refs under a prefix for which unwanted returns true.
func (r *remote) deleteRefs(ctx context.Context, prefix string, unwanted func(ref string) bool) error {
	return inEmptyRepository(ctx, func(repo repository) error {
		list, err := r.git(ctx, repo, "ls-remote", "--", r.url, prefix+"*")
		var deletions []string
		for _, ref := range strings.Fields(list) {
			if strings.HasPrefix(ref, prefix) && unwanted(ref) {
				deletions = append(deletions, ":"+ref)
			}
		}
		if len(deletions) == 0 {
			return err
		}
		return r.push(ctx, repo, "", deletions...)
	})
}

// throughOutage repeats a transfer while the remote is down, for up to patience.
// It gives up on one that fails twice although the remote answers.
func (r *remote) throughOutage(ctx context.Context, patience time.Duration, transfer func() error) error {
	err := transfer()
	for began, refusals := time.Now(), 0; err != nil && time.Since(began) < patience; err = transfer() {
		if r.reachable(ctx) == nil {
			if refusals++; refusals == 2 {
				break
			}
			continue
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
	return err
}
