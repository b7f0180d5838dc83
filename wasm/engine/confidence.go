package engine

// fits reports whether the best doc accounts for a fair share of the query's words.
func (s *search) fits(ranked []candidate) bool {
	var possible int32
	for _, word := range s.query.Words {
		if !word.Stop && !word.Value && !word.Joined {
			possible += word.IDF
		}
	}
	return len(ranked) > 0 && 5*s.scores[ranked[0].doc] >= possible
}
