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
type Token struct {
	Name    string    `json:"name"`
	Profile string    `json:"profile"`
	Created time.Time `json:"created"`
}

// Credentials returns the default client token and the admin token: TOOLSIFT_TOKEN and
// TOOLSIFT_ADMIN_TOKEN, or else the ones in a data directory, which are made at first
// need. An empty dataDir stands for DefaultDataDir.
func Credentials(dataDir string) (client, admin string, err error) {
	if dataDir, err = orDefault(dataDir); err != nil {
		return "", "", err
	}
	return store.Credentials(dataDir)
}

// CreateToken makes a client token under a profile, which may be empty, and
// returns its secret. The secret cannot be read again.
func (s *Store) CreateToken(ctx context.Context, name, profile string) (secret string, err error) {
	return s.store.CreateToken(ctx, name, profile)
}

// Tokens returns the named tokens.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	tokens, err := s.store.Tokens(ctx)
	return convert(tokens, func(t store.Token) Token { return Token(t) }), err
}

// RevokeToken ends a token in every process, with its approvals and standing answers, or returns ErrNotFound.
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	return s.store.RevokeToken(ctx, name)
}

// IsAdminToken reports whether a secret is the admin token: a relay's own, or
// for a Store from Open, that of a relay that has used it.
func (s *Store) IsAdminToken(ctx context.Context, secret string) (bool, error) {
	if s.dataDir != "" {
		return s.store.KnowsAdminToken(ctx, s.dataDir, secret)
	}
	return secret != "" && store.HashSecret(secret) == s.store.Self().AdminTokenHash, nil
}

// NewSignIn returns the code for a sign-in link. It is good once, within an hour, on any process of the store.
func (s *Store) NewSignIn(ctx context.Context) (code string, err error) {
	return s.store.PutHandle(ctx, signInBinding, nil, signInLifetime)
}

// RedeemSignIn spends a code from NewSignIn, and reports whether it was good.
func (s *Store) RedeemSignIn(ctx context.Context, code string) (bool, error) {
	_, err := s.store.TakeHandle(ctx, code, signInBinding)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
