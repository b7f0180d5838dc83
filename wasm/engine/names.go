package engine

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// nameTable finds tools by their names, ignoring ASCII case and punctuation,
// so one key serves server__tool, server::tool and "server tool" alike.
type nameTable struct {
	// buckets holds one more than the place of each chain's first link.
	buckets []uint32
	links   []link
	// servers maps a server's name, less words such as "mcp", to the places of its shelves.
	servers map[nameKey][]int
}

type link struct {
	key       nameKey
	doc, next uint32
}

// nameKey is a polynomial hash, so a server's and a tool's can be joined without reading either again.
type nameKey uint64

const emptyKey nameKey = 0

func (k nameKey) with(text string) nameKey {
	key, shift := keyOf(text)
	return k*shift + key
}

// keyOf also returns the factor for a key that goes before this one.
func keyOf(text string) (key, shift nameKey) {
	const factor = 0x9e3779b97f4a7c15
	shift = 1
	for i := range len(text) {
		b := text[i]
		if b|32-'a' < 26 {
			b |= 32
		} else if b-'0' >= 10 && b < 0x80 {
			continue
		}
		key, shift = (key+nameKey(b))*factor, shift*factor
	}
	return key, shift
}

func newNameTable(c *catalog) *nameTable {
	t := &nameTable{buckets: make([]uint32, 2<<bits.Len(uint(c.docs()))), links: make([]link, 0, 5*c.docs()/2), servers: map[nameKey][]int{}}
	// Going backwards leaves each chain in the order of the docs.
	for at, s := range slices.Backward(c.shelves) {
		server := emptyKey.with(s.name)
		for i := len(s.cards) - 1; i >= 0; i-- {
			card, doc := &s.cards[i], c.starts[at]+uint32(i)
			bare, shift := keyOf(card.name)
			t.add(bare, doc)
			if server != emptyKey {
				t.add(server*shift+bare, doc)
			}
			if !strings.HasSuffix(card.id, card.name) || len(card.id) != len(s.name)+len("__")+len(card.name) {
				t.add(emptyKey.with(card.id), doc)
			}
		}
		brand := brandKey(s.name)
		t.servers[brand] = append(t.servers[brand], at)
	}
	return t
}

// brandKey is the key of what people call a server: "github" for github-mcp-server.
func brandKey(server string) nameKey {
	key := emptyKey
	for part := range strings.FieldsFuncSeq(strings.ToLower(server), func(r rune) bool { return strings.ContainsRune("-_ ./", r) }) {
		if part != "mcp" && part != "server" {
			key = key.with(part)
		}
	}
	return key
}

func (t *nameTable) bucket(key nameKey) *uint32 {
	return &t.buckets[int(key>>32)&(len(t.buckets)-1)]
}

func (t *nameTable) add(key nameKey, doc uint32) {
	bucket := t.bucket(key)
	t.links = append(t.links, link{key: key, doc: doc, next: *bucket})
	*bucket = uint32(len(t.links))
}

// alike gives the docs whose name, server and name, or ID is like the text.
func (t *nameTable) alike(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		key := emptyKey.with(text)
		for at := *t.bucket(key); at != 0; at = t.links[at-1].next {
			if l := &t.links[at-1]; l.key == key && !yield(int(l.doc)) {
				return
			}
		}
	}
}

// spelling ranks the ways in which a text can name a tool, best last.
type spelling int

const (
	loosely spelling = iota
	byBareName
	byBothNames
	byID
)

func spellingOf(text string, s *shelf, card *card) spelling {
	if text == card.id {
		return byID
	}
	if rest, ok := strings.CutPrefix(text, s.name); ok {
		if between, ok := strings.CutSuffix(rest, card.name); ok && (between == "__" || between == "::" || between == "/") {
			return byBothNames
		}
	}
	if text == card.name {
		return byBareName
	}
	return loosely
}

// spelt returns the docs that a text names exactly, in the best way that any is named.
func (c *catalog) spelt(text string) (docs []int) {
	best := byBareName
	for doc := range c.names().alike(text) {
		s, card := c.card(doc)
		if how := spellingOf(text, s, card); how > best {
			best, docs = how, append(docs[:0], doc)
		} else if how == best {
			docs = append(docs, doc)
		}
	}
	if shorter := withoutHostPrefix(text); docs == nil && shorter != text {
		return c.spelt(shorter)
	}
	return docs
}

// withoutHostPrefix drops what hosts put before a tool's name.
func withoutHostPrefix(name string) string {
	for _, prefix := range []string{"mcp__toolsift__", "mcp__", "@"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && !strings.HasPrefix(rest, prefix) {
			return rest
		}
	}
	return name
}

// listedName is a tool's ID, or its own name if its server is unprefixed and
// that name would mean nothing else.
func (c *catalog) listedName(s *shelf, own *card) string {
	if !s.unprefixed || isBridgeName(own.name) {
		return own.id
	}
	for doc := range c.names().alike(own.name) {
		if other, card := c.card(doc); card != own {
			if how := spellingOf(own.name, other, card); how > byBareName || how == byBareName && other.unprefixed {
				return own.id
			}
		}
	}
	return own.name
}
