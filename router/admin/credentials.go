package admin

import "github.com/toolsift/toolsift/router/internal/store"

// ClientToken returns the default client token: TOOLSIFT_TOKEN, or else the one
// in a data directory, which is made at first need. An empty dataDir stands for DefaultDataDir.
func ClientToken(dataDir string) (token string, err error) {
	if dataDir == "" {
		if dataDir, err = DefaultDataDir(); err != nil {
			return "", err
		}
	}
	token, _, err = store.Credentials(dataDir)
	return token, err
}
