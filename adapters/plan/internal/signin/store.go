// Package signin implements Sign in with ChatGPT for open-source programs: the
// OAuth flow, and the file that keeps its tokens.
package signin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filelock"
)

// Why there is no token to use.
var (
	ErrSignedOut  = errors.New("cueline is not signed in to a ChatGPT plan")
	ErrNotAllowed = errors.New("the sign-in does not allow cueline to use the plan")
	// ErrUnavailable is a passing fault. The tokens are kept.
	ErrUnavailable = errors.New("the sign-in service did not answer")
)

// A Session is one sign-in. Signing out removes its tokens and keeps the rest, so
// that the next sign-in does not register cueline with the account again.
type Session struct {
	// Issuer and BaseURL are the only addresses that the tokens are ever sent to.
	Issuer   string `json:"issuer"`
	BaseURL  string `json:"base_url"`
	ClientID string `json:"client_id"`
	Subject  string `json:"subject"`
	Email    string `json:"email"`

	Scopes       []string  `json:"scopes"`
	AccessToken  string    `json:"access_token,omitempty"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

func (s Session) signedOut() Session {
	s.AccessToken, s.RefreshToken, s.Expiry = "", "", time.Time{}
	return s
}

func (s Session) usable() error {
	switch {
	case s.AccessToken == "":
		return ErrSignedOut
	case !slices.Contains(s.Scopes, planScope):
		return ErrNotAllowed
	}
	return nil
}

// A Store keeps the session in an owner-only folder, for any number of processes.
type Store struct {
	Dir    string
	Client *http.Client

	mu sync.Mutex
	// secrets has the latest tokens that were seen, and read the file that they
	// were last read from.
	secrets []string
	read    fs.FileInfo
}

func (s *Store) path() string { return filepath.Join(s.Dir, "chatgpt.json") }

// lock excludes every other process that would read, renew or replace the tokens.
func (s *Store) lock(ctx context.Context) (unlock func(), err error) {
	if err := errors.Join(disk.MkdirAll(s.Dir), os.Chmod(s.Dir, 0o700)); err != nil {
		return nil, err
	}
	f, err := filelock.Open(ctx, filepath.Join(s.Dir, "chatgpt.lock"), filelock.Exclusive)
	return func() { filelock.Release(f) }, err
}

// Load returns the session, with an error if its tokens cannot be used. It makes
// no request.
func (s *Store) Load() (Session, error) {
	var session Session
	data, err := disk.Read(os.OpenFile, s.path(), 1<<20)
	switch {
	case disk.Absent(err):
		return session, ErrSignedOut
	case err != nil:
		return session, fmt.Errorf("cannot read %s: %w", s.path(), err)
	case json.Unmarshal(data, &session) != nil:
		return Session{}, fmt.Errorf("%w: %s is damaged", ErrSignedOut, s.path())
	}
	s.remember(session)
	return session, session.usable()
}

func (s *Store) save(session Session) error {
	s.remember(session)
	data, err := json.MarshalIndent(session, "", "  ")
	if err == nil {
		err = disk.Write(s.path(), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", s.path(), err)
	}
	return nil
}

// hostID returns the id by which the service tells a user's machines apart. It has
// a file of its own, so that it stays behind when a session is copied to a server.
func (s *Store) hostID() (string, error) {
	path := filepath.Join(s.Dir, "host-id")
	data, _ := disk.Read(os.OpenFile, path, 1<<20) // any fault is fixed by a new id
	if id, err := uuid.Parse(strings.TrimSpace(string(data))); err == nil {
		return id.URN(), nil
	}
	id := uuid.New().URN()
	return id, disk.Write(path, []byte(id+"\n"))
}

func (s *Store) remember(session Session) {
	const kept = 16 // several hours' worth, and a token lasts one
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range []string{session.AccessToken, session.RefreshToken} {
		if token != "" && !slices.Contains(s.secrets, token) {
			s.secrets = append(s.secrets[max(0, len(s.secrets)-kept):], token)
		}
	}
}

// Secrets returns the current tokens, also if another process has just renewed
// them, and the recent ones. It reads the file only when it has changed.
func (s *Store) Secrets() []string {
	info, err := os.Stat(s.path())
	s.mu.Lock()
	read := s.read
	s.mu.Unlock()
	if err == nil && (read == nil || !os.SameFile(info, read) || !info.ModTime().Equal(read.ModTime())) {
		_, _ = s.Load() // for the tokens that it remembers
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read = info
	return slices.Clone(s.secrets)
}
