package controller

import (
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/disk"
)

// The most that a run attaches.
const (
	maxUploads     = 10
	maxUploadBytes = 64 << 20
)

func readUpload(path string) (Upload, []byte, *Error) {
	data, err := disk.Read(os.OpenFile, path, maxUploadBytes)
	if err != nil || len(data) == 0 {
		return Upload{}, nil, core.Failure(CodeUploadRefused, "name a file that has content", "cannot attach %s: %w", path, cmp.Or(err, errors.New("it is empty")))
	}
	mediaType, _, _ := mime.ParseMediaType(http.DetectContentType(data))
	return Upload{Name: core.ValidText(filepath.Base(path)), MediaType: mediaType, Size: int64(len(data)), SHA256: core.Digest(string(data))}, data, nil
}

// checkUploads refuses, before anything is recorded, what cannot be attached.
func (c Config) checkUploads() *Error {
	if len(c.Uploads) > maxUploads {
		return core.Failure(CodeUploadRefused, "attach fewer", "there are %d files to attach, and the limit is %d", len(c.Uploads), maxUploads)
	}
	for _, path := range c.Uploads {
		upload, _, refused := readUpload(path)
		if refused == nil {
			refused = c.canUpload([]Upload{upload})
		}
		if refused != nil {
			return refused
		}
	}
	return nil
}

func (c Config) canUpload(uploads []Upload) *Error {
	for _, upload := range uploads {
		err := fmt.Errorf("the controller %s takes no files", c.adapter().Name)
		if uploader, ok := c.Browser.(Uploader); ok {
			err = uploader.CanUpload(upload)
		}
		if err != nil {
			return core.Failure(CodeUploadRefused, "use a controller that takes it, or put a text file in the workspace and include it", "cannot attach %s: %w", upload.Name, err)
		}
	}
	return nil
}

// keepUploads copies the files into the run's folder, so that they survive a crash
// whatever becomes of the originals.
func (c Config) keepUploads(s *core.Setup) *Error {
	for _, path := range c.Uploads {
		upload, data, refused := readUpload(path)
		if refused != nil {
			return refused
		}
		if slices.ContainsFunc(s.Uploads, func(other Upload) bool { return other.SHA256 == upload.SHA256 }) {
			continue
		}
		if err := c.keepUpload(s, upload, data); err != nil {
			return core.Failure(CodeUploadRefused, "make room in cueline's home", "cannot keep a copy of %s: %w", path, err)
		}
	}
	return nil
}

func (c Config) keepUpload(s *core.Setup, upload Upload, data []byte) error {
	path := c.withPaths(*s, []Upload{upload})[0].Path
	upload.Path = ""
	s.Uploads = append(s.Uploads, upload)
	return cmp.Or(disk.MkdirAll(filepath.Dir(path)), disk.Write(path, data))
}

func (c Config) withPaths(s core.Setup, uploads []Upload) (located []Upload) {
	for _, upload := range uploads {
		upload.Path = filepath.Join(c.runFolder(s), "uploads", upload.SHA256, upload.Name)
		located = append(located, upload)
	}
	return located
}

// runFolder holds the run's own files, such as the journals of its edits.
func (c Config) runFolder(s core.Setup) string { return filepath.Join(c.Home, "workspaces", s.Nonce) }
