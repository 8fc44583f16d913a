package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/cenkalti/backoff/v5"

	"github.com/cueline-go/cueline/internal/disk"
)

// ErrNotRevoked says that the tokens are gone from this machine, but may be valid.
var ErrNotRevoked = errors.New("the tokens were deleted here, but OpenAI did not confirm that it revoked them")

// Logout revokes the tokens and deletes them. It reports whether there were any.
func (s *Store) Logout(ctx context.Context) (signedIn bool, err error) {
	if _, err := os.Stat(s.path()); disk.Absent(err) {
		return false, nil
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	session, err := s.Load()
	switch {
	case err != nil && !errors.Is(err, ErrSignedOut) && !errors.Is(err, ErrNotAllowed):
		return false, err
	case session.Issuer == "": // the file is damaged, and may still hold a token
		return true, cmp.Or(os.Remove(s.path()), fmt.Errorf("%w: their file was damaged", ErrNotRevoked))
	case session.AccessToken == "":
		return false, nil
	}
	revokeErr := s.revoke(ctx, session)
	if revokeErr != nil && ctx.Err() != nil {
		return true, ctx.Err() // the tokens stay, so that the next attempt can revoke them
	}
	if err := s.save(session.signedOut()); err != nil {
		return true, err
	}
	if revokeErr != nil {
		return true, fmt.Errorf("%w: %w", ErrNotRevoked, revokeErr)
	}
	return true, nil
}

// revoke ends the session at the issuer, as RFC 7009 describes.
func (s *Store) revoke(ctx context.Context, session Session) error {
	ctx, cancel := s.bounded(ctx)
	defer cancel()
	form := url.Values{"token": {session.RefreshToken}, "token_type_hint": {"refresh_token"}, "client_id": {session.ClientID}}
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		provider, err := s.discover(ctx, session.Issuer)
		if err != nil {
			return none, err
		}
		var endpoints struct {
			Revocation string `json:"revocation_endpoint"`
		}
		if err := provider.Claims(&endpoints); err != nil {
			return none, backoff.Permanent(err)
		}
		return none, s.post(ctx, endpoints.Revocation, form)
	}, backoff.WithMaxTries(3))
	return err
}

func (s *Store) post(ctx context.Context, address string, form url.Values) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := cmp.Or(s.Client, http.DefaultClient).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
