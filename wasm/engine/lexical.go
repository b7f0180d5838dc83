package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine/internal/index"
)

// These bound what one tool can add to the index.
const (
	maxIndexedText  = 8 << 10
	maxIndexedEnums = 64
)

// lexical is the word index, with what it was built from.
type lexical struct {
	*index.Index
	catalog  *catalog
	keywords map[string][]string
	// scores pools *[]int32, each with an element for every doc.
	scores sync.Pool
}

func (e *Engine) index() *lexical {
	return e.lexical.get(func(previous *lexical) *lexical {
		groups := make([]index.Group, len(e.catalog.shelves))
		keywords := newKeywordList(e.settings.Keywords)
		for i, s := range e.catalog.shelves {
			groups[i] = index.Group{Previous: previous.place(s, e.settings.Keywords), Docs: len(s.cards)}
			groups[i].Read = func(doc int, add func(index.Field, string)) {
				readTool(s, &s.tools()[doc], add)
				add(index.Keyword, keywords.of(s.name, s.cards[doc].name))
			}
		}
		var old *index.Index
		if previous != nil {
			old = previous.Index
			if len(groups) == len(previous.catalog.shelves) && !slices.ContainsFunc(groups, func(g index.Group) bool { return g.Previous < 0 }) {
				return previous
			}
		}
		return &lexical{Index: index.Build(groups, old), catalog: e.catalog, keywords: e.settings.Keywords}
	})
}

// place returns where the index has a shelf with the same keywords, or -1.
func (l *lexical) place(s *shelf, keywords map[string][]string) int {
	if l == nil {
		return -1
	}
	if !maps.EqualFunc(l.keywords, keywords, slices.Equal) {
		before, after := newKeywordList(l.keywords), newKeywordList(keywords)
		for _, card := range s.cards {
			if before.of(s.name, card.name) != after.of(s.name, card.name) {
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

func (k keywordList) of(server, tool string) (words string) {
	for _, rule := range k {
		if catalogs.Match(rule.pattern, server, tool) {
			words += rule.words + " "
		}
	}
	return words
}

func readTool(s *shelf, tool *catalogs.Tool, add func(index.Field, string)) {
	add(index.Name, tool.Name)
	add(index.Title, tool.Title)
	add(index.Server, s.name)
	add(index.Description, head(tool.Description, maxIndexedText))
	add(index.ServerText, head(s.description, 200))
	input := tool.Input()
	readParam(&input, index.Parameter, add)
}

// readParam adds the names of p's fields as the given field, and all below them as text.
func readParam(p *catalogs.Param, names index.Field, add func(index.Field, string)) {
	add(index.ParameterText, head(p.Description, maxIndexedText))
	for _, value := range p.Enum[:min(len(p.Enum), maxIndexedEnums)] {
		add(index.Parameter, value)
	}
	for i := range p.Fields {
		add(names, p.Fields[i].Name)
		readParam(&p.Fields[i], index.ParameterText, add)
	}
	if p.Item != nil {
		readParam(p.Item, index.ParameterText, add)
	}
}
