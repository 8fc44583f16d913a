package checkpoint

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func TestOthersEditsAreKeptApartFromTheRuns(t *testing.T) {
	p := started(t, files{"both": "1\n2\n3\n4\n5\n", "clash": "1\n", "dir/undone": "0\n", "dir/sub/theirs": "0\n"})
	p.job(func() { p.write(files{"both": "one\n2\n3\n4\n5\n", "clash": "run\n", "dir/undone": "1\n"}) })
	p.write(files{"both": "one\n2\n3\n4\nfive\n", "clash": "user\n", "dir/undone": "0\n", "new/theirs": ""})
	p.remove("dir/sub")
	r := p.observe(filetree.Others)
	p.is.Equal(filetree.Paths(r.Own), []string{"both", "clash"})
	p.is.Equal(filetree.Paths(r.Others), []string{"both", "dir/sub/theirs", "new/theirs"})
	p.is.Equal(r.Mixed, []string{"clash"})
	p.is.Equal(r.Source, r.Latest.Tree)

	var patch bytes.Buffer
	p.is.NoErr(p.Patch(t.Context(), &patch, filetree.Span{From: r.OwnBase, To: r.Latest.Tree}, "pkg/"))
	p.is.True(strings.Contains(patch.String(), "+++ b/pkg/both\n@@ -1,4 +1,4 @@\n-1\n+one\n") && !strings.Contains(patch.String(), "five"))
}

func TestAChecksUntrackedFilesAreItsOutput(t *testing.T) {
	p := newProject(t, files{"tracked": "0", "nested/tracked": "0"})
	p.commit("nested")
	p.commit(".")
	p.write(files{"old report": "0"})
	p.start().job(func() { p.write(files{"by a job": "0"}) })
	source := p.history.Source
	p.write(files{"old report": "1", "cover/new": "1"})
	r := p.observe(filetree.Check)
	p.is.Equal(filetree.Paths(r.Outputs), []string{"cover/new", "old report"})
	p.is.Equal(r.Source, source)
	for _, name := range []string{"tracked", "nested/tracked", "by a job"} {
		source = r.Source
		p.write(files{name: "1"})
		r = p.observe(filetree.Check)
		p.is.True(r.Source != source && len(r.Outputs) == 2)
	}
}

func TestWithoutARepositoryOnlyWhatACheckCreatedIsOutput(t *testing.T) {
	p := started(t, files{"code": "0"})
	p.observe(filetree.Others)
	p.write(files{"report": "1"})
	p.observe(filetree.Check)

	p.cfg.Run, p.history = "second", filetree.History{}
	p.start().observe(filetree.Others)
	p.write(files{"report": "2", "code": "1"})
	p.is.Equal(filetree.Paths(p.observe(filetree.Check).Outputs), []string{"report"})
}

func TestCachesAreInNoCheckpointAndCanBeRemoved(t *testing.T) {
	p := newProject(t, files{".gitignore": "/__pycache__/", "__pycache__/a.pyc": "", "tests/__pycache__/b.pyc": "", "tests/__pycache__/hidden.py": "", "tests/.pytest_cache/v": ""})
	p.cfg.Protect = []filetree.Pattern{{Text: "tests"}}
	p.is.Equal(p.start().stored(), []string{".gitignore", "tests/__pycache__/hidden.py"})
	p.is.NoErr(p.RemoveCaches(t.Context()))
	p.is.Equal(slices.Sorted(maps.Keys(p.files())), p.stored())
}

