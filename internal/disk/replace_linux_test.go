package disk_test

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/matryer/is"
	"golang.org/x/sys/unix"

	"github.com/cueline-go/cueline/internal/disk"
)

const stranger = 12345

// A folder holds one file, f.
type folder struct {
	*is.I
	*os.Root
}

func newFolder(t *testing.T) folder {
	is := is.New(t)
	root, err := os.OpenRoot(t.TempDir())
	is.NoErr(err)
	t.Cleanup(func() { root.Close() })
	is.NoErr(root.WriteFile("f", []byte("old content"), 0o644))
	return folder{is, root}
}

func (d folder) path(name string) string { return filepath.Join(d.Name(), name) }

func (d folder) replace(name, text string) error {
	return disk.Replace(d.Root, name, strings.NewReader(text), 0o600)
}

func (d folder) holds(name, want string) {
	d.Helper()
	data, err := d.ReadFile(name)
	d.NoErr(err)
	d.Equal(string(data), want)
	_, err = d.Lstat(disk.TempName(name))
	d.True(disk.Absent(err))
}

type metadata struct {
	mode      fs.FileMode
	uid, gid  uint32
	acl, note string
}

func (d folder) metadata(name string) (m metadata, inode uint64) {
	info, err := d.Lstat(name)
	d.NoErr(err)
	attribute := func(key string) string {
		buf := make([]byte, 256)
		n, _ := unix.Getxattr(d.path(name), key, buf)
		return string(buf[:max(n, 0)])
	}
	stat := info.Sys().(*syscall.Stat_t)
	return metadata{info.Mode(), stat.Uid, stat.Gid, attribute("system.posix_acl_access"), attribute("user.note")}, stat.Ino
}

// acl is "u::rw,u:12345:rw,g::r,m::rw,o::-" as the kernel stores it.
func acl() []byte {
	data := binary.LittleEndian.AppendUint32(nil, 2)
	for _, e := range [][3]uint32{{0x01, 6, 0}, {0x02, 6, stranger}, {0x04, 4, 0}, {0x10, 6, 0}, {0x20, 0, 0}} {
		data = binary.LittleEndian.AppendUint32(data, e[0]|e[1]<<16)
		data = binary.LittleEndian.AppendUint32(data, e[2])
	}
	return data
}

func TestReplaceKeepsAllButTheContent(t *testing.T) {
	for _, linked := range []bool{false, true} {
		for _, text := range []string{"", "short", "longer than the old content"} {
			d := newFolder(t)
			if os.Geteuid() == 0 {
				d.NoErr(d.Chown("f", stranger, stranger))
			}
			d.NoErr(unix.Setxattr(d.path("f"), "user.note", []byte("kept"), 0))
			d.NoErr(unix.Setxattr(d.path("f"), "system.posix_acl_access", acl(), 0))
			d.NoErr(d.Chmod("f", 0o570|fs.ModeSetgid))
			if linked {
				d.NoErr(d.Link("f", "other"))
			}
			before, oldInode := d.metadata("f")
			d.NoErr(d.replace("f", text))
			d.holds("f", text)
			after, inode := d.metadata("f")
			d.Equal(after, before)
			d.Equal(inode == oldInode, linked) // in place only when it must be
			if linked {
				d.holds("other", text)
			}
		}
	}
}

func TestReplaceAddsNoDefaultACL(t *testing.T) {
	d := newFolder(t)
	d.NoErr(unix.Setxattr(d.Name(), "system.posix_acl_default", acl(), 0))
	before, _ := d.metadata("f")
	d.NoErr(d.replace("f", "new"))
	after, _ := d.metadata("f")
	d.Equal(after, before)
}

func TestReplaceCreatesAFileAndFollowsNoLink(t *testing.T) {
	d := newFolder(t)
	d.NoErr(d.Symlink("f", "link"))
	for _, name := range []string{"new", "link"} {
		d.NoErr(d.WriteFile(disk.TempName(name), []byte("left by a crash"), 0o400))
		d.NoErr(d.replace(name, "new"))
		d.holds(name, "new")
		m, _ := d.metadata(name)
		d.Equal(m.mode, fs.FileMode(0o600))
	}
	d.holds("f", "old content")
	d.NoErr(d.Mkdir("folder", 0o700))
	d.Equal(d.replace("folder", "new"), disk.ErrNotRegular)
}

func TestReplaceChangesNothingIfTheReaderFails(t *testing.T) {
	d := newFolder(t)
	d.NoErr(d.Link("f", "other"))
	err := disk.Replace(d.Root, "f", io.MultiReader(strings.NewReader("new"), iotest.ErrReader(io.ErrUnexpectedEOF)), 0o600)
	d.Equal(err, io.ErrUnexpectedEOF)
	d.holds("f", "old content")
}

// asStranger runs work with another user's rights to files, on a thread that
// ends with it.
func asStranger(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if err := errors.Join(unix.Setfsgid(stranger), unix.Setfsuid(stranger)); err != nil {
			done <- err
			return
		}
		done <- work()
	}()
	return <-done
}

func TestReplaceAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can set up files of two users")
	}
	for name, tc := range map[string]struct {
		folder, file fs.FileMode
		owner        int
		linked       bool
		want         string
	}{
		"another's file":           {0o777, 0o666, 0, false, "new"},
		"another's read-only file": {0o777, 0o644, 0, false, "old content"},
		"read-only folder":         {0o555, 0o644, stranger, false, "new"},
		"read-only linked file":    {0o777, 0o554 | fs.ModeSetgid, stranger, true, "new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", "/tmp")
			d := newFolder(t)
			d.NoErr(errors.Join(d.Chown("f", tc.owner, tc.owner), d.Chmod("f", tc.file), d.Chmod(".", tc.folder)))
			if tc.linked {
				d.NoErr(d.Link("f", "other"))
			}
			before, _ := d.metadata("f")
			err := asStranger(func() error { return d.replace("f", "new") })
			d.Equal(errors.Is(err, fs.ErrPermission), tc.want != "new")
			d.holds("f", tc.want)
			after, _ := d.metadata("f")
			d.Equal(after, before)
		})
	}
}

func TestMixed(t *testing.T) {
	is := is.New(t)
	for now, want := range map[string]bool{"aaa": true, "aaab": true, "baabb": true, "bbbbb": true, "aa": false, "aca": false, "bbbbbb": false} {
		is.Equal(disk.Mixed([]byte(now), []byte("aaa"), []byte("bbbbb")), want)
	}
}
