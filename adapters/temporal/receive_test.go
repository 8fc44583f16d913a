//go:build linux

package temporal

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
	"github.com/cueline-go/cueline/runner"
)

// A sentCopy is on the remote, where a test plays its worker with git's plumbing.
type sentCopy struct {
	*is.I
	t             *testing.T
	r             *Runner
	job           runner.Job
	req           copyRequest
	bare, outside string
}

func send(t *testing.T) *sentCopy {
	testenv.Program(t, "git")
	s := &sentCopy{I: is.New(t), t: t, bare: t.TempDir(), outside: t.TempDir()}
	ctx, workdir := t.Context(), realpath.Of(t.TempDir())
	s.job = runner.Job{ID: "job", CopyOf: workdir, Workspace: filepath.Join(realpath.Of(t.TempDir()), "copy")}
	s.sh(s.bare, "git init -q --bare")
	s.sh(workdir, "echo .env >.gitignore; echo old >file; mkdir config; echo mine >config/.env; ln -s $OUTSIDE link")
	rules, err := ignore.Read(ctx, workdir, 100)
	s.NoErr(err)
	files := checkpoint.Open(checkpoint.Config{Root: workdir, Home: t.TempDir(), Run: "r", Project: "p", Rules: rules, Protect: []filetree.Pattern{{Text: "config/.env"}}})
	start, err := files.Take(ctx, checkpoint.Options{})
	s.NoErr(err)
	_, err = files.MakeCopy(ctx, checkpoint.CopyOptions{Path: s.job.Workspace, Tree: start.Tree})
	s.NoErr(err)
	data, err := json.Marshal(rules)
	s.NoErr(err)
	s.NoErr(os.WriteFile(filepath.Join(s.job.Workspace, ".git", "info", "cueline-ignore.json"), data, 0o600))

	s.r = &Runner{origin: origin{namespaceID: "ns"}, opts: Options{LostAfter: time.Minute}}
	s.r.remote, err = parseRemote(s.bare)
	s.NoErr(err)
	c, err := openCopy(s.job.Workspace)
	s.NoErr(err)
	s.NoErr(s.r.send(ctx, c, s.job, &s.req))
	return s
}

func (s *sentCopy) sh(dir, script string) string {
	s.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "OUTSIDE="+s.outside, "REF="+s.req.Ref)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// result advances the ref to a tree with the entries that a script prints.
func (s *sentCopy) result(entries string) copyResult {
	return copyResult{Commit: s.sh(s.bare, `
		file() { printf '100644 blob %s\t%s\n' $(echo new | git hash-object -w --stdin) "$1"; }
		link() { printf '120000 blob %s\t%s\n' $(printf %s "$2" | git hash-object -w --stdin) "$1"; }
		folder() { printf '040000 tree %s\t%s\n' $(git mktree) "$1"; }
		commit=$(git commit-tree -m result -p $REF $({ `+entries+`; } | git mktree))
		git update-ref $REF $commit; echo $commit`)}
}

func (s *sentCopy) receive(res copyResult) error {
	_, err := s.r.receive(s.t.Context(), s.job, res)
	return err
}

func (s *sentCopy) listing() string {
	return s.sh(s.job.Workspace, `find . $OUTSIDE -path ./.git -prune -o ! -type d -printf '%p %y\n' | sort; cat config/.env .git/config; ls .git/hooks ../ 2>&1 || true`)
}

func TestAnUnsafeResultChangesNothing(t *testing.T) {
	for _, test := range []struct{ entries, want string }{
		{`file config | folder .git`, "hasDotgit"},
		{`file post-checkout | folder hooks | folder .GIT`, "hasDotgit"},
		{`file config | folder GIT~1 | folder nested`, "hasDotgit"},
		{`file escaped | folder ..`, "hasDotdot"},
		{`link twice $OUTSIDE; file escaped | folder twice`, "duplicateEntries"},
		{`printf '160000 commit %s\tmodule\n' $(git rev-parse $REF)`, "neither a file"},
		{`file .env | folder config`, `"config/.env", which is ignored`},
		{`link config $OUTSIDE`, `would replace the ignored "config/.env"`},
		{`entry=$(file 0); for depth in $(seq 12); do entry=$(for i in $(seq 10); do echo "${entry%0}$i"; done | folder 0); done; echo "$entry"`, "more than 200000"},
	} {
		t.Run(test.want, func(t *testing.T) {
			s := send(t)
			before := s.listing()
			if err := s.receive(s.result(test.entries)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v", err)
			}
			s.Equal(s.listing(), before)
		})
	}
}

func TestAResultMustBeTheCommitThatTheWorkerNamed(t *testing.T) {
	s := send(t)
	for _, commit := range []string{"", "HEAD", "--all", strings.Repeat("a", 40)} {
		s.True(s.receive(copyResult{Commit: commit}) != nil)
	}
}

func TestAResultIsNotWrittenThroughALinkAndCanBeTakenTwice(t *testing.T) {
	s := send(t)
	res := s.result(`file inside | folder link; link file $OUTSIDE/target; file .gitconfig`)
	for range 2 {
		s.NoErr(s.receive(res))
		s.Equal(s.sh(s.job.Workspace, "test ! -L link; test -L file; ls -A . $OUTSIDE | grep -v : | xargs; cat link/inside config/.env"), ".git .gitconfig config file link\nnew\nmine")
		// A driver crashes once the ref is gone, and a power cut loses a file.
		s.NoErr(s.r.deleteRefs(t.Context(), s.job.ID))
		s.sh(s.job.Workspace, ": >link/inside")
	}
}

func TestALateWorkerCannotBringItsRefBack(t *testing.T) {
	s, ctx := send(t), t.Context()
	store := repository(t.TempDir())
	s.NoErr(store.init(ctx))
	s.NoErr(s.r.remote.fetch(ctx, store, s.req.Ref, s.req.Commit, ""))
	late, err := store.commit(ctx, s.req.Commit+"^{tree}", s.req.Commit, []byte("late"))
	s.NoErr(err)
	s.NoErr(s.r.deleteRefs(ctx, s.job.ID))
	s.True(s.r.remote.advance(ctx, store, s.req.Ref, s.req.Commit, late) != nil)
	s.Equal(s.sh(s.bare, "git for-each-ref"), "")
}

func TestALocalJobSeesNoCredentialsOfTheRemote(t *testing.T) {
	const token = "dummy-token-of-some-length"
	is := is.New(t)
	t.Setenv("TOKEN", token)
	for _, address := range []string{"http://me:" + token + "@127.0.0.1/trees", "http://" + token + "@127.0.0.1/trees"} {
		t.Setenv("TREES", address)
		remote, err := parseRemote(address)
		is.NoErr(err)
		is.Equal(remote.url, "http://127.0.0.1/trees")
		job := runner.Job{ID: "job", Argv: []string{"sh", "-c", `echo "$TOKEN|$TREES|` + token + `"`}}
		out, err := local{runner.NewProcess(t.TempDir()), remote}.run(t.Context(), job)
		is.NoErr(err)
		is.Equal(out.Output, "||[masked]\n")
	}
}
