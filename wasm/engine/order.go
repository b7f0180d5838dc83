package engine

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine/internal/index"
)

const (
	// serverBonus is the percentage added to the word scores of a server that the query names.
	serverBonus = 20
	// harmPenalty is the percentage taken from a tool that deletes or charges, unless the query asks for that.
	harmPenalty = 3
	// spare is how many more candidates are ranked than are wanted, since the penalty reorders them.
	spare = 5
	// maxNamed bounds the work for a name that very many servers have.
	maxNamed = 256
)

// search is one text on its way to hits.
type search struct {
	*Engine
	text string
	// start and end bound the docs that may be hits.
	start, end int
	limit      int
	explain    bool

	words *lexical
	query *index.Query
	// scores holds every doc's score by words, in index.Units.
	scores []int32
	// servers holds the places of the shelves that the text names.
	servers []int
	// intent is nil without a table, or if it knows none of the words.
	intent *intent
}

// candidate is a doc with a score, which is positive.
type candidate struct{ doc, score int32 }

func (s *search) run(regex bool) (hits []Hit, confident bool, err error) {
	if pattern, slashed := cutSlashes(s.text); regex || slashed {
		hits, err = s.matchRegex(pattern)
		return hits, len(hits) > 0, err
	}
	s.words = s.index()
	pooled, _ := s.words.scores.Get().(*[]int32)
	if pooled == nil {
		pooled = new(make([]int32, s.catalog.docs()))
	}
	defer s.words.scores.Put(pooled)
	s.scores = *pooled
	clear(s.scores)

	s.query = s.words.Parse(s.text, s.isWord)
	s.words.Score(s.query, s.scores)
	s.favourNamedServers()
	ranked, confident := s.rank(s.limit + spare)
	s.demoteHarmful(ranked)
	named := s.named(ranked)
	return s.hits(named, ranked), confident || len(named) > 0, nil
}

// best returns the docs from start to end with the highest positive scores, earlier docs first among equals.
func best(scores []int32, start, end, count int) []candidate {
	top := make([]candidate, 0, count+1)
	scores = scores[:end]
	floor := int32(0)
	for doc := start; doc < len(scores); doc++ {
		if scores[doc] <= floor {
			continue
		}
		at := len(top)
		for top = top[:at+1]; at > 0 && top[at-1].score < scores[doc]; at-- {
			top[at] = top[at-1]
		}
		top[at] = candidate{int32(doc), scores[doc]}
		if len(top) >= count {
			top, floor = top[:count], top[count-1].score
		}
	}
	return top
}

func (s *search) favourNamedServers() {
	servers, words := s.catalog.names().servers, s.query.Words
	for i := range words {
		key := emptyKey
		for j := i; j < min(i+3, len(words)) && !words[j].Value && !words[i].Stop; j++ {
			key = key.with(cmp.Or(words[j].Meant, words[j].Text))
			for _, at := range servers[key] {
				if !slices.Contains(s.servers, at) {
					s.servers = append(s.servers, at)
				}
			}
		}
	}
	for _, at := range s.servers {
		for doc, end := s.catalog.span(at); doc < end && len(s.catalog.shelves) > 1; doc++ {
			s.scores[doc] += s.scores[doc] * serverBonus / 100
		}
	}
}

func (s *search) demoteHarmful(ranked []candidate) {
	harmful := func(c candidate) bool {
		shelf, i := s.catalog.locate(int(c.doc))
		return shelf.risk(i) == catalogs.Destructive || shelf.risk(i) == catalogs.Billing
	}
	if !slices.ContainsFunc(ranked, harmful) || (catalogs.Tool{Name: s.text}).Grave() {
		return
	}
	for i, c := range ranked {
		if harmful(c) {
			ranked[i].score = max(1, c.score-1-int32(int64(c.score)*harmPenalty/100))
		}
	}
	sort.SliceStable(ranked, func(a, b int) bool { return ranked[a].score > ranked[b].score })
}

