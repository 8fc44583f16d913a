package receipt

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/internal/secret"
)

const hiddenConversation = "[conversation]"

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// The state has only the latest conversation and says nothing of the home
	// folder on another machine, so these two go by the form.
	anyConversation = regexp.MustCompile(`(?:https?://)?(?:chatgpt\.com|chat\.openai\.com)/(?:g/[\w-]+/)?(?:c|share)/[\w:-]+|https?://\S+/c/[0-9a-f-]{36}`)
	anyHome         = regexp.MustCompile(`(^|[^\w.\]-])(?:/home/|/Users/|[A-Za-z]:[\\/]+Users[\\/]+)[\pL\pN_-]+(?:\.[\pL\pN_-]+)*`)
	// restOfName matches where a file's name goes on.
	restOfName = regexp.MustCompile(`^\.?[\pL\pN_-]`)
)

// A scrubber takes out of a text what a receipt must not show.
type scrubber struct {
	private bool
	mask    func(string) string
	// conversation holds the address and, if that ends in one, its id.
	conversation []string
	// folders has the longest first, since one may lie inside another.
	folders []folder
}

type folder struct{ path, shownAs string }

func newScrubber(state *cueline.State, earlier []*cueline.State, opts Options) *scrubber {
	masker := secret.NewMasker(os.Environ(), state.Routing.PassedEnv())
	if state.Workdir != "" {
		masker = masker.With(secret.NewEnvFiles(state.Workdir).Values)
	}
	s := &scrubber{private: opts.Private, mask: masker.Then(opts.Mask)}
	for _, run := range append([]*cueline.State{state}, earlier...) {
		// An address such as "relay" is an ordinary word.
		if strings.Contains(run.Address, "://") {
			s.conversation = append(s.conversation, run.Address)
			if id := path.Base(run.Address); len(id) >= 16 {
				s.conversation = append(s.conversation, id)
			}
		}
	}
	if state.Worktree != nil {
		s.hide(state.Worktree.Checkout, "[checkout]")
	}
	s.hide(state.Workdir, "[workdir]")
	if dir, err := home.Expand(opts.Home); err == nil && opts.Home != "" {
		s.hide(dir, "[cueline home]")
	}
	if dir, err := home.Dir(); err == nil {
		s.hide(dir, "[cueline home]")
	}
	if dir, err := os.UserHomeDir(); err == nil {
		s.hide(dir, "~")
	}
	slices.SortStableFunc(s.folders, func(a, b folder) int { return cmp.Compare(len(b.path), len(a.path)) })
	return s
}

func (s *scrubber) hide(dir, shownAs string) {
	if dir = filepath.Clean(dir); dir == filepath.Dir(dir) {
		return // unset, or the root
	}
	resolved, _ := filepath.EvalSymlinks(dir) // empty if it is on another machine
	for _, name := range []string{dir, resolved} {
		for _, spelling := range []string{name, strings.ReplaceAll(name, `\`, "/"), strings.ReplaceAll(name, `\`, `\\`)} {
			if f := (folder{spelling, shownAs}); spelling != "" && !slices.Contains(s.folders, f) {
				s.folders = append(s.folders, f)
			}
		}
	}
}

// scrub must see a text whole: a cut could leave half a secret unrecognised.
func (s *scrubber) scrub(text string) string {
	text = strings.ReplaceAll(colour.ReplaceAllString(text, ""), "\r\n", "\n")
	text = strings.TrimSpace(strings.Map(visible, s.mask(text)))
	if s.private {
		return text
	}
	text = anyConversation.ReplaceAllString(text, hiddenConversation)
	for _, name := range s.conversation {
		text = strings.ReplaceAll(text, name, hiddenConversation)
	}
	for _, f := range s.folders {
		text = f.replaceIn(text)
	}
	return anyHome.ReplaceAllString(text, "$1~")
}

// visible replaces the characters that steer a terminal or reorder a line.
func visible(r rune) rune {
	if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
		return unicode.ReplacementChar
	}
	return r
}

// replaceIn leaves alone what only looks like the folder: for /app, both
// /apple and src/app.
func (f folder) replaceIn(text string) string {
	topLevel := strings.LastIndexByte(f.path, '/') == 0
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, f.path)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if restOfName.MatchString(after) || topLevel && endsInName(out.String()) {
			out.WriteString(f.path)
		} else {
			out.WriteString(f.shownAs)
		}
		text = after
	}
}

func endsInName(text string) bool {
	return text != strings.TrimRightFunc(text, func(r rune) bool { return unicode.In(r, unicode.L, unicode.N) || strings.ContainsRune("_.-]", r) })
}
