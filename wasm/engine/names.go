package engine

import (
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/wasm/engine/internal/section"
)

// nameTable finds tools by their names, ignoring ASCII case and punctuation,
// so one key serves server__tool, server::tool and "server tool" alike.
type nameTable struct {
	// buckets holds one more than the place of each chain's first link.
	buckets []uint32
	// links has linkSize numbers for each link, and leads only to earlier ones.
	links []uint32
	// servers maps a server's name, less words such as "mcp", to the places of its shelves.
	servers map[nameKey][]int
}

// The parts of a link.
const (
	linkKeyLow = iota
	linkKeyHigh
	linkDoc
	linkNext
	linkSize
)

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
	t := &nameTable{buckets: make([]uint32, 2<<bits.Len(uint(c.docs()))), links: make([]uint32, 0, 5*c.docs()/2*linkSize), servers: brands(c)}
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
	}
	return t
}

func (t *nameTable) encode(w *section.Writer) {
	w.Numbers(t.buckets)
	w.Numbers(t.links)
}

// decodeNameTable returns nil for a table that could lead out of bounds or in circles.
func decodeNameTable(r *section.Reader, c *catalog) *nameTable {
	t := &nameTable{buckets: r.Numbers(), links: r.Numbers(), servers: brands(c)}
	if len(t.buckets) == 0 || int(slices.Max(t.buckets)) > len(t.links)/linkSize {
		return nil
	}
	for at, docs := 0, c.docs(); at < len(t.links)/linkSize; at++ {
		if link := t.links[at*linkSize:]; int(link[linkDoc]) >= docs || int(link[linkNext]) > at {
			return nil
		}
	}
	return t
}

func brands(c *catalog) map[nameKey][]int {
	places := make(map[nameKey][]int, len(c.shelves))
	for at, s := range c.shelves {
		brand := brandKey(s.name)
		places[brand] = append(places[brand], at)
	}
	return places
}

// brandKey is the key of what people call a server: "github" for github-mcp-server.
func brandKey(server string) nameKey {
	key := emptyKey
	for part := range strings.FieldsFuncSeq(strings.ToLower(server), func(r rune) bool { return r == '-' || r == '_' || r == ' ' || r == '.' || r == '/' }) {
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
	t.links = append(t.links, uint32(key), uint32(key>>32), doc, *bucket)
	*bucket = uint32(len(t.links) / linkSize)
}

// alike gives the docs whose name, server and name, or ID is like the text.
func (t *nameTable) alike(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		key := emptyKey.with(text)
		for at := *t.bucket(key); at != 0; {
			link := t.links[(at-1)*linkSize:]
			if link[linkKeyLow] == uint32(key) && link[linkKeyHigh] == uint32(key>>32) && !yield(int(link[linkDoc])) {
				return
			}
			at = link[linkNext]
		}
	}
}
