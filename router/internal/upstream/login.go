package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolsift/toolsift/router/internal/upstream/oauth"
)

// maxSignIns bounds the rounds with a server that wants more scopes after each.
const maxSignIns = 3

// SignIn runs the OAuth flow until the server lets us in, and returns what it then offers.
func SignIn(ctx context.Context, login oauth.Login, o Options) (*Snapshot, error) {
	if !oauth.Applies(login.Server) {
		return nil, errors.New(`OAuth is for a server that has a "url", no Authorization header, and not "oauth": false`)
	}
	o.Store = login.Store
	for round := 0; ; round++ {
		// Connecting leaves the server's demand in the store.
		s := Start(login.Server, o)
		_, err := s.acquire(ctx)
		s.Close()
		demanded := login.Demanded(ctx)
		switch {
		case err == nil && round > 0:
			return s.Snapshot(), nil
		case err != nil && (!demanded || round == maxSignIns):
			return nil, err
		}
		if err := login.Run(ctx); err != nil && !demanded {
			return nil, fmt.Errorf("it has not asked for a sign-in, and one did not work: %w", err)
		} else if err != nil {
			return nil, err
		}
	}
}
