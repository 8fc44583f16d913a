package checkpoint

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

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filetree"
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
	p.git("--git-dir", string(p.store), "fsck", "--full")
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

	step := p.start().job(func() { p.write(files{"a.txt": "two\r\n"}) })
	var patch bytes.Buffer
	p.is.NoErr(p.Patch(t.Context(), &patch, step.span(), ""))
	p.is.True(strings.Contains(patch.String(), "+++ b/a.txt\n@@ -1,2 +1 @@\n-one\r\n-$Id$\r\n+two\r\n"))
	p.undo(step)
	p.is.Equal(p.files()["a.txt"], "one\r\n$Id$\r\n")
	p.is.True(!p.exists("ran"))
	p.is.Equal(dotGit.files(), before)
}

func TestTheGitDigestOfFormat1(t *testing.T) {
	p := newProject(t, files{"a": "", "nested/b": "", "included": "", "later": ""})
	p.commit("nested")
	p.commit(".")
	p.cfg.Format1 = true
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
			p.Folder = Open(Config{Root: filepath.Join(worktree, "sub"), Home: p.cfg.Home, Run: "linked", Format1: true})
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
	p.cfg.Protect = []filetree.Pattern{{Text: ".env"}, {Text: "out/golden"}, {Text: "missing"}}
	p.is.Equal(p.start().stored(), []string{".env", "out/golden/a"})
}

// Otherwise each job would store a longer table, and undo would read them all.
func TestOrdinaryFilesInANewProjectAreNotListedOneByOne(t *testing.T) {
	p := started(t, files{})
	empty := p.checkpoint()
	p.sh("mkdir src && echo >src/a && echo >run && chmod +x run")
	p.is.Equal(p.checkpoint().Attributes, empty.Attributes)
	p.sh("chmod 400 src/a")
	p.is.True(p.checkpoint().Attributes != empty.Attributes)
}

func TestFormat1LeavesOutWhatACheckAdded(t *testing.T) {
	p := newProject(t, files{"code": "1\n"})
	p.cfg.Format1 = true
	start := p.start().observe(filetree.Others)
	p.write(files{"cache/x": "x\n", "report": "r\n"})
	p.is.Equal(p.observe(filetree.Check).Latest.Tree, start.Latest.Tree)

	p.write(files{"report": "edited\n", "code": "2\n"})
	p.is.Equal(p.observe(filetree.WorkJob).Own, []filetree.Change{change("code", filetree.Modified, 1, 1), change("report", filetree.Added, 1, 0)})
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	p := started(t, files{"a": "00"})
	then := time.Unix(1e9, 0)
	p.is.NoErr(os.Chtimes(p.path("a"), then, then))
	for last := p.checkpoint(); p.latest.top[0].stamp == (stamp{}); { // until the file's stamp is trusted
		p.is.Equal(p.checkpoint(), last)
	}
	for i := 1; i < 10; i++ {
		step := p.job(func() {
			p.write(files{"a": fmt.Sprintf("%02d", i)})
			p.is.NoErr(os.Chtimes(p.path("a"), then, then))
		})
		p.is.True(step.Before.Tree != step.After.Tree)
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
	_, err := p.Take(t.Context(), Options{})
	p.is.True(errors.Is(err, ErrUnavailable))
	p.fails(err, "video\" is larger than 256 MiB")
	p.remove("video")
	for i := range 9 {
		p.sparse(fmt.Sprint("part", i), maxBlobBytes)
	}
	_, err = p.Take(t.Context(), Options{})
	p.fails(err, "more than 2 GiB")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = p.Take(ctx, Options{})
	p.is.Equal(err, context.Canceled)
	_, err = p.Changes(t.Context(), filetree.Span{From: "--output=x", To: "HEAD"})
	p.fails(err, "not the id of a git object")
}

func TestCheckpointAfterAKill(t *testing.T) {
	p := started(t, awkward())
	// This git takes half of the pack, and then its caller is killed.
	bin := &project{t: t, is: p.is, cfg: Config{Root: scratch(t)}}
	bin.write(files{"git": fmt.Sprintf("#!/bin/sh\nhead -c 300 | %s \"$@\" 2>/dev/null\nkill -9 $PPID\n", testenv.Program(t, "git"))})
	child := p.child()
	child.Env = append(child.Env, "PATH="+bin.cfg.Root+":"+os.Getenv("PATH"))
	p.fails(child.Run(), "killed")
	p.is.Equal(len(p.stored()), len(awkward()))
}

func TestRunsShareAStoreUntilTheLastIsRemoved(t *testing.T) {
	p := started(t, awkward())
	testenv.Program(t, "git")
	child := p.child()
	p.is.NoErr(child.Start())
	shared := p.checkpoint()
	p.is.NoErr(child.Wait())
	packs := func() int {
		found, err := filepath.Glob(filepath.Join(string(p.store), "objects/pack/*.pack"))
		p.is.NoErr(err)
		return len(found)
	}
	p.is.Equal(packs(), 1)

	p.cfg.Run = "second"
	p.is.Equal(p.start().checkpoint(), shared)
	p.is.Equal(packs(), 1)
	for i := range 45 {
		p.write(files{"only in the second": fmt.Sprint(i)})
		p.checkpoint()
	}
	p.is.True(packs() < 10) // the small ones were joined
	own := p.checkpoint()

	p.is.NoErr(p.Remove(t.Context()))
	_, err := p.store.Bytes(t.Context(), own.Tree)
	p.is.True(errors.Is(err, objects.ErrMissing))
	p.git("--git-dir", string(p.store), "archive", shared.Tree+":a")
	for _, run := range []string{"run", "child"} {
		p.cfg.Run = run
		p.is.NoErr(Open(p.cfg).Remove(t.Context()))
	}
	p.is.Equal(packs(), 0)
	p.is.Equal(len(p.stored()), len(awkward())+1)
}
