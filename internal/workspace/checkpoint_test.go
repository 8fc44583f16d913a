package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// awkward has names that sort differently as files and as folders, among other traps.
func awkward() files {
	return files{
		"a/b": "1\n", "a.b": "2\r\n", "a0": "no newline", "a-/c": "", "run.sh": "#!/bin/sh\n", "link": "-> a/b", "dangling": "-> /nowhere",
		"-n": "x\n", "new\nline": "x\n", "tab\t\"é\xff": "x\n", ":(glob)*": "x\n", "bin": "\x00\x01", "large": strings.Repeat("line\n", 40_000),
	}
}

func TestTreeIsTheOneGitWouldWrite(t *testing.T) {
	p := started(t, awkward())
	p.is.NoErr(os.MkdirAll(p.path("empty/too"), 0o755))
	p.fifo("pipe")
	first := p.checkpoint()
	p.is.Equal(first.Git, "")
	store, err := p.store()
	p.is.NoErr(err)
	p.git("--git-dir", string(store), "fsck", "--full")
	p.commit(".")
	p.is.Equal(first.Tree, p.git("rev-parse", "HEAD^{tree}"))
	p.is.Equal(started(t, awkward()).checkpoint().Tree, first.Tree)
	p.is.Equal(started(t, nil).checkpoint().Tree, "4b825dc642cb6eb9a060e54bf8d69288fbee4904")
}

func TestCheckpointLeavesTheUsersGitAlone(t *testing.T) {
	p := newProject(t, files{"a.txt": "one\r\n$Id$\r\n", ".gitignore": "*.log"})
	p.commit(".")
	trap := fmt.Sprintf("touch %s; cat", p.path("ran"))
	p.write(files{".gitattributes": "* text ident filter=trap diff=trap", ".git/hooks/post-index-change": "#!/bin/sh\n" + trap})
	for _, key := range []string{"filter.trap.clean", "filter.trap.smudge", "diff.trap.textconv", "diff.external", "core.fsmonitor"} {
		p.git("config", key, trap)
		p.git("config", "--global", key, trap)
	}
	p.git("config", "--global", "diff.noprefix", "true")
	dotGit := &project{t: t, is: p.is, cfg: Config{Root: p.path(".git")}}
	before := dotGit.files()
	t.Setenv("GIT_DIR", p.path(".git"))
	t.Setenv("GIT_OBJECT_DIRECTORY", p.path(".git/objects"))
	t.Setenv("GIT_INDEX_FILE", p.path(".git/index"))
	t.Setenv("GIT_EXTERNAL_DIFF", trap)

	span := p.start().job(func() { p.write(files{"a.txt": "two\r\n"}) })
	var patch bytes.Buffer
	p.is.NoErr(p.Patch(t.Context(), &patch, span))
	p.is.True(strings.Contains(patch.String(), "+++ b/a.txt\n@@ -1,2 +1 @@\n-one\r\n-$Id$\r\n+two\r\n"))
	_, err := p.Undo(t.Context(), []Span{span})
	p.is.NoErr(err)
	p.is.Equal(p.files()["a.txt"], "one\r\n$Id$\r\n")
	p.is.True(!p.Exists("ran"))
	p.is.Equal(dotGit.files(), before)
}

func TestGitDigest(t *testing.T) {
	p := newProject(t, files{"a": "", "nested/b": "", "included": "", "later": ""})
	p.commit("nested")
	p.commit(".")
	last := p.start().checkpoint().Git
	changed := func() bool {
		before := last
		last = p.checkpoint().Git
		return last != before
	}
	p.write(files{"a": "more"})
	p.git("status")
	p.git("commit", "-qam", "More")
	p.git("checkout", "-qb", "topic", "--track")
	p.git("gc", "-q")
	p.git("config", "--global", "user.name", "test")
	worktree := filepath.Join(scratch(t), "worktree")
	p.git("worktree", "add", "-q", worktree)
	p.is.True(!changed()) // ordinary use

	for i, change := range []func(){
		func() { p.git("config", "alias.st", "!true") },
		func() { p.write(files{".git/hooks/pre-commit": "exit"}) },
		func() { p.is.NoErr(os.Chmod(p.path(".git/hooks/pre-commit"), 0o755)) },
		func() { p.git("config", "core.hooksPath", "githooks") },
		func() { p.write(files{"githooks/pre-push": "#!/bin/sh"}) },
		func() { p.git("config", "include.path", "../included") },
		func() { p.write(files{"included": "[core]\npager = true"}) },
		func() { p.git("config", "includeIf.onbranch:other.path", "../later") },
		func() { p.write(files{"later": "[core]\npager = true"}) },
		func() { p.git("config", "branch.topic.remote", "ext::true") },
		func() { p.write(files{"nested/.git/hooks/pre-commit": "#!/bin/sh"}) },
		func() { p.git("init", "-q", "another") },
		func() { // from here on, seen from a subfolder of a linked worktree
			p.is.NoErr(os.MkdirAll(filepath.Join(worktree, "sub"), 0o755))
			p.Workspace = Open(Config{Root: filepath.Join(worktree, "sub"), Home: p.cfg.Home, Key: "linked"})
		},
		func() { p.git("config", "extensions.worktreeConfig", "true") },
		func() { p.git("-C", worktree, "config", "--worktree", "core.editor", "true") },
		func() { p.write(files{".git/hooks/post-merge": "#!/bin/sh"}) },
		func() { p.write(files{".git/config": "[broken"}) },
	} {
		if change(); !changed() {
			t.Errorf("change %d went unnoticed", i)
		}
	}
}

