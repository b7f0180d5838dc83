package engine

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolsift/toolsift/catalogs"
)

// shelf is one server with its tools, sorted by name. It never changes, so its
// address stands for its content wherever work is reused.
type shelf struct {
	name, description, instructions string
	unprefixed                      bool
	cards                           []card
	// tools and tokens follow the order of cards. A pack's tools are parsed only when asked for.
	tools  func() []catalogs.Tool
	tokens func() []uint32
}

// card is what a search needs to know of a tool.
type card struct {
	name, id string
	// risk is a place in risks, or 0 until the tool has been judged.
	risk atomic.Uint32
}

const riskCount = 6

func risks() [riskCount]catalogs.Risk {
	return [...]catalogs.Risk{"", catalogs.Read, catalogs.Write, catalogs.Destructive, catalogs.Exec, catalogs.Billing}
}

// risk judges a tool at first need: most of a large catalog is never a hit.
func (s *shelf) risk(i int) catalogs.Risk {
	known := risks()
	if s.cards[i].risk.Load() == 0 {
		s.cards[i].risk.Store(uint32(slices.Index(known[:], s.tools()[i].Risk())))
	}
	return known[s.cards[i].risk.Load()]
}

func newShelf(server catalogs.Server) *shelf {
	tools := sortedTools(server.Tools)
	s := &shelf{
		name: server.Name, description: server.Description, instructions: server.Instructions,
		unprefixed: server.Unprefixed, cards: make([]card, len(tools)),
		tools: func() []catalogs.Tool { return tools },
	}
	for i := range tools {
		s.cards[i].name, s.cards[i].id = tools[i].Name, catalogs.ID(server.Name, tools[i].Name)
	}
	s.tokens = sync.OnceValue(func() []uint32 {
		tokens := make([]uint32, len(tools))
		for i, tool := range tools {
			tokens[i] = uint32(catalogs.Tokens(tool.Raw))
		}
		return tokens
	})
	return s
}

// sortedTools makes the listing and ties in ranking independent of the order that a server happens to use.
func sortedTools(tools []catalogs.Tool) []catalogs.Tool {
	order := make([]int, len(tools))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(strings.Compare(tools[a].Name, tools[b].Name), a-b) })
	sorted := make([]catalogs.Tool, 0, len(tools))
	for i, at := range order {
		if i == 0 || tools[at].Name != tools[order[i-1]].Name {
			sorted = append(sorted, tools[at])
		}
	}
	return sorted
}

// matches is for the patterns of the settings, where an unprefixed tool also goes by its own name.
func (s *shelf) matches(pattern, tool string) bool {
	return catalogs.Match(pattern, s.name, tool) || s.unprefixed && catalogs.MatchName(pattern, tool)
}

func (s *shelf) server() catalogs.Server {
	return catalogs.Server{Name: s.name, Description: s.description, Instructions: s.instructions, Unprefixed: s.unprefixed, Tools: s.tools()}
}

// catalog is the shelves, sorted by name. Its tools are numbered in that order,
// and a tool's number is called its doc.
type catalog struct {
	shelves []*shelf
	// starts holds each shelf's first doc, and then the number of docs.
	starts []uint32
	names  func() *nameTable
}

func newCatalog(shelves []*shelf) *catalog {
	c := &catalog{shelves: shelves, starts: make([]uint32, len(shelves)+1)}
	for i, s := range shelves {
		c.starts[i+1] = c.starts[i] + uint32(len(s.cards))
	}
	c.names = sync.OnceValue(func() *nameTable { return newNameTable(c) })
	return c
}

func (c *catalog) with(added []*shelf) *catalog {
	next := catalog{shelves: slices.Clone(c.shelves)}
	for _, s := range added {
		if at, found := next.find(s.name); found {
			next.shelves[at] = s
		} else {
			next.shelves = slices.Insert(next.shelves, at, s)
		}
	}
	return newCatalog(next.shelves)
}

func (c *catalog) without(names []string) *catalog {
	return newCatalog(slices.DeleteFunc(slices.Clone(c.shelves), func(s *shelf) bool { return slices.Contains(names, s.name) }))
}

func (c *catalog) find(server string) (at int, found bool) {
	return slices.BinarySearchFunc(c.shelves, server, func(s *shelf, name string) int { return strings.Compare(s.name, name) })
}

// place returns where the catalog has this very shelf, or -1.
func (c *catalog) place(s *shelf) int {
	if at, found := c.find(s.name); found && c.shelves[at] == s {
		return at
	}
	return -1
}

func (c *catalog) docs() int { return int(c.starts[len(c.shelves)]) }

// span returns the docs of the shelf at a place.
func (c *catalog) span(at int) (start, end int) { return int(c.starts[at]), int(c.starts[at+1]) }

// locate returns a doc's shelf, and its place there.
func (c *catalog) locate(doc int) (*shelf, int) {
	after, _ := slices.BinarySearch(c.starts, uint32(doc+1))
	return c.shelves[after-1], doc - int(c.starts[after-1])
}

func (c *catalog) card(doc int) (*shelf, *card) {
	s, i := c.locate(doc)
	return s, &s.cards[i]
}
