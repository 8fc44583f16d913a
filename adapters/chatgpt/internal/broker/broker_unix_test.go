//go:build unix

package broker

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// call sends a call and returns its response, skipping events.
func call(is *is.I, conn *Conn, m message) message {
	is.Helper()
	is.NoErr(send(conn, m))
	for {
		response, err := receive(conn)
		is.NoErr(err)
		if response.ID != 0 {
			is.Equal(response.ID, m.ID)
			return response
		}
	}
}

// The broker runs in this process, as it does in a shared library.
func TestClientsShareABrowserWithoutSeeingEachOther(t *testing.T) {
	is, dir := is.New(t), t.TempDir()
	process := startHere(Plan{
		Argv: []string{
			testenv.Chromium(t), "--headless=new", "--no-sandbox", "--no-first-run", "--no-proxy-server", "--disable-background-networking",
			"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + filepath.Join(dir, "data"), "about:blank",
		},
		Env: []string{"HOME=" + dir, "XDG_CONFIG_HOME=" + dir, "XDG_CACHE_HOME=" + dir},
		Dir: dir, Lock: filepath.Join(dir, "lock"), Log: filepath.Join(dir, "log"),
	})
	defer func() { process.Stop(); <-process.Done }()
	dial := func() *Conn {
		for {
			if conn, err := Dial(t.Context(), dir); err == nil {
				t.Cleanup(func() { conn.Close() })
				return conn
			}
			select {
			case <-process.Done:
				t.Fatal("the browser ended")
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
	stalled, other := dial(), dial()

	tab := call(is, stalled, message{ID: 1, Method: "Target.createTarget", Params: json.RawMessage(`{"url": "about:blank"}`)}).Result
	attach := message{ID: 2, Method: "Target.attachToTarget", Params: json.RawMessage(`{"flatten": true, ` + string(tab[1:]))}
	session := sessionIn(call(is, stalled, attach).Result)
	call(is, stalled, message{ID: 3, SessionID: session, Method: "Runtime.enable"})

	// The first client stops reading while its tab makes more events than are kept for it.
	flood := json.RawMessage(`{"expression": "for (let i = 0; i < 3000; i++) console.log('x'.repeat(1000))"}`)
	own := sessionIn(call(is, other, attach).Result)
	is.NoErr(send(other, message{ID: 3, SessionID: own, Method: "Runtime.evaluate", Params: flood}))
	next, err := receive(other)
	is.NoErr(err)
	is.Equal(next.ID, 3) // the other client gets its response, and none of those events
	for err == nil {
		_, err = receive(stalled) // It was cut off, so this ends.
	}
	is.True(call(is, other, message{ID: 4, SessionID: "gone", Method: "Runtime.enable"}).Error != nil)
	is.True(call(is, other, message{ID: 5, Method: "Target.getTargetInfo", Params: tab}).Error == nil) // its tab stays

	is.NoErr(send(other, message{ID: 6, Method: "Browser.close"}))
	<-process.Done
	is.True(!HasSocket(dir))
}

// Systems without /proc reach a long path through a link.
func TestALongPathIsReachedThroughALink(t *testing.T) {
	is, dir := is.New(t), filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	is.NoErr(os.Mkdir(dir, 0o700))
	listener, err := listen(dir)
	is.NoErr(err)
	defer listener.Close()
	is.NoErr(throughLink(dir, func(address string) error {
		conn, err := net.Dial("unix", address)
		if err == nil {
			conn.Close()
		}
		return err
	}))
	is.True(HasSocket(dir))
}
