package relay

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/router/internal/features"
	"github.com/toolsift/toolsift/router/internal/gate"
	"github.com/toolsift/toolsift/router/internal/upstream"
	"github.com/toolsift/toolsift/router/internal/wire"
	"github.com/toolsift/toolsift/wasm/engine"
	"github.com/toolsift/toolsift/wasm/meaning"
)

// view is a state as one profile sees it. A denied tool is not in it at all,
// so no hit, count or suggestion can give it away.
type view struct {
	state    *state
	policy   *gate.Policy
	settings catalogs.Settings
	engine   *engine.Engine
	servers  []shownServer
	features features.View
	// promptsDigest and resourcesDigest change with those lists.
	promptsDigest, resourcesDigest string
	// toolsDigest changes with the tools and the settings, and digest with health too.
	toolsDigest, digest string
}

type shownServer struct {
	*member
	catalog catalogs.Server
	hash    string
	health  engine.Health
}

func newView(s *state, profile string, old *view) *view {
	v := &view{state: s, policy: gate.NewPolicy(s.config, profile), settings: searchSettings(s)}
	// Reload has validated the settings, and the table is our own.
	if old == nil {
		v.engine, _ = engine.New(v.settings)
		v.engine, _ = v.engine.WithMeaning(meaning.Table())
		old = &view{}
	} else if v.engine = old.engine; old.state.config != s.config {
		v.engine, _ = v.engine.WithSettings(v.settings)
	}

	health := map[string]engine.Health{}
	toolParts, healthParts := []string{string(wire.Marshal(v.settings))}, []string{}
	for _, m := range s.members {
		before := old.server(m.spec.Name)
		shown, visible := v.show(m, before)
		if !visible {
			continue
		}
		if before == nil || before.hash != shown.hash {
			v.engine = v.engine.WithServer(shown.catalog)
		}
		v.servers, health[m.spec.Name] = append(v.servers, shown), shown.health
		toolParts, healthParts = append(toolParts, shown.hash), append(healthParts, shown.health.Status, shown.health.Reason)
	}
	for _, gone := range old.servers {
		if v.server(gone.spec.Name) == nil {
			v.engine = v.engine.WithoutServer(gone.spec.Name)
		}
	}
	v.engine = v.engine.WithHealth(health).WithQueryLimit(s.config.Limits.QueryBytes)
	v.features = featuresOf(v)
	v.promptsDigest, v.resourcesDigest = v.features.Hash("prompts"), v.features.Hash("resources")
	v.toolsDigest = digest(toolParts...)
	v.digest = digest(append(healthParts, v.toolsDigest)...)
	return v
}

// searchSettings adds the built-in servers' tools to the core ones, unless alwaysLoad picks among them.
func searchSettings(s *state) catalogs.Settings {
	settings := s.config.ToolSearch
	for _, m := range s.members {
		prefix := m.spec.Name + "__"
		picked := slices.ContainsFunc(settings.AlwaysLoad, func(pattern string) bool { return strings.HasPrefix(pattern, prefix) })
		if m.spec.Builtin != "" && !picked {
			settings.AlwaysLoad = append(slices.Clip(settings.AlwaysLoad), prefix+"*")
		}
	}
	return settings
}

// show returns the part of a server that the profile may use, if there is any.
func (v *view) show(m *member, before *shownServer) (shownServer, bool) {
	shown := shownServer{member: m, health: v.healthOf(m)}
	if before != nil && before.spec == m.spec && before.tools == m.tools && before.overflow == m.overflow &&
		slices.Equal(before.changed, m.changed) && before.snapshot.Description == m.snapshot.Description &&
		before.snapshot.Instructions == m.snapshot.Instructions {
		shown.catalog, shown.hash = before.catalog, before.hash
		return shown, true
	}
	var tools []catalogs.Tool
	var parts []string
	for i := range m.tools.list {
		if tool := &m.tools.list[i]; m.overflow == "" && v.decide(m, tool).Effect != gate.Deny {
			tools, parts = append(tools, *tool), append(parts, m.tools.byName[tool.Name].hash)
		}
	}
	shown.catalog = m.catalog(tools)
	shown.hash = digest(append(parts, m.spec.Name, shown.catalog.Description, shown.catalog.Instructions, strconv.FormatBool(m.spec.Unprefixed))...)
	return shown, len(tools) > 0 || !v.policy.DeniesServer(m.spec)
}

func (v *view) decide(m *member, tool *catalogs.Tool) gate.Decision {
	if v.state.config.Pinning == "strict" && m.isChanged(tool.Name) {
		return gate.Decision{Effect: gate.Deny, Rule: "strict pinning: the definition has changed"}
	}
	return v.policy.Decide(m.spec, tool)
}

func (v *view) healthOf(m *member) engine.Health {
	switch state := m.snapshot.State; {
	case m.overflow != "" || state == upstream.Down:
		return engine.Health{Status: "down", Reason: v.state.masker.Mask(cmp.Or(m.overflow, m.snapshot.Reason))}
	case state == upstream.Starting && !m.snapshot.Listed:
		return engine.Health{Status: "starting"}
	}
	// A call waits for a server that is idle, or is starting with its tools known.
	return engine.Health{Status: "ready"}
}

func (v *view) server(name string) *shownServer {
	if i := slices.IndexFunc(v.servers, func(s shownServer) bool { return s.spec.Name == name }); i >= 0 {
		return &v.servers[i]
	}
	return nil
}

// engineFor applies a client's overrides, which its face has validated.
func (v *view) engineFor(who Identity) *engine.Engine {
	if who.Mode == "" && who.ContextWindow == 0 {
		return v.engine
	}
	if overridden, err := v.engine.WithSettings(who.settings(v.settings)); err == nil {
		return overridden
	}
	return v.engine
}
