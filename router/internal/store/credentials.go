package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/toolsift/toolsift/catalogs"
)

const (
	clientPrefix, adminPrefix = "tsk_", "tsa_"
	clientFile, adminFile     = "token", "admin-token"
	adminSpace, lastAdminKey  = "admin", "last token"
)

// Credentials returns the default client token and the admin token: TOOLSIFT_TOKEN
// and TOOLSIFT_ADMIN_TOKEN, or else the ones kept in the data directory, made on first use.
func Credentials(dataDir string) (client, admin string, err error) {
	if client, err = credential("TOOLSIFT_TOKEN", dataDir, clientFile, clientPrefix); err != nil {
		return "", "", err
	}
	if admin, err = credential("TOOLSIFT_ADMIN_TOKEN", dataDir, adminFile, adminPrefix); err != nil {
		return "", "", err
	}
	if client == admin {
		return "", "", errors.New("the client token and the admin token are the same, so a client could approve its own calls; give TOOLSIFT_ADMIN_TOKEN another value")
	}
	return client, admin, nil
}

func credential(variable, dataDir, name, prefix string) (string, error) {
	if secret := strings.TrimSpace(os.Getenv(variable)); secret != "" {
		if !fitsHeader(secret) {
			return "", fmt.Errorf("%s has characters that an HTTP header cannot carry; use printable ASCII without spaces", variable)
		}
		return secret, nil
	}
	path := filepath.Join(dataDir, name)
	if secret, err := readSecret(path); secret != "" || err != nil {
		return secret, err
	}
	if err := os.MkdirAll(filepath.Join(dataDir, "locks"), 0o700); err != nil {
		return "", unusableDataDir(dataDir, err)
	}
	lock := flock.New(filepath.Join(dataDir, "locks", name))
	if err := lock.Lock(); err != nil {
		return "", unusableDataDir(dataDir, err)
	}
	defer lock.Close()
	if secret, err := readSecret(path); secret != "" || err != nil {
		return secret, err
	}
	secret := newSecret(prefix)
	err := os.WriteFile(path+".new", []byte(secret+"\n"), 0o600)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return "", unusableDataDir(dataDir, err)
	}
	return secret, nil
}

func fitsHeader(secret string) bool {
	return !strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' })
}

// readSecret returns "" for a file that is missing or empty.
func readSecret(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", unusableDataDir(filepath.Dir(path), err)
	}
	data, err = catalogs.DecodeText(data)
	secret := strings.TrimSpace(string(data))
	if err != nil || !fitsHeader(secret) {
		return "", fmt.Errorf("%s does not hold one token of printable ASCII; mend it, or delete it to have a new one made", path)
	}
	return secret, nil
}

// AdoptAdminToken makes a secret the admin token of a store that has none yet,
// for someone who sets TOOLSIFT_ADMIN_TOKEN and never starts a relay.
func (s *Store) AdoptAdminToken(ctx context.Context, dataDir, secret string) error {
	if kept, _ := readSecret(filepath.Join(dataDir, adminFile)); kept != "" {
		return nil
	}
	return s.exec(ctx, `INSERT INTO named_values VALUES (?, ?, ?) ON CONFLICT DO NOTHING`,
		digest(adminSpace, lastAdminKey), adminSpace, []byte(HashSecret(secret)))
}

// KnowsAdminToken reports whether a secret is the admin token of a live relay on
// this store, of the last to start, or the one kept in the data directory. It
// ignores this process's environment, which is where the secret in doubt came from.
func (s *Store) KnowsAdminToken(ctx context.Context, dataDir, secret string) (bool, error) {
	if secret == "" {
		return false, nil
	}
	live, err := s.Instances(ctx)
	if err != nil {
		return false, err
	}
	last, err := s.Value(ctx, adminSpace, lastAdminKey)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return false, err
	}
	hash := HashSecret(secret)
	if hash == string(last) || slices.ContainsFunc(live, func(in Instance) bool { return in.AdminTokenHash == hash }) {
		return true, nil
	}
	kept, err := readSecret(filepath.Join(dataDir, adminFile))
	return hash == HashSecret(kept), err
}