func TestPatternsReachIgnoredFilesAndTheTargetsOfLinks(t *testing.T) {
	p := newProject(t, files{
		".gitignore": "node_modules/\n*.local\nout/", "node_modules/x/a_test.go": "", "pkg/a_test.go": "-> ../real.go", "real.go": "",
		"pkg/env.local": "", "out/deep/a.golden": "", "lib": "-> pkg",
	})
	p.cfg.Protect = []filetree.Pattern{{Text: "*_test.go", Glob: true}, {Text: "*.local", Glob: true}, {Text: "out/**/*.golden", Glob: true}, {Text: "lib/env.local"}, {Text: "typo"}}
	patterns, err := p.start().MatchPatterns(t.Context())
	p.is.NoErr(err)
	p.is.Equal(patterns[0].Linked, []string{"real.go"})
	p.is.Equal(patterns[3].Linked, []string{"pkg/env.local"})
	for _, pattern := range patterns {
		p.is.Equal(pattern.Unmatched, pattern.Text == "typo")
	}
	p.is.Equal(p.stored(), []string{".gitignore", "lib", "out/deep/a.golden", "pkg/a_test.go", "pkg/env.local", "real.go"})
}

func TestOnlyWhatRunsAProgramCountsAsAChangeToGit(t *testing.T) {
	testenv.Program(t, "git-lfs")
	p := newProject(t, files{"a": "", "included": ""})
	p.commit(".")
	p.start().sh(`git remote add origin http://127.0.0.1:1/a.git; git remote add six 'ssh://[::1]/a'; git config user.name x; git config pull.rebase true
		git init -q app; git clone -q . copy; git -c protocol.file.allow=always submodule -q add "$PWD/copy" dep; git lfs install --local
		git config include.path ../included; git config core.fsmonitor false; echo notes >.git/hooks/README.md`)
	p.is.Equal(len(p.checkpoint().Programs), 0)

	for _, tc := range [][2]string{
		{"echo exit >.git/hooks/pre-commit", "the hook .git/hooks/pre-commit"},
		{"echo 'rm -r ~' >>.git/hooks/pre-push", "the hook .git/hooks/pre-push"},
		{"git config core.hooksPath .husky", "the setting core.hookspath"},
		{"git config filter.lfs.clean 'sh x'", "the setting filter.lfs.clean"},
		{"git config remote.origin.url 'ext::sh x'", "the setting remote.origin.url"},
		{"git config submodule.dep.update '!x'", "the setting submodule.dep.update"},
		{"git config credential.https://example.com.helper x", "the setting credential.https://example.com.helper"},
		{"git config -f included core.sshCommand x", "the setting core.sshcommand"},
		{"git -C app config alias.st '!x'", "the setting alias.st in app"},
		{"git -C dep config core.pager x", "the setting core.pager in dep"},
		{"echo '* filter=x' >.git/info/attributes", "the file .git/info/attributes"},
		{"echo '[broken' >>.git/config", "a config file that git cannot read"},
	} {
		if p.sh(tc[0]); p.checkpoint().Programs[tc[1]] == "" {
			t.Errorf("%s: %q is not among %v", tc[0], tc[1], p.checkpoint().Programs)
		}
	}
}

func TestCommitsDroppedStashesAndDeletedBranchesAreReported(t *testing.T) {
	p := newProject(t, files{"a": ""})
	p.commit(".")
	p.sh("git branch -M main; git branch feature; echo 1 >a; git stash -q; echo 2 >a; git stash -q")
	first, older := p.git("rev-parse", "HEAD")[:12], p.git("rev-parse", "stash@{1}")[:12]
	p.start().observe(filetree.Others)
	p.sh("git stash drop -q 'stash@{1}'; git branch -qD feature; git commit -qm x --allow-empty")
	p.is.Equal(p.observe(filetree.WorkJob).GitActivity, []string{
		"deleted branch feature, which was at commit " + first,
		"committed to branch main, from " + first + " to " + p.git("rev-parse", "HEAD")[:12],
		"dropped the stash " + older,
	})
}

func TestTrackedFilesAreSeenInARepositoryThatGitDistrusts(t *testing.T) {
	p := newProject(t, files{"dist/app.js": ""})
	p.commit(".")
	p.write(files{".gitignore": "dist/"})
	t.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	p.is.Equal(p.start().stored(), []string{".gitignore", "dist/app.js"})

	p.is.NoErr(os.WriteFile(p.path(".git/index"), []byte("damaged"), 0o600))
	_, err := p.start().Take(t.Context(), Options{})
	p.fails(err, "cannot tell which files git tracks")
}
