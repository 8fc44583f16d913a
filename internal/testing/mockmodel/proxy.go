package mockmodel

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"time"
)

// proxy serves the model, and refuses what an agent sends to any other host but
// the one that [Model.Play] plays.
func (m *Model) proxy(model http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		address, played := m.hosts[r.Host]
		m.mu.Unlock()
		switch {
		case r.Method == http.MethodConnect && played:
			tunnel(w, address)
		case r.Method != http.MethodConnect && "http://"+r.Host == m.url:
			model.ServeHTTP(w, r)
		default:
			http.Error(w, "tests reach no other host", http.StatusForbidden)
		}
	}
}

func tunnel(w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // the copies notice a hang-up
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Play answers on loopback what the agent sends to https://host, such as the
// refresh of a sign-in. It returns the file for NODE_EXTRA_CA_CERTS.
func (m *Model) Play(host string, handler http.Handler) string {
	m.t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		m.t.Fatal(err)
	}
	template := &x509.Certificate{
		DNSNames: []string{host}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = host
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		m.t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	m.t.Cleanup(server.Close)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hosts = map[string]string{host + ":443": server.Listener.Addr().String()}
	m.WriteHomeFile("mock.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	return filepath.Join(m.Home, "mock.pem")
}
