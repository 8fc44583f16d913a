package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// firstClientID stands in for the client id until the issuer has given one.
const firstClientID = "dynamic_agent_client"

// Why a sign-in fails, where the next step differs.
var (
	ErrOtherAccount = errors.New("that is not the account that cueline was last signed in to")
	ErrNotEligible  = errors.New("OpenAI refused to finish the sign-in, as it does for an account without Plus or Pro")
)

// A Login is one attempt to sign in.
type Login struct {
	Issuer, BaseURL string
	// NewAccount ignores the account that was last signed in.
	NewAccount bool
	// Show gets the address that the person must open.
	Show func(address string) error
}

// Login runs the flow. The stored session is replaced only by one whose identity
// has been verified.
func (s *Store) Login(ctx context.Context, login Login) (Session, error) {
	if err := cmp.Or(checkAddress(login.Issuer), checkAddress(login.BaseURL)); err != nil {
		return Session{}, err
	}
	session, hostID, err := s.prepare(ctx, login)
	if err != nil {
		return Session{}, err
	}
	provider, err := s.discover(ctx, login.Issuer)
	if err != nil {
		return Session{}, err
	}
	callback, err := listen()
	if err != nil {
		return Session{}, err
	}
	defer callback.close()

	a := attempt{provider: provider, verifier: oauth2.GenerateVerifier(), nonce: rand.Text(), config: oauth2.Config{
		ClientID: cmp.Or(session.ClientID, firstClientID), Endpoint: provider.Endpoint(), RedirectURL: callback.url,
		Scopes: []string{oidc.ScopeOpenID, "profile", "email", oidc.ScopeOfflineAccess, "resource.invoke", planScope},
	}}
	a.config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	if err := login.Show(a.address(session, hostID, callback.state)); err != nil {
		return Session{}, err
	}
	code, issued, err := callback.wait(ctx)
	if err != nil {
		return Session{}, err
	}
	switch session.ClientID = cmp.Or(session.ClientID, issued); {
	case session.ClientID == "" || session.ClientID == firstClientID:
		return Session{}, errors.New("OpenAI did not register cueline with the account")
	case issued != "" && issued != session.ClientID:
		return Session{}, ErrOtherAccount
	}

	calling, cancel := s.bounded(ctx)
	defer cancel()
	verified, err := a.finish(calling, session, code)
	if err != nil {
		return Session{}, errors.Join(err, s.keepRegistration(ctx, session))
	}
	if err := s.replace(ctx, verified); err != nil {
		return Session{}, err
	}
	return verified, verified.usable()
}

// prepare returns the registration to sign in with, which is empty the first time.
func (s *Store) prepare(ctx context.Context, login Login) (session Session, hostID string, err error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return session, "", err
	}
	defer unlock()
	if last, _ := s.Load(); last.Issuer == login.Issuer && !login.NewAccount { // a sign-in replaces what cannot be used
		session = last.signedOut()
	}
	session.Issuer, session.BaseURL = login.Issuer, login.BaseURL
	hostID, err = s.hostID()
	return session, hostID, err
}

// keepRegistration saves a client id whose first sign-in failed, so that the next
// attempt does not register again. It never displaces an account.
func (s *Store) keepRegistration(ctx context.Context, session Session) error {
	unlock, err := s.lock(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	defer unlock()
	if last, _ := s.Load(); last.Subject != "" {
		return nil
	}
	return s.save(session)
}

// replace saves a new session, and ends that of another registration.
func (s *Store) replace(ctx context.Context, session Session) error {
	unlock, err := s.lock(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	defer unlock()
	last, _ := s.Load()
	if err := s.save(session); err != nil {
		return err
	}
	if last.RefreshToken != "" && last.ClientID != session.ClientID {
		_ = s.revoke(ctx, last) // its only copy is gone, and it expires in 30 days
	}
	return nil
}

// An attempt holds the secrets that tie a callback to the request that caused it.
type attempt struct {
	provider        *oidc.Provider
	config          oauth2.Config
	verifier, nonce string
}

// address has no id_token_hint: it is printed, and must hold no token.
func (a attempt) address(session Session, hostID, state string) string {
	params := []oauth2.AuthCodeOption{
		oauth2.S256ChallengeOption(a.verifier), oidc.Nonce(a.nonce),
		oauth2.SetAuthURLParam("resource", resource), oauth2.SetAuthURLParam("ext_agent_host_id", hostID),
	}
	if session.ClientID == "" {
		params = append(params, oauth2.SetAuthURLParam("agent_name_hint", "cueline"))
	}
	if session.Email != "" {
		params = append(params, oauth2.SetAuthURLParam("login_hint", session.Email))
	}
	if session.Subject != "" && !slices.Contains(session.Scopes, planScope) {
		params = append(params, oauth2.ApprovalForce) // or the earlier refusal would stand
	}
	return a.config.AuthCodeURL(state, params...)
}

// finish exchanges the code for tokens, and verifies whose they are.
func (a attempt) finish(ctx context.Context, session Session, code string) (Session, error) {
	a.config.ClientID = session.ClientID
	token, err := a.config.Exchange(ctx, code, oauth2.VerifierOption(a.verifier), oauth2.SetAuthURLParam("resource", resource))
	switch refusal := refusalCode(err); {
	case refusal == "invalid_grant":
		return Session{}, ErrNotEligible
	case refusal != "":
		return Session{}, fmt.Errorf("OpenAI refused to finish the sign-in: %.100q", refusal)
	case err != nil:
		return Session{}, unavailable(err)
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := a.provider.VerifierContext(ctx, &oidc.Config{ClientID: session.ClientID}).Verify(ctx, raw)
	var claims struct{ Email string }
	if err == nil {
		err = id.Claims(&claims)
	}
	switch {
	case err != nil:
		return Session{}, fmt.Errorf("the ID token is not valid: %w", err)
	case id.Nonce != a.nonce || id.Subject == "":
		return Session{}, errors.New("the ID token was not made for this sign-in")
	case session.Subject != "" && id.Subject != session.Subject:
		return Session{}, ErrOtherAccount
	}
	session.Subject, session.Email, session.Scopes = id.Subject, claims.Email, a.config.Scopes
	return session.with(token), nil
}
