package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	// resource names the API in OAuth requests, wherever it is reached.
	resource  = "https://api.openai.com/v1"
	planScope = "chatgpt.tokens.use.direct"
	// callTimeout bounds one exchange with the issuer.
	callTimeout = 30 * time.Second
)

// checkAddress refuses an address to which a token would travel unencrypted.
func checkAddress(address string) error {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		ip, _ := netip.ParseAddr(u.Hostname())
		if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
			return nil
		}
	}
	return fmt.Errorf("%q is neither an https address nor one on this machine", address)
}

// bounded returns the context for calls to the issuer.
func (s *Store) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(oidc.ClientContext(ctx, cmp.Or(s.Client, http.DefaultClient)), callTimeout)
}

// discover reads the issuer's endpoints from its OpenID configuration.
func (s *Store) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	ctx, cancel := s.bounded(ctx)
	defer cancel()
	provider, err := oidc.NewProvider(ctx, issuer)
	if _, unreached := errors.AsType[*url.Error](err); unreached {
		return nil, unavailable(err)
	}
	if err != nil { // it may quote a whole page
		return nil, fmt.Errorf("%w properly: %.300q", ErrUnavailable, err.Error())
	}
	return provider, nil
}

// with returns the session with a new set of tokens. What the issuer leaves out is
// unchanged, as OAuth has it.
func (s Session) with(token *oauth2.Token) Session {
	s.AccessToken, s.RefreshToken, s.Expiry = token.AccessToken, cmp.Or(token.RefreshToken, s.RefreshToken), token.Expiry
	if scope, _ := token.Extra("scope").(string); scope != "" {
		s.Scopes = strings.Fields(scope)
	}
	return s
}

// refusalCode returns the code with which the token endpoint refused, if it did.
// The documents do not say whether "error" is the code or an object that has it.
func refusalCode(err error) string {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || refusal.Response.StatusCode >= http.StatusInternalServerError || refusal.Response.StatusCode == http.StatusTooManyRequests {
		return ""
	}
	var body struct{ Error struct{ Code string } }
	_ = json.Unmarshal(refusal.Body, &body)
	return cmp.Or(body.Error.Code, refusal.ErrorCode)
}

// unavailable words any other failure of the token endpoint, without its body.
func unavailable(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("%w properly: status %d", ErrUnavailable, refusal.Response.StatusCode)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
