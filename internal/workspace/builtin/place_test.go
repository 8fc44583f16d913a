package builtin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBuiltinsRefuseTheSamePaths(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "file")
	p := started(t, files{
		".gitignore": ".env\nbuild/", ".env": "secret", "build/x": "secret", ".git/config": "secret", ".GIT/config": "secret", "sub/.git": "secret",
		"to-git": "-> .git", "to-env": "-> .env", "to-build": "-> build", "out": "-> " + outside,
	})
	p.is.NoErr(os.WriteFile(outside, []byte("secret"), 0o600))
	before := p.files()
	for name, want := range map[string]string{
		".git/config": "part of .git", ".GIT/config": "part of .git", "sub/.git": "part of .git", "to-git/config": "part of .git",
		".git./config": "part of .git", "GIT~1/config": "part of .git", ".g\u200cit/config": "part of .git", ".git::$INDEX_ALLOCATION/x": "part of .git",
		".env": "ignored", "to-env": "ignored", "to-build/x": "ignored", "new/build/y": "ignored", "sub/../.env": "ignored",
		"out": "outside", outside: "outside", "../x": "outside",
	} {
		_, err := p.Read(t.Context(), ".", name)
		p.fails(err, want)
		_, err = p.Search(t.Context(), ".", "secret\n"+name)
		p.fails(err, want)
		_, err = p.edit(whole(name, "x\n"))
		p.fails(err, want)
		_, err = p.edit(move(".gitignore", name))
		clear(p.seen) // a link that was shown may be replaced
		p.fails(err, "no file was changed")
		_, err = p.Load(name)
		p.fails(err, want)
	}
	for _, name := range []string{".env", "to-git/config", "to-build/x", outside, ".git", "sub/.git"} {
		_, err := p.edit(name + "\n<<<<<<< DELETE")
		p.fails(err, "no file was changed")
	}
	out, err := p.Search(t.Context(), ".", "secret")
	p.is.NoErr(err)
	p.is.True(strings.HasPrefix(out.Output, "No match in 1 file.\n[not searched: 2 paths that git ignores, out (a link"))
	p.is.Equal(p.files(), before)
}

func TestFileChecks(t *testing.T) {
	p := started(t, files{".gitignore": "out", "out": "\xff\xfea\x00\r\x00\n\x00b\x00", "bin": "\x00ok", "root": "-> /", "dangling": "-> none"})
	p.fifo("pipe")
	p.is.True(p.Exists("out"))
	p.is.True(!p.Exists("root") && !p.Exists("dangling") && !p.Exists("none"))
	for _, tc := range []struct {
		name, text string
		want       bool
	}{{"out", "a\nb", true}, {"out", "a\r\nb", true}, {"out", "c", false}, {"bin", "ok", true}} {
		got, err := p.Contains(tc.name, tc.text)
		p.is.NoErr(err)
		p.is.Equal(got, tc.want)
	}
	_, err := p.Contains("none", "")
	p.is.True(errors.Is(err, fs.ErrNotExist))
	_, err = p.Contains("pipe", "")
	p.fails(err, "not a regular file")
}
