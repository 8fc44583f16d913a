package secret_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matryer/is"
	"golang.org/x/text/encoding/unicode"

	"github.com/cueline-go/cueline/internal/secret"
)

func write(t testing.TB, root, name, text string) {
	name = filepath.Join(root, name)
	is.New(t).NoErr(os.MkdirAll(filepath.Dir(name), 0o700))
	is.New(t).NoErr(os.WriteFile(name, []byte(text), 0o600))
}

func TestEnvFileSyntax(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("TOKEN=first-value\r\n")
	is.New(t).NoErr(err)
	for text, want := range map[string][]string{
		"A=1\rTOKEN=first-value\r":                        {"first-value"},
		"TOKEN=first-value":                               {"first-value"},
		"\ufeffTOKEN=first-value\r\nKEY=second-value\r\n": {"first-value", "second-value"},
		wide: {"first-value"},
		"# caf\xe9\n  export TOKEN = 'first value' # note":      {"first value"},
		"TOKEN=first-value # note\nmy-key: second-value":        {"first-value", "second-value"},
		"source ./other!\nA=\"open\nTOKEN=first-value\n???":     {"first-value"},
		"TOKEN=\"first-value":                                   {"first-value"},
		"TOKEN=`first-value`":                                   {"first-value"},
		"TOKEN=pa$SWORD#1x":                                     {"pa$SWORD#1x"},
		`TOKEN="first\$value"`:                                  {`first$value`, `first\$value`},
		"KEY=\"first line\r\nsecond line\"\r\nnot a setting!":   {"first line\nsecond line"},
		"# OLD_TOKEN=first-value\n# Password: ask your admin":   {"first-value"},
		"TOKEN=\nHOST=example.test\nPASS=short\nKEY=${A_KEY}\n": nil,
	} {
		root := t.TempDir()
		write(t, root, ".env", text)
		is.New(t).Equal(secret.NewEnvFiles(root).Values(), want)
	}
}

func TestWhichEnvFilesCount(t *testing.T) {
	root := t.TempDir()
	counts := map[string]bool{
		".env": true, ".env.local": true, "a/b/prod.env": true, ".envrc": true, "examples/.env": true, ".env.d/.ENV": true,
		".env.example": false, ".env.local.sample": false, "template.env": false, "env.go": false, "node_modules/x/.env": false,
	}
	for name := range counts {
		write(t, root, name, "TOKEN=<in "+name+">")
	}
	outside := t.TempDir()
	write(t, outside, "shared", "TOKEN=<in a/.env>")
	is.New(t).NoErr(os.Symlink(filepath.Join(outside, "shared"), filepath.Join(root, "a/.env")))
	counts["a/.env"] = true

	masker := secret.NewMasker(nil, nil).With(secret.NewEnvFiles(root).Values)
	for name, want := range counts {
		if got := masker.Mask("<in "+name+">") == secret.Masked; got != want {
			t.Errorf("%s: masked is %t", name, got)
		}
	}
}

func TestEnvFilesFollowChangesAndForgetNothing(t *testing.T) {
	is, root := is.New(t), t.TempDir()
	write(t, root, "app/.env", "TOKEN=value-one")
	longAgo := time.Now().Add(-time.Hour) // so that the folders' listings are kept
	is.NoErr(os.Chtimes(root, longAgo, longAgo))
	is.NoErr(os.Chtimes(filepath.Join(root, "app"), longAgo, longAgo))
	files := secret.NewEnvFiles(root)
	masker := secret.NewMasker([]string{"KEY=value-env"}, nil).With(files.Values).With(func() []string { return []string{"", "extra"} })
	const text = "value-one value-two value-new value-env extra"
	is.Equal(masker.Mask(text), "[masked] value-two value-new [masked] [masked]")

	write(t, root, "app/.env", "TOKEN=value-two")
	files.Refresh()
	is.Equal(masker.Mask(text), "[masked] [masked] value-new [masked] [masked]")

	is.NoErr(os.Remove(filepath.Join(root, "app/.env")))
	write(t, root, "app/new/.env", "TOKEN=value-new")
	files.Refresh()
	is.Equal(masker.Mask(text), strings.TrimSpace(strings.Repeat("[masked] ", 5)))
}

func TestEnvFilesRefreshByThemselves(t *testing.T) {
	root := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		is, files := is.New(t), secret.NewEnvFiles(root)
		is.Equal(len(files.Values()), 0)
		write(t, root, ".env", "TOKEN=value-one")
		time.Sleep(time.Second)
		is.Equal(files.Values(), []string{"value-one"})
	})
}

func BenchmarkRefreshOf5000Folders(b *testing.B) {
	root, longAgo := b.TempDir(), time.Now().Add(-time.Hour)
	for i := range 5000 {
		dir := fmt.Sprintf("%d/%d", i/100, i)
		write(b, root, dir+"/main.go", "")
		is.New(b).NoErr(os.Chtimes(filepath.Join(root, dir), longAgo, longAgo))
	}
	files := secret.NewEnvFiles(root)
	files.Refresh()
	for b.Loop() {
		files.Refresh()
	}
}
