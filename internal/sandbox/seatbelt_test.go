//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/realpath"
)

// decide applies a profile's rules for paths as Seatbelt is documented to: the
// last one that matches counts.
func decide(args []string, operation, path string) bool {
	params := map[string]string{}
	for i := 0; args[i] == "-D"; i += 2 {
		name, value, _ := strings.Cut(args[i+1], "=")
		params[name] = value
	}
	allowed := false
	for _, rule := range regexp.MustCompile(`\((allow|deny) ([-* a-z]+) \((subpath|literal) \(param "(\w+)"\)`).FindAllStringSubmatch(args[len(args)-1], -1) {
		if at := params[rule[4]]; strings.Contains(rule[2], operation) && (at == path || rule[3] == "subpath" && realpath.Contains(at, path)) {
			allowed = rule[1] == "allow"
		}
	}
	return allowed
}

func TestSeatbeltProfileSaysWhatThePolicyDoes(t *testing.T) {
	is := is.New(t)
	home := filepath.Join(realpath.Of(t.TempDir()), `a") (allow default`)
	at := func(name string) string { return filepath.Join(home, name) }
	for _, name := range strings.Fields("src/app/.git/HEAD src/app/.git/config .ssh/id .cueline/token .tool/bin/tool") {
		is.NoErr(os.MkdirAll(filepath.Dir(at(name)), 0o700))
		is.NoErr(os.WriteFile(at(name), nil, 0o700))
	}
	l, err := Tool{}.Prepare(t.Context(), Policy{
		Env: Environ{"HOME=" + home, "PATH=" + at(".tool/bin")}, Workspace: at("src/app"), Dir: at("src/app"), Writes: true,
		Private: t.TempDir(), Hidden: []string{at(".cueline")},
	})
	is.NoErr(err)
	defer l.Finish()

	args := l.seatbeltArgs([]int{5432})
	for name, want := range map[string][2]bool{
		"src/app/new": {true, true}, "src/app/.git/index": {true, true},
		"src/app/.git/config": {true, false}, "src/app/.git/hooks/x": {true, false}, "src/other": {true, false}, ".tool/bin/tool": {true, false}, ".": {true, false},
		".ssh/id": {}, ".cueline/token": {}, ".unknown": {},
	} {
		if got := [2]bool{decide(args, "file-read*", at(name)), decide(args, "file-write*", at(name))}; got != want {
			t.Errorf("%s: read and write are %v, want %v", name, got, want)
		}
	}
	profile := args[len(args)-1]
	is.True(!strings.Contains(profile, "allow default"))
	is.Equal(strings.Count(profile, "("), strings.Count(profile, ")"))
	is.True(strings.Contains(profile, `(deny network-outbound (remote ip "localhost:5432"))`) && !strings.Contains(profile, `"*:*"`))

	l.Network = true
	args = l.seatbeltArgs(nil)
	is.True(strings.Contains(args[len(args)-1], `(remote ip "*:*")`))
}

func TestListeningPorts(t *testing.T) {
	is.New(t).Equal(listeningPorts(`Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  10.0.0.2.50123         10.0.0.9.443           ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
udp4       0      0  *.*                    *.*
udp4       0      0  *.5353                 *.*
`), []int{3000, 5353, 5432})
}
