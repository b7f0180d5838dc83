package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/router/config"
	"github.com/toolsift/toolsift/router/internal/gate"
	"github.com/toolsift/toolsift/router/internal/metrics"
	"github.com/toolsift/toolsift/wasm/engine"
)

// The operator's view of a running relay, under the top-level policy.

// ServerStatus is one configured server at this moment. Its texts are masked.
type ServerStatus struct {
	Spec *config.Server
	// State is "starting", "ready", "idle", "down" or "disabled".
	State, Reason, Protocol, Stderr string
	// Tools are all that it lists, the denied ones too, and Changed names those that differ from their pins.
	Tools   []catalogs.Tool
	Changed []string
}

// Tokens estimates the size of the server's definitions.
func (s ServerStatus) Tokens() (tokens int) {
	for _, tool := range s.Tools {
		tokens += catalogs.Tokens(tool.Raw)
	}
	return tokens
}

// Servers returns every configured server, by name.
func (r *Relay) Servers() []ServerStatus {
	s := r.state.Load()
	statuses := make([]ServerStatus, len(s.config.Servers))
	for i := range s.config.Servers {
		status := ServerStatus{Spec: &s.config.Servers[i], State: "disabled"}
		if m := s.member(status.Spec.Name); m != nil {
			status.State, status.Protocol, status.Tools, status.Changed = m.snapshot.State, m.snapshot.Protocol, m.tools.list, m.changed
			status.Stderr = s.masker.Mask(m.server.Stderr())
			if health := s.views[""].healthOf(m); health.Status == "down" {
				status.State, status.Reason = health.Status, health.Reason
			}
		}
		statuses[i] = status
	}
	return statuses
}

// Options returns what the relay was made with.
func (r *Relay) Options() Options { return r.options }

// Metrics returns the handler that reports to Prometheus.
func (r *Relay) Metrics() http.Handler { return r.metrics.Handler() }

func (r *Relay) serverMetrics() (servers []metrics.Server) {
	for _, m := range r.state.Load().members {
		servers = append(servers, metrics.Server{Name: m.spec.Name, State: m.snapshot.State, Tools: len(m.tools.list), Restarts: m.snapshot.Restarts})
	}
	return servers
}

// Restart stops a server and starts it again.
func (r *Relay) Restart(server string) error {
	m := r.state.Load().member(server)
	if m == nil {
		return fmt.Errorf("there is no running server %q", server)
	}
	m.server.Restart()
	return nil
}

// Changed is closed when the servers, their tools or the config next change.
func (r *Relay) Changed() <-chan struct{} { return r.state.Load().superseded }

// Ready says why the relay should get no traffic now, if it should not.
func (r *Relay) Ready(ctx context.Context) error {
	switch {
	case isClosed(r.draining):
		return errors.New("shutting down")
	case r.state.Load().listing():
		return errors.New("servers are starting")
	case r.store.Ping(ctx) != nil:
		return errors.New("the store cannot be reached")
	}
	return nil
}

// Wait returns once no server is starting.
func (r *Relay) Wait(ctx context.Context) error {
	for s := r.state.Load(); s.starting(); s = r.state.Load() {
		select {
		case <-s.superseded:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Engine returns the engine that serves callers without a profile.
func (r *Relay) Engine() *engine.Engine { return r.state.Load().views[""].engine }

// Catalog returns the tools that the policy permits, and the settings that go with them.
func (r *Relay) Catalog() (*catalogs.Catalog, catalogs.Settings) {
	v := r.state.Load().views[""]
	catalog := new(catalogs.Catalog)
	for _, shown := range v.servers {
		catalog.Servers = append(catalog.Servers, shown.catalog)
	}
	return catalog, v.settings
}

// CatalogJSON returns the whole catalog as toolsift/catalog sends it, and a tag that changes with it.
func (r *Relay) CatalogJSON() (catalog func() json.RawMessage, tag string) {
	v := r.state.Load().views[""]
	return func() json.RawMessage { return v.catalogJSON(Identity{}, nil, math.MaxInt) }, v.digest
}

// Decide returns a tool, denied or not, and what each profile's policy says of it.
func (r *Relay) Decide(server, tool string) (*catalogs.Tool, map[string]gate.Decision) {
	s := r.state.Load()
	m := s.member(server)
	for i := 0; m != nil && i < len(m.tools.list); i++ {
		if found := &m.tools.list[i]; found.Name == tool {
			decisions := map[string]gate.Decision{}
			for profile, v := range s.views {
				decisions[profile] = v.decide(m, found)
			}
			return found, decisions
		}
	}
	return nil, nil
}

// Resolve finds a tool by any accepted spelling, even one that the policy denies.
func (r *Relay) Resolve(name string) (engine.Entry, error) {
	s := r.state.Load()
	entry, err := s.views[""].engine.Resolve(name)
	if err == nil {
		return entry, nil
	}
	if everything, buildErr := s.everything(); buildErr == nil {
		if denied, missing := everything.Resolve(name); missing == nil {
			return denied, nil
		}
	}
	return entry, err
}

// Warnings names the config's patterns that match no tool.
func (r *Relay) Warnings() []string {
	s := r.state.Load()
	return gate.Unmatched(s.config, s.listedServers())
}
