package engine

import "strings"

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

// spelt returns the docs that a text names exactly. What looks like a host's
// prefix may be part of a true name, so it is dropped only if nothing is found.
func (c *catalog) spelt(text string) []int {
	docs := c.speltAs(text)
	if shorter := withoutHostPrefix(text); docs == nil && shorter != text {
		return c.speltAs(shorter)
	}
	return docs
}

// speltAs returns the docs that a text names in the best way that any is named.
func (c *catalog) speltAs(text string) (docs []int) {
	best := byBareName
	for doc := range c.names().alike(text) {
		s, card := c.card(doc)
		if how := spellingOf(text, s, card); how > best {
			best, docs = how, append(docs[:0], doc)
		} else if how == best {
			docs = append(docs, doc)
		}
	}
	return docs
}

// withoutHostPrefix drops what hosts put before a tool's name.
func withoutHostPrefix(name string) string {
	for _, prefix := range []string{"mcp__toolsift__", "mcp__", "@"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return rest
		}
	}
	return name
}

// listedName is a tool's ID, or its own name if its server is unprefixed and
// that name would mean nothing else.
func (c *catalog) listedName(s *shelf, own *card) string {
	if !s.unprefixed || isBridgeName(withoutHostPrefix(own.name)) {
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
