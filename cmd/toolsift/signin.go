package main

import (
	"context"
	"fmt"
	"net/url"

	"github.com/toolsift/toolsift/router/admin"
)

// signInLink returns an address that signs one browser in to the pages at base. An empty path leads to the first page.
func signInLink(ctx context.Context, a *admin.Admin, base, path string) (string, error) {
	code, err := a.NewSignIn(ctx)
	if err != nil {
		return "", fmt.Errorf("making a sign-in link: %w", err)
	}
	query := url.Values{"code": {code}}
	if path != "" {
		query.Set("next", path)
	}
	return base + "/signin?" + query.Encode(), nil
}
