package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// patience is how long a person has to sign in.
const patience = 15 * time.Minute

// A callback is the loopback server to which the browser returns.
type callback struct {
	url, state string
	server     *http.Server
	arrived    chan url.Values
}

// listen takes the port of OpenAI's example if it is free, since a known port is
// easier to forward over ssh.
func listen() (*callback, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:1455")
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the browser's return: %w", err)
	}
	const path = "/auth/callback"
	c := &callback{url: "http://" + listener.Addr().String() + path, state: rand.Text(), arrived: make(chan url.Values, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+path, c.receive)
	c.server = &http.Server{Handler: mux, ReadHeaderTimeout: callTimeout}
	c.server.SetKeepAlivesEnabled(false)
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

// receive ignores a request with another state, such as an old tab's.
func (c *callback) receive(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("state") != c.state {
		http.Error(w, "This is not the sign-in that cueline is waiting for. Open the address that it printed last.", http.StatusBadRequest)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "You can close this tab. The result is in the terminal where cueline runs.")
	select {
	case c.arrived <- r.URL.Query():
	default:
	}
}

// wait returns the authorization code, and the client id if the issuer named one.
func (c *callback) wait(ctx context.Context) (code, clientID string, err error) {
	select {
	case <-ctx.Done():
		return "", "", ctx.Err()
	case <-time.After(patience):
		return "", "", errors.New("the browser did not return within 15 minutes")
	case query := <-c.arrived:
		switch refusal := query.Get("error"); {
		case refusal == "access_denied":
			return "", "", errors.New("the sign-in was declined in the browser")
		case refusal != "" || query.Get("code") == "":
			return "", "", fmt.Errorf("OpenAI refused the sign-in: %.100q %.300q", refusal, query.Get("error_description"))
		}
		return query.Get("code"), query.Get("client_id"), nil
	}
}

// close lets the browser have its page first.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	_ = c.server.Close()
}
