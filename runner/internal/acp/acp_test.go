package acp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/matryer/is"
)

func TestRules(t *testing.T) {
	is, workspace, outside := is.New(t), t.TempDir(), t.TempDir()
	dir := filepath.Join(workspace, "src")
	is.NoErr(os.MkdirAll(dir+"/deep/er", 0o700))
	for name, target := range map[string]string{"out": outside, "up": "..", "dangling": outside + "/new", "loop": "loop", "down": "deep/er"} {
		is.NoErr(os.Symlink(target, filepath.Join(dir, name)))
	}
	advise := Rules{Workspace: workspace, Hidden: []string{outside + "/home"}}
	work := advise
	work.Writes = true
	owning, editsOnly, nothing := work, work, work
	owning.Owns, editsOnly.Grants, nothing.Grants = []string{"src"}, EditsOnly, Nothing
	for _, test := range []struct {
		rules      Rules
		call, want string
	}{
		{advise, "read a ../b", ""},
		{advise, "read out/a", "outside the workspace"},
		{advise, "edit a", "may only read"},
		{advise, "fetch", "may only read"},
		{advise, "unheard-of", "may only read"},
		{work, "read out/a", ""},
		{work, "read out/home/token", "cueline's own files"},
		{work, "execute", ""},
		{work, "switch_mode", "mode is fixed"},
		{work, "edit", "did not say which files"},
		{work, "edit " + workspace + "/new/file", ""},
		{work, "edit dangling", "outside the workspace"},
		{work, "edit " + workspace + "-beside/a", "outside the workspace"},
		{work, "edit down/../../../a", "goes back through a link"},
		{work, "edit loop", "symbolic links"},
		{work, "edit ~/.bashrc", "not a plain path"},
		{work, "delete up/.GIT/config", "git's own files"},
		{owning, "edit a up/src/b", ""},
		{owning, "move a up/b", "b is not among the paths"},
		{owning, "edit ../src2/a", "not among the paths"},
		{editsOnly, "edit a", ""},
		{editsOnly, "execute", "a person's approval"},
		{nothing, "edit a", "a person's approval"},
	} {
		words := strings.Fields(test.call)
		var files fileVerdict
		for _, path := range words[1:] {
			test.rules.judge(&files, dir, path)
		}
		if got := test.rules.refusal(sdk.ToolKind(words[0]), files); !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", test.call, got, test.want)
		}
	}
}

func TestAnAlwaysOptionIsNeverChosen(t *testing.T) {
	is := is.New(t)
	var answer bytes.Buffer
	c := newClient(t.Context(), Turn{Answer: &answer, Progress: io.Discard, Rules: Rules{Writes: true}})
	c.begin("s")
	outcome := c.decide(sdk.RequestPermissionRequest{Options: []sdk.PermissionOption{{Kind: sdk.PermissionOptionKindAllowAlways}, {Kind: sdk.PermissionOptionKindRejectAlways}}})
	is.True(outcome.Cancelled != nil)
	c.finish()
	is.True(strings.Contains(answer.String(), "no way to allow it just once"))
}

// The agent never reads, and never gets ready.
func TestAnAgentThatOnlyAsksIsHeldUpAndGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		is := is.New(t)
		unread, toAgent := io.Pipe()
		fromAgent, stdout := io.Pipe()
		defer unread.Close()
		defer stdout.Close()
		var asked atomic.Int32
		go func() {
			_, _ = bufio.NewReader(unread).ReadString('\n') // the request to initialize
			for ; asked.Load() < 100; asked.Add(1) {
				fmt.Fprintf(stdout, `{"jsonrpc":"2.0","id":%d,"method":"fs/read_text_file"}`+"\n", asked.Load())
			}
		}()
		failed := make(chan error)
		go func() {
			_, err := Turn{}.Run(t.Context(), toAgent, fromAgent)
			failed <- err
		}()
		synctest.Wait()
		is.Equal(asked.Load(), int32(1))
		is.True(errors.Is(<-failed, ErrNotReady))
	})
}

func TestClipKeepsNoPartOfAWord(t *testing.T) {
	is := is.New(t)
	is.Equal(clip("curl -H secret-token", 15), "curl -H …")
	is.Equal(clip("secret-token", 5), "…")
}

func TestASilentAgentHasTimeToRecordItsPromptBeforeItIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		is := is.New(t)
		stdin, toAgent := io.Pipe()
		fromAgent, stdout := io.Pipe()
		defer stdout.Close()
		var waited time.Duration
		go func() {
			lines, began := bufio.NewScanner(stdin), time.Now()
			for i, result := range []string{`{"protocolVersion":1}`, `{"sessionId":"s"}`} {
				lines.Scan()
				fmt.Fprintf(stdout, `{"jsonrpc":"2.0","id":%d,"result":%s}`+"\n", i+1, result)
			}
			for lines.Scan() {
				if strings.Contains(lines.Text(), "session/cancel") {
					break
				}
			}
			waited = time.Since(began)
			fmt.Fprintln(stdout, `{"jsonrpc":"2.0","id":3,"result":{"stopReason":"cancelled"}}`)
		}()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result, _ := Turn{OnPrompt: func(string) { cancel() }, BeforeCancel: func() {}}.Run(ctx, toAgent, fromAgent)
		is.Equal(result.Session, "s")
		is.Equal(waited, recordTime)
	})
}
