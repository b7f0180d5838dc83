package lint

import (
	"slices"
	"strings"

	"github.com/toolsift/toolsift/wasm/engine"
)

// ownHits searches for a tool by its own first sentence. It uses the engine
// without word vectors or keywords, so that a grade rests on the definitions alone.
func (s *subject) ownHits(server string) []engine.Hit {
	// As plain words, the sentence cannot be taken for a regex or a path.
	query := strings.TrimSpace(string(s.summary))
	if query == "" {
		return nil
	}
	// The query is short and the server exists, so there is no error.
	result, _ := s.family.search.Search(engine.Query{Text: query, Server: server})
	return result.Hits
}

func notFound(s *subject) *fault {
	hits := s.ownHits("")
	// Another server's copy of a tool is no fault of its description.
	if len(s.about.list()) == 0 || slices.ContainsFunc(hits, func(hit engine.Hit) bool { return nameWords(hit.Tool) == s.name }) {
		return nil
	}
	// Nor is another server's tool for the same task, as long as it leads its own server.
	if own := s.ownHits(s.family.server); len(own) > 0 && own[0].ID == s.id {
		return nil
	}
	const fix = "Open with what is special to this tool, in the words of its name and those that a user would type."
	if len(hits) == 0 {
		return faultf(fix, "A search for its own first sentence finds nothing.")
	}
	return faultf(fix, "A search for its own first sentence does not find it in %d hits; %s is first.", len(hits), hits[0].ID)
}

// rivals returns the siblings that the tool's own first sentence finds nearly as well as it, or better.
func (s *subject) rivals() []string {
	ids, known := s.family.rivals[s.id]
	if known {
		return ids
	}
	hits := s.ownHits(s.family.server)
	own := slices.IndexFunc(hits, func(hit engine.Hit) bool { return hit.ID == s.id })
	for i, hit := range hits {
		if i != own && (own < 0 || hit.Score*100 >= hits[own].Score*97) {
			ids = append(ids, hit.ID)
		}
	}
	s.family.rivals[s.id] = ids
	return ids
}

// twins needs the confusion to run both ways: a general tool is always near its special cases.
func twins(s *subject) *fault {
	var names []string
	for _, id := range s.rivals() {
		if sibling := s.family.byID[id]; sibling.summary == s.summary || slices.Contains(sibling.rivals(), s.id) {
			names = append(names, sibling.Name)
		}
	}
	if names == nil {
		return nil
	}
	return faultf("Say in the first sentence how it differs, or merge the tools.", "Search cannot tell its first sentence from that of %s.", quoted(names))
}
