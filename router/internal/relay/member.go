package relay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/router/config"
	"github.com/toolsift/toolsift/router/internal/gate"
	"github.com/toolsift/toolsift/router/internal/store"
	"github.com/toolsift/toolsift/router/internal/upstream"
)

// storeTime bounds a use of the store that no client's request bounds.
const storeTime = 10 * time.Second

// member is a running server as one state sees it.
type member struct {
	spec *config.Server
	// key is what the server's stored state belongs to.
	key      string
	server   *upstream.Server
	snapshot *upstream.Snapshot
	tools    *toolSet
	// changed names the tools that differ from their pins, in order.
	changed       []string
	pinsUnchecked bool
	// overflow, if not empty, says why the tools are left out.
	overflow string
}

// toolSet is one list of a server's tools, parsed once.
type toolSet struct {
	hash   string
	list   []catalogs.Tool
	byName map[string]*toolFacts
	bytes  int
}

type toolFacts struct {
	// hash stands for the definition, whatever the order of its keys.
	hash      string
	compile   sync.Once
	validator *gate.Validator
}

type catalogRoom struct{ tools, bytes int }

func (r *Relay) refresh(old *member, room *catalogRoom, recheckPins bool) *member {
	m := *old
	m.snapshot, m.overflow = m.server.Snapshot(), ""
	if m.tools == nil || m.tools.hash != m.snapshot.ToolsHash {
		m.tools = r.parseTools(m.spec.Name, m.snapshot)
	}
	if len(m.tools.list) > room.tools || m.tools.bytes > room.bytes {
		m.overflow = "its tools would take the catalog past limits.catalogTools or limits.catalogBytes"
		r.warnOnce(fmt.Sprintf("server %q: %s", m.spec.Name, m.overflow))
	} else {
		room.tools, room.bytes = room.tools-len(m.tools.list), room.bytes-m.tools.bytes
	}
	if len(m.tools.list) > 0 && (m.tools != old.tools || m.pinsUnchecked || recheckPins && len(m.changed) > 0) {
		r.checkPins(&m, old)
	}
	return &m
}

func (r *Relay) parseTools(server string, snapshot *upstream.Snapshot) *toolSet {
	set := &toolSet{hash: snapshot.ToolsHash, byName: make(map[string]*toolFacts, len(snapshot.Tools))}
	for i, raw := range snapshot.Tools {
		tool, err := catalogs.ParseTool(raw)
		switch {
		case err != nil:
			r.warnOnce(fmt.Sprintf("server %q: tool %d of its list is left out: %v", server, i+1, err))
		case set.byName[tool.Name] != nil:
			r.warnOnce(fmt.Sprintf("server %q lists the tool %q twice; the first is used", server, tool.Name))
		default:
			set.list, set.bytes = append(set.list, tool), set.bytes+len(raw)
			set.byName[tool.Name] = &toolFacts{hash: digest(canonical(raw))}
		}
	}
	return set
}

// checkPins compares the tools with their pins. While the store is away, a
// tool counts as changed unless it was found unchanged before.
func (r *Relay) checkPins(m, old *member) {
	definitions := make([]store.Definition, len(m.tools.list))
	for i, tool := range m.tools.list {
		definitions[i] = store.Definition{Name: tool.Name, Hash: m.tools.byName[tool.Name].hash, JSON: tool.Raw}
	}
	ctx, cancel := context.WithTimeout(r.ctx, storeTime)
	defer cancel()
	changed, err := r.store.SyncPins(ctx, m.key, m.spec.Name, definitions)
	if m.pinsUnchecked = err != nil; err != nil {
		r.warnOnce(fmt.Sprintf("server %q: cannot check its tools against their pins: %v", m.spec.Name, err))
		changed = nil
		for _, d := range definitions {
			if old.tools == nil || old.tools.byName[d.Name] == nil || old.tools.byName[d.Name].hash != d.Hash || old.isChanged(d.Name) {
				changed = append(changed, d.Name)
			}
		}
	} else if len(changed) > 0 {
		r.warnOnce(fmt.Sprintf("server %q changed the definition of %s; `toolsift pins` shows how",
			m.spec.Name, gate.Cut(strings.Join(changed, ", "), 200)))
	}
	slices.Sort(changed)
	m.changed = changed
}

func (m *member) isChanged(tool string) bool {
	_, found := slices.BinarySearch(m.changed, tool)
	return found
}

func (m *member) catalog(tools []catalogs.Tool) catalogs.Server {
	return catalogs.Server{
		Name: m.spec.Name, Description: cmp.Or(m.spec.Description, m.snapshot.Description),
		Instructions: m.snapshot.Instructions, Unprefixed: m.spec.Unprefixed, Tools: tools,
	}
}

// canonical sorts keys and drops white space. Numbers keep their digits.
func canonical(raw json.RawMessage) []byte {
	sorted, err := jsontext.AppendFormat(nil, raw, jsontext.ReorderRawObjects(true))
	if err != nil {
		return raw
	}
	return sorted
}

func digest[T string | []byte](parts ...T) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:", len(part))
		sum.Write([]byte(part))
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
