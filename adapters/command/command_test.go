//go:build unix

package command_test

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/command"
	"github.com/cueline-go/cueline/controller"
)

// With "ask URL" the test binary is a controller that forwards its input.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "ask" {
		if response, err := http.Post(os.Args[2], "text/plain", os.Stdin); err == nil {
			_, _ = io.Copy(os.Stdout, response.Body)
			response.Body.Close()
		}
		return
	}
	m.Run()
}

func program(t *testing.T, argv ...string) *command.Browser {
	browser, err := command.New(command.Options{Argv: argv, SecretEnv: []string{"TOKEN"}})
	is.New(t).NoErr(err)
	return browser
}

func TestConforms(t *testing.T) {
	adaptertest.TestBrowser(t, func(t *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			input, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, model(r.Context(), string(input)))
		}))
		t.Cleanup(server.Close)
		return adaptertest.BrowserHarness{SendsHistory: true, Open: func() controller.BrowserAdapter { return program(t, os.Args[0], "ask", server.URL) }}
	})
}

func TestFailuresNameTheirCause(t *testing.T) {
	is := is.New(t)
	t.Setenv("TOKEN", "hunter2")
	_, err := command.New(command.Options{Argv: []string{"./absent"}})
	is.True(errors.Is(err, os.ErrNotExist))
	for script, want := range map[string]string{
		"echo bad $TOKEN >&2; exit 3": `(exit status 3); it said "bad [TOKEN]"`, "true": "empty", "yes": "longer than 4 MiB",
	} {
		_, err := program(t, "sh", "-c", script).Send(t.Context(), controller.Turn{})
		is.True(err != nil && strings.Contains(err.Error(), want))
	}
}

func TestNoChildOutlivesAKilledHost(t *testing.T) {
	is := is.New(t)
	if os.Getenv("FIFO") != "" {
		_, _ = program(t, "sh", "-c", `exec >"$FIFO"; sleep 3600 & echo up; wait`).Send(t.Context(), controller.Turn{})
		return
	}
	path := filepath.Join(t.TempDir(), "fifo")
	is.NoErr(syscall.Mkfifo(path, 0o600))
	host := exec.Command(os.Args[0], "-test.run="+t.Name())
	host.Env = append(os.Environ(), "FIFO="+path)
	is.NoErr(host.Start())
	fifo, err := os.Open(path)
	is.NoErr(err)
	defer fifo.Close()
	lines := bufio.NewScanner(fifo)
	is.True(lines.Scan())
	is.NoErr(host.Process.Kill())
	is.True(host.Wait() != nil)
	is.True(!lines.Scan()) // the pipe ends once the program and its child are gone
}

func TestAMissingFolderIsNamedInPlaceOfTheProgram(t *testing.T) {
	is, gone := is.New(t), filepath.Join(t.TempDir(), "moved")
	browser, err := command.New(command.Options{Argv: []string{"cat"}, Dir: gone})
	is.NoErr(err)
	_, err = browser.Send(t.Context(), controller.Turn{Prompt: "Hello."})
	is.True(errors.Is(err, controller.ErrNeedsPerson))
	is.True(strings.Contains(err.Error(), gone) && !strings.Contains(err.Error(), "install"))
}
