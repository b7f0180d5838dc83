package engine

import "github.com/toolsift/toolsift/wasm/engine/internal/vectors"

// fits reports whether the best doc is likely to be what the query asks for.
func (s *search) fits(best candidate) bool {
	var possible int32
	for _, word := range s.query.Words {
		if !word.Stop && !word.Value && !word.Joined {
			possible += word.IDF
		}
	}
	score := s.scores[best.doc]
	switch {
	case possible > 0 && 2*score >= possible:
		return true
	case s.intent == nil:
		return 3*score >= s.maxIDF()
	}
	return best.score >= vectors.One*40/100
}
