package openaitest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
)

const (
	// Email is the account that signs in, unless a [Person] says otherwise.
	Email = "user@example.com"

	resource       = "https://api.openai.com/v1"
	identityScopes = "openid profile email offline_access"
	allScopes      = identityScopes + " resource.invoke chatgpt.tokens.use.direct"
)

// A Person is what happens at the sign-in page. The zero Person allows everything.
type Person struct {
	Email string
	// Declines refuses the sign-in, and WithholdsPlan only the use of the plan.
	Declines, WithholdsPlan bool
	// Ineligible has neither Plus nor Pro.
	Ineligible bool
	// Claims is JSON members, such as `"aud":"other"`, that replace the ID token's.
	Claims string
	// TokenLife is how long the first access token lasts. The default is an hour.
	TokenLife time.Duration
}

// A grant is one authorization, and the tokens that now stand for it.
type grant struct {
	Person
	request               url.Values
	clientID, scopes      string
	code, access, refresh string
	spent                 []string
}

// SignIn is the service behind Sign in with ChatGPT. Its sign-in page answers at
// once, so any HTTP client that follows redirects can stand in for the browser.
type SignIn struct {
	Issuer string

	key func() (*rsa.PrivateKey, error)

	mu        sync.Mutex
	person    Person
	clients   []string
	grants    []*grant
	tokens    []string
	refreshes int
	down      bool
}

func newSignIn(mux *http.ServeMux, issuer string) *SignIn {
	s := &SignIn{Issuer: issuer, key: sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /.well-known/openid-configuration": s.configuration,
		"GET /.well-known/jwks.json":            s.keys,
		"GET /api/accounts/authorize":           s.authorize,
		"POST /api/accounts/oauth/token":        s.token,
		"POST /api/accounts/oauth/revoke":       s.revoke,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.down && r.Method == http.MethodPost {
				http.Error(w, "down", http.StatusServiceUnavailable)
				return
			}
			handler(w, r)
		})
	}
	return s
}

// Visit plays the browser: it opens a sign-in address and follows its redirect.
func Visit(address string) error {
	response, err := http.Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", response.Request.URL.Path, response.Status)
	}
	return nil
}

func (s *SignIn) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// SetPerson chooses what happens at the next sign-ins.
func (s *SignIn) SetPerson(p Person) { s.locked(func() { s.person = p }) }

// SetDown makes the token and revocation endpoints fail, or work again.
func (s *SignIn) SetDown(down bool) { s.locked(func() { s.down = down }) }

// ExpireAccess makes the API refuse the current access tokens.
func (s *SignIn) ExpireAccess() {
	s.locked(func() {
		for _, g := range s.grants {
			g.access = ""
		}
	})
}

// Disconnect ends every sign-in, as a user can in ChatGPT's settings.
func (s *SignIn) Disconnect() { s.locked(func() { s.grants = nil }) }

// Tokens returns every access and refresh token that was issued.
func (s *SignIn) Tokens() (tokens []string) {
	s.locked(func() { tokens = slices.Clone(s.tokens) })
	return tokens
}

// Counts are what the sign-in service has seen.
type Counts struct{ Registrations, Refreshes, LiveSignIns int }

// Counts returns the totals so far.
func (s *SignIn) Counts() (c Counts) {
	s.locked(func() {
		c = Counts{Registrations: len(s.clients), Refreshes: s.refreshes}
		for _, g := range s.grants {
			if g.refresh != "" {
				c.LiveSignIns++
			}
		}
	})
	return c
}

func (s *SignIn) accepts(token string) (ok bool) {
	s.locked(func() {
		ok = token != "" && s.find(func(g *grant) bool { return g.access == token && g.scopes == allScopes }) != nil
	})
	return ok
}

func (s *SignIn) find(match func(*grant) bool) *grant {
	if i := slices.IndexFunc(s.grants, match); i >= 0 {
		return s.grants[i]
	}
	return nil
}

func (s *SignIn) configuration(w http.ResponseWriter, _ *http.Request) {
	send(w, http.StatusOK, strings.ReplaceAll(`{"issuer":"@","jwks_uri":"@/.well-known/jwks.json","id_token_signing_alg_values_supported":["RS256"],
		"authorization_endpoint":"@/api/accounts/authorize","token_endpoint":"@/api/accounts/oauth/token","revocation_endpoint":"@/api/accounts/oauth/revoke"}`, "@", s.Issuer))
}

func (s *SignIn) keys(w http.ResponseWriter, _ *http.Request) {
	key, err := s.key()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, http.StatusOK, quote(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), Algorithm: "RS256", Use: "sig"}}}))
}

