package project

import (
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/filetree"
)

// The usual names of tests, and of the files that set how they run, as protected patterns.
const (
	goTests     = "*_test.go **/testdata"
	scriptTests = "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts} **/__tests__ **/__snapshots__ {jest,vitest,playwright}.config.* .mocharc*"
	pythonTests = "test_*.py *_test.py **/conftest.py pytest.ini"
	testFolders = "test tests spec"

	// These are not proposed for protection, since honest work changes some of them too.
	otherTests = `{test,tests,spec,specs,e2e,fixtures,__mocks__} *[._-]{test,tests,spec}.* test[._-]* tests.* *{Test,Tests,Spec}.* *.{snap,golden,bats}
		package.json pyproject.toml setup.cfg tox.ini noxfile.py .pytest.ini {,.}pytest.toml .coveragerc {site,user}customize.py *.pth
		{vite,karma,cypress,ava}.conf{,ig}.* {jest,vitest}.{setup,workspace}.* setupTests.* .nycrc* .c8rc* .npmrc .rspec phpunit.xml*
		{M,m,GNUm}akefile *.mk {J,j}ustfile Taskfile.* Cargo.toml nextest.toml .cargo pom.xml build.gradle* .golangci.*`
)

// LooksLikeTest reports whether a slash-separated path is, by its name, a test or a file
// that can change how tests run, such as conftest.py or package.json.
func LooksLikeTest(path string) bool {
	patterns := strings.Fields(strings.Join([]string{goTests, scriptTests, pythonTests, otherTests}, " "))
	return slices.ContainsFunc(patterns, func(text string) bool { return filetree.Pattern{Text: text, Glob: true}.Matches(path) })
}

// matching returns the patterns that match one of the files. It leaves out a pattern
// whose files those before it cover.
func matching(patterns string, files []string) (kept []string) {
	uncovered := slices.Clone(files)
	for text := range strings.FieldsSeq(patterns) {
		pattern := filetree.Pattern{Text: text, Glob: strings.ContainsAny(text, "*{")}
		before := len(uncovered)
		if uncovered = slices.DeleteFunc(uncovered, pattern.Matches); len(uncovered) < before {
			kept = append(kept, text)
		}
	}
	return kept
}
