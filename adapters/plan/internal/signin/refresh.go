package signin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// renewBefore is how long before its expiry an access token is replaced.
const renewBefore = 5 * time.Minute

// Fresh returns the session with an access token that is good for a request.
// rejected is a token that the API has refused, or empty.
//
// A refresh token works once, and its second use may end the sign-in. So the file
// is read, renewed and written under one lock.
func (s *Store) Fresh(ctx context.Context, rejected string) (Session, error) {
	if _, err := s.Load(); err != nil {
		return Session{}, err // without making the folder
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return Session{}, err
	}
	defer unlock()
	session, err := s.Load()
	if err != nil || session.AccessToken != rejected && (session.Expiry.IsZero() || time.Until(session.Expiry) > renewBefore) {
		return session, err
	}
	renewed, err := s.refresh(ctx, session)
	if errors.Is(err, ErrUnavailable) && session.AccessToken != rejected && time.Now().Before(session.Expiry) {
		return session, nil
	}
	return renewed, err
}

func (s *Store) refresh(ctx context.Context, session Session) (Session, error) {
	provider, err := s.discover(ctx, session.Issuer)
	if err != nil {
		return Session{}, err
	}
	// Find out that the disk is full before the token is spent, not after.
	if err := s.save(session); err != nil {
		return Session{}, err
	}
	// An interrupt must not lose the answer, which has the only valid refresh token.
	ctx, cancel := s.bounded(context.WithoutCancel(ctx))
	defer cancel()
	// oauth2.Config's own refresh cannot send "resource". This type lets its caller
	// choose the grant.
	token, err := (&clientcredentials.Config{
		ClientID: session.ClientID, TokenURL: provider.Endpoint().TokenURL, AuthStyle: oauth2.AuthStyleInParams,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {session.RefreshToken}, "resource": {resource}},
	}).Token(ctx)

	switch code := refusalCode(err); code {
	case "":
	case "invalid_grant", "invalid_refresh_token", "token_expired", "refresh_token_expired", "refresh_token_invalidated", "refresh_token_reused":
		return Session{}, errors.Join(fmt.Errorf("%w: the sign-in has expired or was revoked (%s)", ErrSignedOut, code), s.save(session.signedOut()))
	default:
		return Session{}, fmt.Errorf("%w: OpenAI refused to renew the sign-in (%.100q)", ErrSignedOut, code)
	}
	if err != nil {
		return Session{}, unavailable(err)
	}
	session = session.with(token)
	if err := s.save(session); err != nil {
		return Session{}, err
	}
	return session, session.usable()
}