// named returns the docs that the text names: first exactly, then but for case
// and punctuation, then as an identifier among other words, then as the last
// words of a name. Within each kind they keep the order of the ranking.
func (s *search) named(ranked []candidate) (docs []int) {
	place := func(doc int) int {
		if at := slices.IndexFunc(ranked, func(c candidate) bool { return int(c.doc) == doc }); at >= 0 {
			return at
		}
		return len(ranked)
	}
	add := func(more []int) {
		before := len(docs)
		for _, doc := range more {
			if doc >= s.start && doc < s.end && len(docs) < maxNamed && !slices.Contains(docs, doc) {
				docs = append(docs, doc)
			}
		}
		if added := docs[before:]; len(added) > 1 {
			sort.SliceStable(added, func(a, b int) bool {
				return cmp.Or(place(added[a])-place(added[b]), int(s.scores[added[b]]-s.scores[added[a]])) < 0
			})
		}
	}
	add(s.catalog.spelt(strings.Trim(s.text, "`'\"")))
	if len(s.query.Words) > 0 {
		add(slices.Collect(s.catalog.names().alike(s.text)))
	}
	var mentioned []int
	for piece := range strings.FieldsFuncSeq(strings.TrimPrefix(s.text, "select:"), func(r rune) bool { return r <= ' ' || r == ',' }) {
		if isIdentifier(piece) {
			mentioned = append(mentioned, s.catalog.spelt(strings.Trim(piece, "`'\"().;:?!"))...)
		}
	}
	add(mentioned)
	for _, c := range ranked {
		// "branch rules" does not ask for delete_branch_rules.
		if _, card := s.catalog.card(int(c.doc)); len(s.query.Words) > 1 && endsInWords(card.name, s.text) &&
			(catalogs.Tool{Name: card.name}).Grave() == (catalogs.Tool{Name: s.text}).Grave() {
			add([]int{int(c.doc)})
		}
	}
	return docs
}

// endsInWords is true of canvas_create_edge and canvasCreateEdge for "create edge".
func endsInWords(name, text string) bool {
	const breaks = " _-."
	for text != "" {
		at := strings.LastIndexByte(text, ' ')
		word := text[at+1:]
		start := len(name) - len(word)
		if start < 0 || !strings.EqualFold(name[start:], word) {
			return false
		}
		rest := strings.TrimRight(name[:start], breaks)
		if len(rest) == start && start > 0 && name[start]-'A' >= 26 {
			return false
		}
		name, text = rest, strings.TrimRight(text[:max(at, 0)], " ")
	}
	return true
}

// isIdentifier is true of get_user, getUser and git::log, which nobody writes as prose.
func isIdentifier(piece string) bool {
	for i := 1; i < len(piece)-1; i++ {
		if b := piece[i]; b == '_' || b == '-' || b == ':' || b == '/' || b == '.' || b-'A' < 26 && piece[0]-'a' < 26 {
			return true
		}
	}
	return false
}

// hits puts the named docs before the ranked ones, with scores to match.
func (s *search) hits(named []int, ranked []candidate) []Hit {
	hits := make([]Hit, 0, s.limit)
	named = named[:min(len(named), s.limit)]
	top := int32(0)
	if len(ranked) > 0 {
		top = ranked[0].score
	}
	for i, doc := range named {
		hits = append(hits, s.hit(doc, top+int32(len(named)-i)))
	}
	for _, c := range ranked {
		if len(hits) < s.limit && !slices.Contains(named, int(c.doc)) {
			hits = append(hits, s.hit(int(c.doc), c.score))
		}
	}
	for i := 0; i < len(hits) && s.explain; i++ {
		if i < len(named) {
			hits[i].Matches = []Match{{Kind: "name", Word: hits[i].Tool}}
		}
		hits[i].Matches = slices.Concat(hits[i].Matches, s.wordMatches(hits[i].doc), s.meaningMatches(hits[i].doc))
	}
	return hits
}

func (s *search) wordMatches(doc int) (matches []Match) {
	for _, term := range s.query.Terms {
		match := Match{Kind: string(term.Kind), Word: term.Typed}
		if term.Word != term.Typed {
			match.Term = term.Word
		}
		for _, field := range s.words.Fields(term, doc) {
			match.Fields = append(match.Fields, field.String())
		}
		if match.Fields != nil {
			matches = append(matches, match)
		}
	}
	for _, at := range s.servers {
		if start, end := s.catalog.span(at); doc >= start && doc < end {
			matches = append(matches, Match{Kind: "server", Word: s.catalog.shelves[at].name})
		}
	}
	return matches
}
