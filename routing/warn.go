package routing

import (
	"regexp"
	"slices"
	"strings"
)

// The mistakes here are warnings, not errors, because files that have them must
// go on loading.

// adviceOnKey says what to write in place of an unknown key that sounds as if it
// limited a program, or added lanes. It returns "" for any other key.
func adviceOnKey(key string) string {
	if strings.IndexAny(key, "_$/#") == 0 {
		return "" // a comment
	}
	has := func(words string) bool {
		return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(bare(key), word) })
	}
	switch {
	case has("confin landlock restrict"):
		return `to limit a candidate's writes, give it "confine": true`
	case has("sandbox isolat jail network"):
		return `to sandbox a candidate, give it "use_sandbox": true`
	case has("readonly nowrite"):
		return `to keep a candidate from writing, give it "modes": ["advise"] and "confine": true`
	case has("writ"):
		return `to let a confined candidate write elsewhere, give it "writable"`
	case has("extend inherit bundled"):
		return `to add to the bundled lanes, write "extends_bundled": true beside "version"`
	case has("runlane"):
		return `for the run lane, write "run_lane": true beside "version"`
	}
	return ""
}

// braced matches {word}, but not a shell's ${WORD}.
var braced = regexp.MustCompile(`(?:^|[^$])\{([\w -]+)\}`)

// misspeltPlaceholders finds arguments such as {workDir}, which reach the
// program as they are.
func (c *Config) misspeltPlaceholders() (doubts []*fault) {
	known := []string{"task", "job_id", "lane", "mode", "workdir", "sandbox"}
	check := func(path keyPath, args []string) {
		for i, arg := range args {
			for _, match := range braced.FindAllStringSubmatch(arg, maxWarnings) {
				word := match[1]
				meant := slices.IndexFunc(known, func(name string) bool { return misspells(word, name) })
				if slices.Contains([]string{"cwd", "dir", "workspace", "workingdir"}, bare(word)) {
					meant = slices.Index(known, "workdir")
				}
				if meant >= 0 && !slices.Contains(known, word) {
					doubts = append(doubts, path.index(i).faultf("%s is passed on as it is; did you mean {%s}?", quote("{"+word+"}"), known[meant]))
				}
			}
		}
	}
	for _, name := range sortedKeys(c.Lanes) {
		for i, candidate := range c.Lanes[name].Candidates {
			path := keyPath("lanes").key(name).key("candidates").index(i)
			check(path.key("argv"), candidate.Argv)
			for _, mode := range sortedKeys(candidate.ModeArgs) {
				check(path.key("mode_args").key(string(mode)), candidate.ModeArgs[mode])
			}
		}
	}
	return doubts
}