func (s *SignIn) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	first := q.Get("client_id") == "dynamic_agent_client"
	back, err := url.Parse(q.Get("redirect_uri"))
	if err != nil || back.Scheme != "http" || back.Hostname() != "127.0.0.1" || back.Path != "/auth/callback" ||
		q.Get("response_type") != "code" || q.Get("scope") != allScopes || q.Get("resource") != resource ||
		q.Get("code_challenge_method") != "S256" || q.Get("state") == "" || q.Get("nonce") == "" ||
		!strings.HasPrefix(q.Get("ext_agent_host_id"), "urn:uuid:") ||
		first != q.Has("agent_name_hint") || !first && !slices.Contains(s.clients, q.Get("client_id")) {
		http.Error(w, "invalid_request", http.StatusBadRequest)
		return
	}
	result := url.Values{"state": {q.Get("state")}}
	if s.person.Declines {
		result.Set("error", "access_denied")
	} else {
		g := &grant{Person: s.person, request: q, clientID: q.Get("client_id"), scopes: allScopes, code: rand.Text()}
		// A returning user sees no consent page, so an earlier refusal stands.
		withheld := s.find(func(old *grant) bool { return old.clientID == g.clientID && old.WithholdsPlan }) != nil
		if g.WithholdsPlan || withheld && q.Get("prompt") != "consent" {
			g.scopes = identityScopes
		}
		if first {
			g.clientID = "oaiapp_" + rand.Text()
			s.clients = append(s.clients, g.clientID)
			result.Set("client_id", g.clientID)
		}
		s.grants = append(s.grants, g)
		result.Set("code", g.code)
	}
	back.RawQuery = result.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

func (s *SignIn) token(w http.ResponseWriter, r *http.Request) {
	code, refresh, life := r.PostFormValue("code"), r.PostFormValue("refresh_token"), time.Hour
	g := s.find(func(g *grant) bool {
		return code != "" && g.code == code || refresh != "" && (g.refresh == refresh || slices.Contains(g.spent, refresh))
	})
	ok := g != nil && r.PostFormValue("client_id") == g.clientID && r.PostFormValue("resource") == resource && !r.PostForm.Has("scope")
	switch kind := r.PostFormValue("grant_type"); {
	case ok && kind == "authorization_code" && !g.Ineligible && r.PostFormValue("redirect_uri") == g.request.Get("redirect_uri") &&
		oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) == g.request.Get("code_challenge"):
		g.code, life = "", cmp.Or(g.TokenLife, life)
	case ok && kind == "refresh_token" && refresh == g.refresh:
		g.spent, s.refreshes = append(g.spent, refresh), s.refreshes+1
	case ok && kind == "refresh_token":
		g.access, g.refresh = "", "" // a second use looks like theft, and ends the sign-in
		refuse(w, http.StatusUnauthorized, "refresh_token_reused", "Your refresh token has already been used.")
		return
	default:
		send(w, http.StatusBadRequest, `{"error":"invalid_grant"}`)
		return
	}
	id, err := s.idToken(g)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	g.access, g.refresh = "access-"+rand.Text(), "refresh-"+rand.Text()
	s.tokens = append(s.tokens, g.access, g.refresh)
	send(w, http.StatusOK, fmt.Sprintf(`{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"id_token":%q,"expires_in":%d,"scope":%q}`,
		g.access, g.refresh, id, int(life.Seconds()), g.scopes))
}

func (s *SignIn) idToken(g *grant) (string, error) {
	key, err := s.key()
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	if err != nil {
		return "", err
	}
	email := cmp.Or(g.Email, Email)
	// Of two members with one name, the later counts.
	signed, err := signer.Sign(fmt.Appendf(nil, `{"iss":%q,"aud":%q,"sub":%q,"email":%q,"nonce":%q,"exp":%d,%s}`,
		s.Issuer, g.clientID, "user-"+email, email, g.request.Get("nonce"), time.Now().Add(time.Hour).Unix(), cmp.Or(g.Claims, `"email_verified":true`)))
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// revoke answers 200 for an unknown token too, as RFC 7009 says.
func (s *SignIn) revoke(_ http.ResponseWriter, r *http.Request) {
	s.grants = slices.DeleteFunc(s.grants, func(g *grant) bool {
		return g.refresh == r.PostFormValue("token") && g.clientID == r.PostFormValue("client_id") && r.PostFormValue("token_type_hint") == "refresh_token"
	})
}
