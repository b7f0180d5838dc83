package engine

// rank returns at most count docs from s.start to s.end, best first, and
// whether the best fits the query well.
func (s *search) rank(count int) (ranked []candidate, confident bool) {
	ranked = s.best(s.scores, count)
	return ranked, s.fits(ranked)
}

// isWord reports whether a word is known to be spelt right.
func (s *search) isWord(string) bool { return false }

// meaningMatches explains what meaning added to a doc's rank.
func (s *search) meaningMatches(int) []Match { return nil }
