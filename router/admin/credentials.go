package admin

import "github.com/toolsift/toolsift/router/internal/store"

// ClientToken returns the default client token: TOOLSIFT_TOKEN, or else the one
// in a data directory, which is made at first need. An empty dataDir stands for DefaultDataDir.
func ClientToken(dataDir string) (string, error) {
	client, _, err := credentials(dataDir)
	return client, err
}

// Secret is ClientToken for the admin token and TOOLSIFT_ADMIN_TOKEN.
func Secret(dataDir string) (string, error) {
	_, admin, err := credentials(dataDir)
	return admin, err
}

func credentials(dataDir string) (client, admin string, err error) {
	if dataDir, err = orDefault(dataDir); err != nil {
		return "", "", err
	}
	return store.Credentials(dataDir)
}
