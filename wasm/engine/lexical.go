package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolsift/toolsift/wasm/engine/internal/index"
)

// lexical is the word index, with what it was built from.
type lexical struct {
	*index.Index
	catalog  *catalog
	keywords map[string][]string
	reading  atomic.Pointer[reading]
	// scores pools *[]int32, each with an element for every doc.
	scores sync.Pool
}

func (e *Engine) index() *lexical {
	return e.lexical.get(func(previous *lexical) *lexical {
		groups := make([]index.Group, len(e.catalog.shelves))
		text := newReading(e.settings.Keywords)
		for i, s := range e.catalog.shelves {
			groups[i] = index.Group{Previous: previous.place(s, e.settings.Keywords), Docs: len(s.cards)}
			groups[i].Read = func(doc int, add func(index.Field, []uint32)) { text.tool(s, doc, add) }
		}
		var old *index.Index
		if previous != nil {
			old = previous.Index
			if len(groups) == len(previous.catalog.shelves) && !slices.ContainsFunc(groups, func(g index.Group) bool { return g.Previous < 0 }) {
				return previous
			}
		}
		l := &lexical{Index: index.Build(groups, &text.vocabulary, old), catalog: e.catalog, keywords: e.settings.Keywords}
		l.reading.Store(text)
		return l
	})
}

// takeReading hands over what was read for the index, so that it is not read
// again, and is freed afterwards. A second caller gets an empty one.
func (l *lexical) takeReading() *reading {
	if text := l.reading.Swap(nil); text != nil {
		return text
	}
	return newReading(l.keywords)
}

// place returns where the index has a shelf with the same keywords, or -1.
func (l *lexical) place(s *shelf, keywords map[string][]string) int {
	if l == nil {
		return -1
	}
	if !maps.EqualFunc(l.keywords, keywords, slices.Equal) {
		before, after := newKeywordList(l.keywords), newKeywordList(keywords)
		for i := range s.cards {
			if before.of(s, s.cards[i].name) != after.of(s, s.cards[i].name) {
				return -1
			}
		}
	}
	return l.catalog.place(s)
}

// keywordList is the operator's keywords, in a fixed order.
type keywordList []struct{ pattern, words string }

func newKeywordList(keywords map[string][]string) keywordList {
	list := make(keywordList, len(keywords))
	for i, pattern := range slices.Sorted(maps.Keys(keywords)) {
		list[i].pattern, list[i].words = pattern, strings.Join(keywords[pattern], " ")
	}
	return list
}

func (k keywordList) of(s *shelf, tool string) (words string) {
	for _, rule := range k {
		if s.matches(rule.pattern, tool) {
			words += rule.words + " "
		}
	}
	return words
}
