package dashboard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func TestPatchIsReadAsGitWroteIt(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("edit", `printf 'same\n++ new' >'a b/é'; printf '\0' >binary; rm gone; chmod +x tool`)))
	g.NoErr(os.Mkdir(filepath.Join(g.opts.Workdir, "a b"), 0o700))
	for _, name := range []string{"a b/é", "gone", "tool"} {
		g.NoErr(os.WriteFile(filepath.Join(g.opts.Workdir, name), []byte("same\n-- old\n"), 0o600))
	}
	g.run("Edit.")
	var text strings.Builder
	g.NoErr(cueline.Diff(g.ctx, &text, "test", "", g.opts))

	files := parsePatch(text.String()).Files
	g.Equal(len(files), 4)
	for i, change := range g.state().Changes.Files {
		g.Equal(files[i].Change, change)
	}
	g.Equal(files[0].Lines, []patchLine{
		{"hunk", 0, 0, "@@ -1,2 +1,2 @@"},
		{"same", 1, 1, "same"},
		{"del", 2, 0, "-- old"},
		{"ins", 0, 2, "++ new"},
		{"hunk", 0, 0, `\ No newline at end of file`},
	})
	g.Equal(files[1].Remarks, []string{"binary content"})
	g.Equal(files[3].Remarks, []string{"old mode 100644", "new mode 100755"})
}

func TestLongPatchIsCutAndSaysSo(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("lines", "seq 20000 >lines"), work("bytes", "seq -f %0900g 3000 >bytes"), work("short", "seq 3 >short")))
	g.run("Write a lot.")
	for job, cut := range map[string]bool{"lines": true, "bytes": true, "short": false} {
		html := g.get("/runs/test/diff", "job", job)
		g.Equal(strings.Contains(html, "cueline diff test "+job), cut)
		g.True(len(html) < 2*maxPatchBytes)
	}
}