func TestProtectedPathsAreStoredEvenWhenIgnored(t *testing.T) {
	p := newProject(t, files{".gitignore": "out/\n.env\n.gitignore", ".env": "", "out/golden/a": "", "out/other": "", "out/goldenrod": ""})
	p.cfg.Protect = []string{".env", "out/golden", "missing"}
	p.is.Equal(p.start().stored(), []string{".env", "out/golden/a"})
}

func TestLeftovers(t *testing.T) {
	p := started(t, files{"code": "1\n"})
	check := p.job(func() { p.write(files{"cache/x": "x\n", "report": "r\n"}) })
	c, err := p.Checkpoint(t.Context(), check)
	p.is.NoErr(err)
	p.is.Equal(c.Tree, check.From)

	p.write(files{"report": "edited\n", "code": "2\n"})
	c, err = p.Checkpoint(t.Context(), check)
	p.is.NoErr(err)
	changes, err := p.Changes(t.Context(), Span{check.From, c.Tree})
	p.is.NoErr(err)
	p.is.Equal(changes, []Change{{"code", Modified, 1, 1}, {"report", Added, 1, 0}})

	// On another machine the trees are missing.
	p.cfg.Home = scratch(t)
	elsewhere := Open(p.cfg)
	c, err = elsewhere.Checkpoint(t.Context(), check)
	p.is.NoErr(err)
	p.is.Equal(c, p.checkpoint())
	_, err = elsewhere.Changes(t.Context(), check)
	p.is.True(errors.Is(err, ErrUnavailable))
	p.fails(err, "not stored on this machine")
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	p := started(t, files{"a": "00"})
	then := time.Unix(1e9, 0)
	p.is.NoErr(os.Chtimes(p.path("a"), then, then))
	for last := p.checkpoint(); p.memo.top[0].stamp == (stamp{}); { // until the file's stamp is trusted
		p.is.Equal(p.checkpoint(), last)
	}
	for i := 1; i < 10; i++ {
		span := p.job(func() {
			p.write(files{"a": fmt.Sprintf("%02d", i)})
			p.is.NoErr(os.Chtimes(p.path("a"), then, then))
		})
		p.is.True(span.From != span.To)
	}
}

func TestWhatCannotBeReadCountsAsDeleted(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read everything")
	}
	p := started(t, files{"a": "", "closed/b": "", "c": ""})
	p.checkpoint()
	p.is.NoErr(errors.Join(os.Chmod(p.path("a"), 0), os.Chmod(p.path("closed"), 0)))
	t.Cleanup(func() { p.is.NoErr(os.Chmod(p.path("closed"), 0o700)) })
	p.is.Equal(p.stored(), []string{"c"})
}

func TestCheckpointLimits(t *testing.T) {
	p := started(t, nil)
	p.checkpoint()
	p.sparse("video", maxBlobBytes+1)
	_, err := p.Checkpoint(t.Context(), Span{})
	p.is.True(errors.Is(err, ErrUnavailable))
	p.fails(err, "video is larger than 256 MiB")
	p.remove("video")
	for i := range 9 {
		p.sparse(fmt.Sprint("part", i), maxBlobBytes)
	}
	_, err = p.Checkpoint(t.Context(), Span{})
	p.fails(err, "more than 2 GiB")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = p.Checkpoint(ctx, Span{})
	p.is.Equal(err, context.Canceled)
	_, err = p.Changes(t.Context(), Span{"--output=x", "HEAD"})
	p.fails(err, "not the id of a git object")
}

func TestCheckpointAfterAKill(t *testing.T) {
	p := started(t, awkward())
	// This git takes half of the pack, and then its caller is killed.
	bin := &project{t: t, is: p.is, cfg: Config{Root: scratch(t)}}
	bin.write(files{"git": fmt.Sprintf("#!/bin/sh\nhead -c 300 | %s \"$@\" 2>/dev/null\nkill -9 $PPID\n", testenv.Program(t, "git"))})
	child := p.child("checkpoint")
	child.Env = append(child.Env, "PATH="+bin.cfg.Root+":"+os.Getenv("PATH"))
	p.fails(child.Run(), "killed")
	p.is.Equal(len(p.stored()), len(awkward()))
}

func TestProcessesShareAStore(t *testing.T) {
	p := started(t, awkward())
	testenv.Program(t, "git")
	child := p.child("checkpoint")
	p.is.NoErr(child.Start())
	want := p.checkpoint()
	p.is.NoErr(child.Wait())

	packs := func() []string {
		found, err := filepath.Glob(filepath.Join(p.cfg.Home, "workspaces/run/git/objects/pack/*"))
		p.is.NoErr(err)
		return found
	}
	p.is.Equal(len(packs()), 2) // one pack and its index
	p.Workspace = Open(p.cfg)
	p.is.Equal(p.checkpoint(), want)
	p.is.Equal(len(packs()), 2)

	p.is.NoErr(Open(p.cfg).Remove())
	p.is.Equal(len(packs()), 0)
	p.is.Equal(len(p.stored()), len(awkward()))
	for _, key := range []string{"", ".", "..", "a/.."} {
		p.fails(Open(Config{Home: p.cfg.Home, Key: key}).Remove(), "no folder for the run")
	}
}
