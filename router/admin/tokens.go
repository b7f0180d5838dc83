package admin

import (
	"context"
	"errors"
	"time"

	"github.com/toolsift/toolsift/router/internal/store"
)

const (
	signInBinding  = "sign-in"
	signInLifetime = time.Hour
)

// Token is a named client token, without its secret.
type Token = store.Token

// CreateToken makes a client token under a profile, which may be empty, and
// returns its secret. The secret cannot be read again.
func (a *Admin) CreateToken(ctx context.Context, name, profile string) (secret string, err error) {
	return a.store.CreateToken(ctx, name, profile)
}

// Tokens returns the named tokens.
func (a *Admin) Tokens(ctx context.Context) ([]Token, error) { return a.store.Tokens(ctx) }

// RevokeToken ends a token in every process, with its approvals and standing answers, or returns ErrNotFound.
func (a *Admin) RevokeToken(ctx context.Context, name string) error {
	return a.store.RevokeToken(ctx, name)
}

// IsAdminToken reports whether a secret is the admin token: a relay's own, or
// for an Admin from Open, that of a relay on its store.
func (a *Admin) IsAdminToken(ctx context.Context, secret string) (bool, error) {
	if a.dataDir != "" {
		return a.store.KnowsAdminToken(ctx, a.dataDir, secret)
	}
	return secret != "" && store.HashSecret(secret) == a.store.Self().AdminTokenHash, nil
}

// NewSignIn returns the code for a sign-in link. It is good once, within an hour, on any process of the store.
func (a *Admin) NewSignIn(ctx context.Context) (code string, err error) {
	return a.store.PutHandle(ctx, signInBinding, nil, signInLifetime)
}

// RedeemSignIn spends a code from NewSignIn, and reports whether it was good.
func (a *Admin) RedeemSignIn(ctx context.Context, code string) (bool, error) {
	_, err := a.store.TakeHandle(ctx, code, signInBinding)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
