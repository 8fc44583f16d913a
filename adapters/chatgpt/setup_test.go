package chatgpt_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"
	"golang.org/x/text/encoding/unicode"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
)

func TestLoginWaitsForThePerson(t *testing.T) {
	for _, wall := range with(site.SignInWall, site.Guest, site.Challenge) {
		t.Run(string(wall), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, site.Options{Faults: with(wall)})
			r.True(errors.Is(r.adapter.Ready(r.ctx), person))
			done := make(chan error, 1)
			go func() { done <- r.adapter.Login(r.ctx) }()
			select {
			case err := <-done:
				t.Fatalf("Login returned %v before anyone signed in", err)
			case <-time.After(time.Second):
			}
			r.site.SetFaults()
			r.NoErr(<-done)
			r.NoErr(r.adapter.Ready(r.ctx))
			r.Equal(len(r.site.Clicks()), 0)
		})
	}
}

func TestDiagnosisHoldsPartsAndNoText(t *testing.T) {
	eachLayout(t, "ABC", func(t *testing.T, layout site.Layout) {
		r := newRig(t, site.Options{Layout: layout})
		turn := r.exchange()
		r.site.SetFaults(site.RestoredDraft)
		r.options.URL = turn.Address
		r.reopen()
		d, err := r.adapter.Diagnose(r.ctx)
		r.NoErr(err)
		r.Equal(d.Layout, string(layout))
		r.True(d.Problem == nil && strings.Contains(d.Browser, "Chrome/"))
		for _, name := range []string{"editor", "send", "picker", "turn", "prompt", "body", "copy", "code"} {
			r.True(slices.ContainsFunc(d.Parts, func(p chatgpt.Part) bool { return p.Layout == d.Layout && p.Name == name && p.Matches > 0 }))
		}
		report, err := json.Marshal(d)
		r.NoErr(err)
		r.True(strings.Contains(strings.Join(d.Outline, "\n"), "[contenteditable=true]"))
		for _, private := range []string{turn.ID, "__init__", "Here it is", "soup", "Dear Sam", turn.Address[len(turn.Address)-12:]} {
			r.True(!strings.Contains(string(report), private))
		}
		r.Equal(len(r.site.Prompts()), 1)
	})
}

func selectorsFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "selectors.json")
	is.New(t).NoErr(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestASelectorsFileFixesAnUnknownLayout(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{Faults: with(site.UnknownLayout)}, briefLoad)
	d, err := r.adapter.Diagnose(r.ctx)
	r.NoErr(err)
	r.Equal(d.Layout, "")
	r.Equal(d.Problem.Code, chatgpt.CodeComposerMissing)
	r.True(strings.Contains(strings.Join(d.Outline, "\n"), "[data-input]")) // the outline has what the fix needs

	r.options.SelectorsFile = selectorsFile(t, `{"layouts": {"B": {"editor": "[data-input"}}, "common": {"error": "p >>> b"}}`)
	coded := wantError(t, r.another().Ready(r.ctx), person, chatgpt.CodeSelectorsInvalid)
	r.True(strings.Contains(coded.Message, "common.error"))

	fromWindows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"{\"layouts\": {\"B\": {\r\n\"editor\": \"[data-input]\", \"send\": \"[data-action]\"}}}\r\n")
	r.NoErr(err)
	r.options.SelectorsFile, r.options.LoadTimeout = selectorsFile(t, fromWindows), time.Minute
	r.reopen()
	r.exchange()
}

func TestASelectorsFileTeachesAPhrase(t *testing.T) {
	t.Parallel()
	file := selectorsFile(t, "\ufeff"+`{"phrases": {"rate_limit": ["リクエストが多すぎます"]}}`)
	r := newRig(t, site.Options{Faults: with(site.Translated, site.RateLimit)}, func(o *chatgpt.Options) { o.SelectorsFile = file })
	turn := r.next()
	r.fails(r.send(&turn), tryLater, chatgpt.CodeRateLimited)
}

func TestNewRefusesABadSelectorsFile(t *testing.T) {
	for content, want := range map[string]string{
		"":                                      "line 1",
		"{\n\"layouts\": {,}}":                  "line 2",
		`{} {}`:                                 "after top-level value",
		`{"layout": {}}`:                        `"layout"`,
		`{"layouts": {"B": {"sned": "a"}}}`:     `layouts.B has no key "sned"`,
		`{"layouts": {"B": {"send": ""}}}`:      `layouts.B needs a selector for "send"`,
		`{"layouts": {"D": {"editor": "div"}}}`: "layouts.D needs a selector",
		`{"common": {"eror": "a"}}`:             `common has no key "eror"`,
		`{"phrases": {"full": [" "]}}`:          "empty phrase",
		strings.Repeat(" ", 2<<20):              "larger than 1 MiB",
	} {
		path := selectorsFile(t, content)
		_, err := chatgpt.New(chatgpt.Options{SelectorsFile: path})
		coded := wantError(t, err, person, chatgpt.CodeSelectorsInvalid)
		if !strings.Contains(coded.Message, want) || !strings.Contains(coded.Message, path) {
			t.Errorf("%q should name the file and say %q", coded.Message, want)
		}
	}
}

func TestNewRefusesBadOptions(t *testing.T) {
	for _, options := range []chatgpt.Options{
		{URL: "chatgpt.com"},
		{URL: "http://site.invalid/"},
		{URL: "file:///etc/hosts"},
		{URL: "https://me:secret@site.invalid/"},
		{URL: "https://site.invalid/?temporary-chat=true"},
		{URL: "https://site.invalid/share/abc"},
		{URL: "https://site.invalid/c/WEB:abc"},
		{URL: "https://site.invalid/c/local-chatgpt%3Aabc"},
		{AttachURL: "9222"},
		{Settle: -1},
	} {
		_, err := chatgpt.New(options)
		coded := wantError(t, err, person, chatgpt.CodeOptionInvalid)
		is.New(t).True(!strings.Contains(coded.Error(), "secret"))
	}
}

func TestNewStartsNothing(t *testing.T) {
	is := is.New(t)
	dir := filepath.Join(t.TempDir(), "profile")
	adapter, err := chatgpt.New(chatgpt.Options{ProfileDir: dir, URL: "http://127.0.0.1:1"})
	is.NoErr(err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	is.True(errors.Is(adapter.Ready(cancelled), context.Canceled))
	is.NoErr(adapter.Close())
	_, err = os.Stat(dir)
	is.True(errors.Is(err, os.ErrNotExist))
}
