package adaptertest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller"
)

// screenshot writes a small PNG, under another name than the user's, as a run does.
func (b *browserTest) screenshot() (controller.Upload, []byte) {
	var data bytes.Buffer
	b.is.NoErr(png.Encode(&data, image.NewGray(image.Rect(0, 0, 16, 16))))
	file := controller.Upload{
		Name: "the screen é.png", MediaType: "image/png", Size: int64(data.Len()),
		SHA256: fmt.Sprintf("%x", sha256.Sum256(data.Bytes())), Path: filepath.Join(b.t.TempDir(), "copy"),
	}
	b.is.NoErr(os.WriteFile(file.Path, data.Bytes(), 0o600))
	return file, data.Bytes()
}

func (b *browserTest) uploads() {
	uploader, ok := b.adapter.(controller.Uploader)
	if !ok || b.Files == nil {
		b.t.Skip("the adapter takes no uploads, or the harness cannot see them")
	}
	file, data := b.screenshot()
	unread := file
	unread.Path = ""
	b.is.NoErr(uploader.CanUpload(unread)) // CanUpload needs no file

	first := newTurn("run", 1, "")
	first.Uploads = []controller.Upload{file}
	reply, err := b.ask(b.ctx, &first)
	b.is.NoErr(err)
	b.is.Equal(b.Files(), [][]byte{data}) // the file arrives exactly

	b.adapter = b.Open()
	second := newTurn("run", 2, first.Address, controller.Exchange{Prompt: first.Prompt, Reply: reply})
	second.EarlierUploads = first.Uploads
	_, err = b.ask(b.ctx, &second)
	b.is.NoErr(err)
	b.is.Equal(b.Files(), [][]byte{data}) // a later turn still sees it, once
	b.received(2)
}

func (b *browserTest) cancelTurn() {
	if _, ok := b.adapter.(controller.Canceler); !ok {
		b.t.Skip("the adapter cannot cancel a turn")
	}
	cancel := func(turn controller.Turn) {
		b.is.Helper()
		b.is.NoErr(b.adapter.(controller.Canceler).CancelTurn(b.ctx, turn))
	}
	first := newTurn("run", 1, "")
	cancel(first) // a turn that was never sent
	reply, err := b.ask(b.ctx, &first)
	b.is.NoErr(err)
	cancel(first) // a turn that has its reply
	if !b.KeepsConversations {
		return // the work ends with Send's context
	}
	_, err = b.await(b.ctx, first)
	b.is.NoErr(err) // the reply is still there

	slow := newTurn(slowRun, 1, first.Address, controller.Exchange{Prompt: first.Prompt, Reply: reply})
	delivery, err := b.adapter.Send(b.ctx, slow)
	b.is.NoErr(err)
	slow.Address = delivery.Address
	b.waitFor(b.thinking, "the model to begin")
	b.adapter = b.Open()
	cancel(slow)
	b.waitFor(b.stopped, "another process's CancelTurn to stop the model")
	cancel(slow) // again
	_, err = b.await(b.ctx, slow)
	b.is.True(err != nil && b.ctx.Err() == nil) // a cancelled turn has no reply, and Await says so
	b.received(1)
}

func (b *browserTest) waitFor(event <-chan struct{}, what string) {
	b.t.Helper()
	select {
	case <-event:
	case <-b.ctx.Done():
		b.t.Fatal("still waiting for " + what)
	}
}

func (b *browserTest) secrets() {
	holder, ok := b.adapter.(controller.SecretHolder)
	if !ok {
		b.t.Skip("the adapter holds no secrets")
	}
	turn := newTurn("run", 1, "")
	asked := inBackground(func() error { _, err := b.ask(b.ctx, &turn); return err })
	holder.Secrets() // beside a turn, for the race detector
	b.is.NoErr(<-asked)

	secrets := holder.Secrets()
	for _, secret := range secrets {
		b.is.True(secret != "" && !strings.Contains(turn.Address, secret)) // an address is recorded, so it holds no secret
	}
	if b.Credentials != nil {
		for _, credential := range b.Credentials() {
			b.is.True(slices.Contains(secrets, credential)) // every credential is masked
		}
	}
}
