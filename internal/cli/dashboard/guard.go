package dashboard

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// contentPolicy lets a page load only the dashboard's own files, and run nothing
// that is written into it.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard refuses every request but those of the person who was given the URL.
//
// The token travels in each URL and never in a cookie, since a browser shares
// cookies among all the ports of a host.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		switch origin := r.Header.Get("Origin"); {
		case !s.isOwnHost(r.Host):
			http.Error(w, "The dashboard does not answer to this host name. Open the address that `cueline ui` printed.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "The dashboard takes no requests from other sites.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(s.token)) != 1:
			http.Error(w, "The token is missing or out of date. Open the address that `cueline ui` printed.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnHost turns away a site that has pointed its own name at the loopback
// address.
func (s *Server) isOwnHost(host string) bool {
	asked := url.URL{Host: host}
	ip, port, _ := net.SplitHostPort(s.listener.Addr().String())
	return (asked.Hostname() == ip || asked.Hostname() == "localhost") && cmp.Or(asked.Port(), "80") == port
}

// link returns the URL of a path, with the token and any pairs of a name and
// its value.
func (s *Server) link(path string, pairs ...any) string {
	query := url.Values{"token": {s.token}}
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		query.Set(fmt.Sprint(pairs[0]), fmt.Sprint(pairs[1]))
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}
