package admin

import (
	"github.com/toolsift/toolsift/router/internal/relay"
	"github.com/toolsift/toolsift/router/internal/store"
)

// Attach is for package router. Others get a relay's Admin from Router.Admin.
func Attach(s *store.Store, _ *relay.Relay) *Admin {
	return &Admin{store: s}
}
