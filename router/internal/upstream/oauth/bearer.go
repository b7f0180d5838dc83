package oauth

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/sync/singleflight"

	"github.com/toolsift/toolsift/router/config"
	"github.com/toolsift/toolsift/router/internal/store"
	"github.com/toolsift/toolsift/router/internal/upstream/transport"
)

// Applies reports whether a server's entry leaves signing in to OAuth.
func Applies(spec config.Server) bool {
	for name := range spec.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	return spec.URL != "" && !spec.OAuth.Disabled
}

// Bearer adds a server's token to requests. It never opens a browser: when the
// server wants a sign-in, the request fails with transport.ErrDeclined and says how.
type Bearer struct {
	server  string
	vault   vault
	next    http.RoundTripper
	current atomic.Pointer[grant]
	renewal singleflight.Group
}

// NewBearer returns a transport for requests to one server.
func NewBearer(spec config.Server, s *store.Store, next http.RoundTripper) *Bearer {
	return &Bearer{server: spec.Name, vault: vaultOf(s, spec), next: next}
}

// Changed reports whether someone has signed in since the last request.
func (b *Bearer) Changed(ctx context.Context) bool {
	var stored grant
	_, err := b.vault.read(ctx, grantSpace, &stored)
	known := b.current.Load()
	return err == nil && known != nil && stored.Access != known.Access
}

// RoundTrip sends a request once more if it is refused and there is a newer token.
func (b *Bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, g := request.Context(), b.current.Load()
	if g == nil || g.due() {
		// The old token may still do, and a server may need none.
		g, _ = b.renew(ctx, "")
	}
	response, demand, err := b.send(request, g.Access)
	if demand == nil {
		return response, err
	}
	var renewed *grant
	if demand.Status == http.StatusUnauthorized {
		renewed, err = b.renew(ctx, g.Access)
	} else {
		renewed, err = b.renew(ctx, "")
	}
	if err != nil {
		return nil, transport.Mark(fmt.Errorf("its token cannot be refreshed: %w", err), transport.ErrDeclined)
	}
	if renewed.Access != g.Access {
		if response, demand, err = b.send(request, renewed.Access); demand == nil {
			return response, err
		}
	}
	// The demand names the scopes to ask for, and may come only with a call, which login cannot make.
	_ = b.vault.write(ctx, challengeSpace, demand)
	return nil, transport.Mark(b.advice(demand, renewed), transport.ErrDeclined)
}

func (b *Bearer) advice(demand *challenge, g *grant) error {
	name := b.server
	if strings.ContainsAny(name, " \t'\"") {
		name = fmt.Sprintf("%q", name)
	}
	switch {
	case demand.Status == http.StatusForbidden:
		return fmt.Errorf("it wants more permissions than the sign-in gave; run `toolsift login %s`", name)
	case g.Access != "":
		return fmt.Errorf("its sign-in has ended; run `toolsift login %s`", name)
	}
	return fmt.Errorf("it answered HTTP 401; run `toolsift login %s`, or put its API key in \"headers\"", name)
}

// send returns either a response or the server's demand for another token.
func (b *Bearer) send(original *http.Request, token string) (*http.Response, *challenge, error) {
	request := original.Clone(original.Context())
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if original.GetBody != nil {
		var err error
		if request.Body, err = original.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	response, err := b.next.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	demand := &challenge{response.StatusCode, response.Header.Values("WWW-Authenticate")}
	if demand.Status != http.StatusUnauthorized && !demand.wantsScope() {
		return response, nil, nil
	}
	response.Body.Close()
	return nil, demand, nil
}

func (c *challenge) wantsScope() bool {
	parsed, _ := oauthex.ParseWWWAuthenticate(c.Header)
	return c.Status == http.StatusForbidden &&
		slices.ContainsFunc(parsed, func(c oauthex.Challenge) bool { return c.Params["error"] == "insufficient_scope" })
}

// renew reads the stored grant, and refreshes it if it is due or its token is stale. It always returns a grant.
func (b *Bearer) renew(ctx context.Context, stale string) (*grant, error) {
	done := b.renewal.DoChan(stale, func() (any, error) {
		// Not the request's context: a refresh that is given up half way loses the new refresh token.
		ctx, cancel := context.WithTimeout(context.Background(), 3*refreshTimeout)
		defer cancel()
		client := &http.Client{Transport: b.next, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		g, err := b.vault.renew(ctx, client, stale)
		b.current.Store(&g)
		return &g, err
	})
	select {
	case result := <-done:
		return result.Val.(*grant), result.Err
	case <-ctx.Done():
		return new(grant), ctx.Err()
	}
}
