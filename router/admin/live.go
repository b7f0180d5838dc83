package admin

import (
	"context"
	"path/filepath"
	"sync/atomic"

	"github.com/toolsift/toolsift/router/internal/fulltext"
	"github.com/toolsift/toolsift/router/internal/relay"
	"github.com/toolsift/toolsift/router/internal/store"
)

// live is the relay that runs in this process. The methods that need one panic on an Admin from Open.
type live struct {
	relay *relay.Relay
	// caller makes the operator's own calls.
	caller *relay.Caller
	index  atomic.Pointer[fulltext.Index]
	grades grades
}

// Attach is for package router. Others get a relay's Admin from Router.Admin.
func Attach(s *store.Store, r *relay.Relay) *Admin {
	caller := r.NewCaller(relay.Identity{Token: "dashboard", Face: "dashboard"})
	return &Admin{store: s, live: &live{relay: r, caller: caller}}
}

// StartIndex keeps a full-text index for FindRecords in the background, until stop is called.
func (a *Admin) StartIndex() (stop func()) {
	o := a.live.relay.Options()
	index := fulltext.Start(a.store, filepath.Join(o.DataDir, "fulltext"), o.Logger)
	a.live.index.Store(index)
	return index.Close
}

// Process describes the process that a relay runs in.
type Process struct {
	// Kind is "serve", "stdio" or "dashboard", and URL is where its pages are.
	Kind, URL           string
	ConfigPath, DataDir string
}

// Process describes this process.
func (a *Admin) Process() Process {
	self := a.store.Self()
	dataDir, _ := filepath.Abs(a.live.relay.Options().DataDir)
	return Process{Kind: self.Kind, URL: self.URL, ConfigPath: a.live.relay.Config().Path, DataDir: dataDir}
}

// Changes holds channels that receive when something has changed. Wake-ups are folded together.
type Changes struct {
	// Records, Approvals and Pins follow every process on the store.
	Records, Approvals, Pins <-chan struct{}
	// Servers follows this relay's servers, tools and config.
	Servers <-chan struct{}
}

// Watch reports changes until ctx ends.
func (a *Admin) Watch(ctx context.Context) Changes {
	servers := make(chan struct{}, 1)
	go func() {
		for changed := a.live.relay.Changed(); ; {
			select {
			case <-ctx.Done():
				return
			case <-changed:
				changed = a.live.relay.Changed()
			}
			select {
			case servers <- struct{}{}:
			default:
			}
		}
	}()
	return Changes{a.store.Watch(ctx, store.Records), a.store.Watch(ctx, store.Approvals), a.store.Watch(ctx, store.Pins), servers}
}
