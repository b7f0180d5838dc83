package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine/internal/index"
	"github.com/toolsift/toolsift/wasm/internal/jsonio"
)

const (
	maxSuggestions = 3
	// maxNameBytes is how much of a name is repeated to a model or compared for nearness.
	maxNameBytes = 128
)

// Entry is a tool in its place.
type Entry struct {
	ID string
	// Name is what a model sees: the ID, or an unprefixed tool's own name.
	Name   string
	Server string
	Tool   *catalogs.Tool
	Risk   catalogs.Risk
	// Core says that the tool is listed even when search is on.
	Core bool
}

// Definition returns the tool's definition on one line, under its listed name.
func (en Entry) Definition() json.RawMessage { return jsonio.OneLine(en.Tool.Renamed(en.Name)) }

// Entries returns every tool, by server and then by name.
func (e *Engine) Entries() []Entry {
	entries := make([]Entry, e.catalog.docs())
	for doc := range entries {
		entries[doc] = e.entry(doc)
	}
	return entries
}

func (e *Engine) entry(doc int) Entry {
	s, i := e.catalog.locate(doc)
	card := &s.cards[i]
	return Entry{ID: card.id, Name: e.catalog.listedName(s, card), Server: s.name, Tool: &s.tools()[i], Risk: s.risk(i), Core: e.isCore(s, card)}
}

func (e *Engine) isCore(s *shelf, card *card) bool {
	return slices.ContainsFunc(e.settings.AlwaysLoad, func(pattern string) bool { return s.matches(pattern, card.name) })
}

// Resolve finds the one tool that a name means: an ID, server::tool,
// server/tool, mcp__server__tool, or a bare name that only one server has.
// It never guesses. Its error names the nearest IDs, or says that the server is down.
func (e *Engine) Resolve(name string) (Entry, error) {
	docs := e.catalog.spelt(name)
	if len(docs) == 1 {
		return e.entry(docs[0]), nil
	}
	if len(docs) == 0 {
		return Entry{}, e.unknownTool(name)
	}
	for _, doc := range docs {
		if s, card := e.catalog.card(doc); s.unprefixed && e.catalog.listedName(s, card) == name {
			return e.entry(doc), nil
		}
	}
	return Entry{}, fmt.Errorf("%d tools are called %q; use a full ID: %s", len(docs), head(name, maxNameBytes), e.idList(docs, 8))
}

func (e *Engine) unknownTool(name string) error {
	name = head(name, maxNameBytes)
	for _, server := range e.unwell() {
		if !e.hasTools(server) && namesServer(withoutHostPrefix(name), server) {
			return fmt.Errorf("%q cannot be used now: %s", name, e.trouble(server))
		}
	}
	message := fmt.Sprintf("no tool is called %q", name)
	if near := e.nearest(withoutHostPrefix(name)); near != nil {
		message += "; the nearest: " + e.idList(near, maxSuggestions)
	} else {
		message += "; search for what it should do"
	}
	if trouble := e.troubles(); trouble != "" {
		message += ". " + trouble
	}
	return errors.New(message)
}

func (e *Engine) hasTools(server string) bool {
	at, listed := e.catalog.find(server)
	return listed && len(e.catalog.shelves[at].cards) > 0
}

func namesServer(name, server string) bool {
	rest, ok := strings.CutPrefix(name, server)
	return ok && (strings.HasPrefix(rest, "__") || strings.HasPrefix(rest, "::") || strings.HasPrefix(rest, "/"))
}

// nearest returns the tools whose ID or own name is fewest edits from a name.
func (e *Engine) nearest(name string) []int {
	name = strings.ToLower(strings.NewReplacer("::", "__", "/", "__").Replace(name))
	_, bare, prefixed := strings.Cut(name, "__")
	// The right name on the wrong server counts as two edits.
	wrongServer := 2
	if !prefixed {
		bare, wrongServer = name, 0
	}
	whole, part := []rune(name), []rune(bare)
	distance := func(a []rune, b string, limit int) int {
		if len(b) > maxNameBytes || len(a)-len(b) > limit {
			return limit + 1
		}
		return index.Distance(a, strings.ToLower(b), limit)
	}
	var near []candidate
	limit := max(2, len(part)/2)
	for at, s := range e.catalog.shelves {
		for i := range s.cards {
			card := &s.cards[i]
			edits := min(distance(whole, card.id, limit), distance(part, card.name, limit)+wrongServer)
			if edits <= limit {
				near = append(near, candidate{doc: int32(e.catalog.starts[at]) + int32(i), score: int32(edits)})
				sort.SliceStable(near, func(a, b int) bool { return near[a].score < near[b].score })
				if len(near) >= maxSuggestions {
					near, limit = near[:maxSuggestions], int(near[maxSuggestions-1].score)-1
				}
			}
		}
	}
	var docs []int
	for _, c := range near {
		docs = append(docs, int(c.doc))
	}
	return docs
}

func (e *Engine) idList(docs []int, limit int) string {
	var ids []string
	for _, doc := range docs[:min(len(docs), limit)] {
		_, card := e.catalog.card(doc)
		ids = append(ids, card.id)
	}
	if len(docs) > limit {
		ids = append(ids, fmt.Sprintf("and %d more", len(docs)-limit))
	}
	return strings.Join(ids, ", ")
}

// resolveServer returns the place of a server's shelf, or -1 for one that is known only by its health.
func (e *Engine) resolveServer(name string) (int, error) {
	if at, found := e.catalog.find(name); found {
		return at, nil
	}
	if _, known := e.health[name]; known {
		return -1, nil
	}
	if places := e.catalog.names().servers[brandKey(name)]; len(places) == 1 {
		return places[0], nil
	}
	name = head(name, maxNameBytes)
	letters := []rune(strings.ToLower(name))
	for _, s := range e.catalog.shelves {
		if len(s.cards) > 0 && index.Distance(letters, strings.ToLower(s.name), 2) <= 2 {
			return 0, fmt.Errorf("no server is called %q; the nearest is %q", name, plain(s.name, maxNameBytes))
		}
	}
	return 0, fmt.Errorf("no server is called %q. %s", name, e.serverLine())
}
