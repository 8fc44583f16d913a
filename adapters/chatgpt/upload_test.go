package chatgpt_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
)

const shortLag = 200 * time.Millisecond

// upload stores content as a run would, under a name that is not the file's.
func (r *rig) upload(name, mediaType string, content []byte) controller.Upload {
	path := filepath.Join(r.t.TempDir(), "copy")
	r.NoErr(os.WriteFile(path, content, 0o600))
	return controller.Upload{Name: name, MediaType: mediaType, Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Path: path}
}

// received checks that just these files have arrived, each once and whole.
func (r *rig) received(want ...controller.Upload) {
	r.Helper()
	files := r.site.Files()
	r.Equal(len(files), len(want))
	for i, file := range files {
		r.Equal(regexp.MustCompile(`\.cueline-[0-9a-f]{8}`).ReplaceAllString(file.Name, ""), want[i].Name)
		r.Equal(fmt.Sprintf("%x", sha256.Sum256(file.Content)), want[i].SHA256)
	}
}

func TestFilesGoWithTheirTurnOnce(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.Translated), Lag: shortLag})
		turn := r.next()
		turn.Uploads = []controller.Upload{
			r.upload("screen shot.png", "image/png", bytes.Repeat([]byte{0x89, 0, 0xff, '\r', '\n'}, 500_000)),
			r.upload(`Too many requests "é" <b>.log`, "text/plain", []byte("one")),
			r.upload(`Too many requests "é" <b>.log`, "text/plain", []byte("two")),
		}
		reply, err := r.ask(&turn)
		r.answers(turn, reply, err)
		r.reopen()
		r.NoErr(r.send(&turn))
		later := r.next()
		later.EarlierUploads = turn.Uploads
		r.NoErr(r.send(&later))
		r.Equal(r.site.Prompts(), []string{turn.Prompt, later.Prompt})
		r.received(turn.Uploads...)
	})
}

func TestAKillBetweenAttachingAndSendingDoesNotDoubleAFile(t *testing.T) {
	for name, faults := range map[string][]site.Fault{"restored": with(site.RestoredUploads), "forgotten": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, site.Options{Layout: site.LayoutC, Faults: append(with(site.RateLimit), faults...), Lag: shortLag})
			turn := r.next()
			turn.Uploads = []controller.Upload{r.upload("build.log", "text/plain", []byte("failed"))}
			outcome, kill := r.sendInChild(turn)
			r.True(strings.Contains(outcome, string(chatgpt.CodeRateLimited)))
			kill()

			if faults != nil {
				r.NoErr(os.Remove(turn.Uploads[0].Path)) // The one in the composer must do.
			}
			r.site.SetFaults(faults...)
			reply, err := r.resume(&turn)
			r.answers(turn, reply, err)
			r.received(turn.Uploads...)
		})
	}
}

func TestWhatAnUnsentTurnAttachedIsNotSentWithTheNext(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		faults := with(site.RestoredUploads, site.AttachedInput, site.Translated)
		r := newRig(t, site.Options{Layout: layout, Faults: append(with(site.RateLimit), faults...), Lag: shortLag})
		kept := r.upload("kept.pdf", "application/pdf", []byte("%PDF"))
		unsent := r.next()
		unsent.Prompt += longText(20_000, 400)
		unsent.Uploads = []controller.Upload{r.upload("dropped.txt", "text/plain", []byte("x")), kept}
		r.fails(r.send(&unsent), person, chatgpt.CodeDialogOpen)

		r.site.SetFaults(faults...)
		turn := r.next()
		turn.Uploads = []controller.Upload{kept}
		r.NoErr(r.send(&turn))
		r.Equal(r.site.Prompts(), []string{turn.Prompt})
		r.received(kept)
	})
}

func TestNoPromptGoesWithoutItsFile(t *testing.T) {
	eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout, Faults: with(site.UploadRefused, site.RestoredUploads), Lag: shortLag})
		file := r.upload("build.log", "text/plain", []byte("failed"))
		changed, missing := file, file
		changed.Path, missing.Path = r.upload("", "", []byte("passed")).Path, file.Path+".gone"
		turn := r.next()
		for _, bad := range []controller.Upload{changed, missing, file} {
			turn.Uploads = []controller.Upload{bad}
			coded := wantError(t, r.send(&turn), person, chatgpt.CodeUploadFailed)
			r.True(strings.Contains(coded.Message, "build.log"))
			r.Equal(strings.Contains(coded.Message, "the run's copy"), bad != file)
		}
		r.Equal(len(r.site.Prompts()), 0)

		r.site.SetFaults(site.RestoredUploads)
		r.NoErr(r.send(&turn))
		r.received(file)
	})
}

func TestCanUploadKnowsTheSitesLimits(t *testing.T) {
	var adapter controller.Uploader = new(chatgpt.Browser)
	for file, takes := range map[controller.Upload]bool{
		{MediaType: "image/png", Size: 20 << 20}:          true,
		{MediaType: "image/png", Size: 20<<20 + 1}:        false,
		{MediaType: "application/pdf", Size: 512 << 20}:   true,
		{MediaType: "application/pdf", Size: 512<<20 + 1}: false,
		{MediaType: "text/plain"}:                         false,
	} {
		is.New(t).Equal(adapter.CanUpload(file) == nil, takes)
	}
}
