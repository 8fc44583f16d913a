package chatgpt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/page"
	"github.com/cueline-go/cueline/controller"
)

// The site's limits on a file, from OpenAI's help pages.
const (
	maxUploadSize = 512 << 20
	maxImageSize  = 20 << 20
)

// slowestUpload is the rate, in bytes a second, below which an upload counts as stuck.
const slowestUpload = 50_000

// CanUpload refuses a file that is empty or over the site's limit: 20 MiB for an
// image, and 512 MiB for anything else. The site decides which types it takes.
func (*Browser) CanUpload(file controller.Upload) error {
	limit := int64(maxUploadSize)
	if strings.HasPrefix(file.MediaType, "image/") {
		limit = maxImageSize
	}
	switch {
	case file.Size == 0:
		return needsPerson(CodeUploadFailed, fmt.Sprintf("%q is empty, and ChatGPT takes no empty file", file.Name), "leave it out")
	case file.Size > limit:
		return needsPerson(CodeUploadFailed, fmt.Sprintf("%q is larger than the %d MiB that ChatGPT takes for such a file", file.Name, limit>>20),
			"make it smaller, or leave it out")
	}
	return nil
}

// markOf returns what is put in a file's name, so that any process can tell the
// file in the composer from other files and from the person's.
func markOf(file controller.Upload) string {
	return fmt.Sprintf("cueline-%.4x", sha256.Sum256([]byte(file.SHA256+file.Name)))
}

// uploadName makes "shot.png" into "shot.cueline-1a2b3c4d.png".
func uploadName(file controller.Upload) string {
	name := strings.ReplaceAll(file.Name, ".cueline-", ".cueline_") // A name holds one mark.
	extension := path.Ext(name)
	return fmt.Sprintf("%.60s.%s%.16s", strings.TrimSuffix(name, extension), markOf(file), extension)
}

// uploadTime is how long the turn's files may take to reach the site.
func (v *visit) uploadTime() (total time.Duration) {
	for _, file := range v.turn.Uploads {
		total += time.Duration(file.Size/slowestUpload) * time.Second
	}
	return total
}

// attachUploads leaves each of the turn's files in the composer once. It keeps
// those that an earlier attempt attached.
func (v *visit) attachUploads(ctx context.Context) error {
	for surplus := v.surplusUpload(); surplus != ""; surplus = v.surplusUpload() {
		if gone, err := v.Remove(ctx, surplus, v.clickTimeout()); !gone {
			return cmp.Or(err, v.foreignDraft())
		}
	}
	for _, file := range v.turn.Uploads {
		if err := v.attach(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// surplusUpload returns the mark of an upload that must not be sent: a second
// copy, one that failed, or another turn's.
func (v *visit) surplusUpload() string {
	for _, a := range v.Attachments {
		wanted := slices.ContainsFunc(v.turn.Uploads, func(file controller.Upload) bool { return markOf(file) == a.Mark })
		if a.Mark != "" && (!wanted || a.Failed || len(v.Marked(a.Mark)) > 1) {
			return a.Mark
		}
	}
	return ""
}

// uploaded reports whether the composer has just the turn's files, all ready.
func (v *visit) uploaded() bool {
	return v.surplusUpload() == "" && !slices.ContainsFunc(v.turn.Uploads, func(file controller.Upload) bool {
		return !slices.Equal(v.Marked(markOf(file)), []page.Attachment{{Mark: markOf(file)}})
	})
}

// attach gives the page a file unless it has it, and waits for the upload to end.
func (v *visit) attach(ctx context.Context, file controller.Upload) error {
	mark, oldAlert := markOf(file), v.Alert
	shown := func() bool { return len(v.Marked(mark)) > 0 }
	refused := func() bool {
		return v.Alert != oldAlert && (strings.Contains(v.Alert, mark) || v.Alert != "" && !shown()) ||
			v.Dialog != "" || shown() && v.Marked(mark)[0].Failed
	}
	if !shown() {
		if err := v.giveFile(ctx, file); err != nil {
			return err
		}
		if _, err := v.until(ctx, v.options.LoadTimeout, func() bool { return shown() || refused() }); err != nil {
			return err
		}
	}
	// A file may show a moment before its progress does.
	idle := func() bool { return !shown() || refused() || !v.Marked(mark)[0].Busy }
	_, err := v.Holds(ctx, v.reactionTime(), idle)
	if err == nil {
		_, err = v.until(ctx, v.options.LoadTimeout+v.uploadTime(), idle)
	}
	switch {
	case err != nil:
		return err
	case shown() && !refused() && idle():
		return nil
	}

	failure := v.uploadFailure(file, !idle())
	if shown() { // The next attempt must not take it for an upload that worked.
		_, err = v.Remove(ctx, mark, v.clickTimeout())
	}
	return cmp.Or(err, failure)
}

func (v *visit) uploadFailure(file controller.Upload, stuck bool) error {
	if stuck {
		return unavailable(fmt.Sprintf("the upload of %q did not finish", file.Name))
	}
	message := fmt.Sprintf("the site did not take the file %q", file.Name)
	if said := strings.TrimSpace(v.Alert + " " + v.Dialog); said != "" {
		message += fmt.Sprintf(": it says %q", said)
	}
	return needsPerson(CodeUploadFailed, message, "continue the run once an upload limit has reset, or start one without the file")
}

func (v *visit) giveFile(ctx context.Context, file controller.Upload) error {
	found, err := v.until(ctx, v.options.LoadTimeout, func() bool { return v.HasFileInput })
	if err != nil {
		return err
	}
	if !found {
		return needsPerson(CodeUploadFailed, "the page has no file input of a known layout", fixSelectors)
	}
	content, err := os.Open(file.Path)
	if err != nil {
		return unreadableUpload(file, err)
	}
	defer content.Close()
	return v.Attach(ctx, uploadName(file), file.MediaType, &checkedFile{file, content, sha256.New()})
}

func unreadableUpload(file controller.Upload, cause error) error {
	return needsPerson(CodeUploadFailed, fmt.Sprintf("the run's copy of %q cannot be used: %v", file.Name, cause), "start a new run with the file")
}

// A checkedFile ends in an error unless it is the file that was recorded.
type checkedFile struct {
	controller.Upload
	content io.Reader
	sum     hash.Hash
}

func (f *checkedFile) Read(p []byte) (int, error) {
	n, err := f.content.Read(p)
	f.sum.Write(p[:n])
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return n, unreadableUpload(f.Upload, err)
	case err != nil && hex.EncodeToString(f.sum.Sum(nil)) != f.SHA256:
		return n, unreadableUpload(f.Upload, errors.New("it changed after it was recorded"))
	}
	return n, err
}
