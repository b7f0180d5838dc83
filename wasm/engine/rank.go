package engine

import (
	"math/bits"

	"github.com/toolsift/toolsift/wasm/engine/internal/index"
	"github.com/toolsift/toolsift/wasm/engine/internal/vectors"
)

// With a table, a doc scores its cosine with the query plus a share of its score by words.
const (
	// wordShare is the cosine, in hundredths, that a perfect match of the rarest word is worth.
	wordShare = 32
	// minCosine is where likeness ends and chance begins.
	minCosine = vectors.One * 15 / 100
	// shortlistBase and shortlistPerHit set how many docs have their cosine worked out in full.
	shortlistBase   = 68
	shortlistPerHit = 6
)

// rank returns at most count docs from s.start to s.end, best first, and
// whether the best fits the query well.
func (s *search) rank(count int) (ranked []candidate, confident bool) {
	if s.meaning.table != nil {
		s.intent = readIntent(s.meaning.table, s.query.Words)
	}
	if s.intent == nil {
		ranked = best(s.scores, s.start, s.end, count)
	} else {
		ranked = s.fuse(count)
	}
	return ranked, len(ranked) > 0 && s.fits(ranked[0])
}

func (s *search) fuse(count int) []candidate {
	tools := s.embedding()
	bonus := vectors.Bonus{Scores: s.scores, Weight: wordShare * vectors.One << 16 / 100 / int64(s.rarest())}
	docs := s.intent.Shortlist(tools.Set, s.start, s.end, shortlistBase+shortlistPerHit*count, bonus)
	scores := make([]int32, len(docs))
	for i, doc := range docs {
		if cosine := s.intent.Cosine(tools.Set, int(doc)); cosine >= minCosine || s.scores[doc] > 0 {
			scores[i] = max(cosine, 1) + bonus.At(int(doc))
		}
	}
	ranked := best(scores, 0, len(docs), count)
	for i := range ranked {
		ranked[i].doc = int32(docs[ranked[i].doc])
	}
	return ranked
}

// rarest is about the IDF of a word that one doc has, ln((2N+2)/3). As the measure
// of scores by words, it lets the same weights serve for one tool and for thousands.
func (s *search) rarest() int32 {
	const ln2, ln3 = 710, 1125 // in index.Units
	n := uint64(2*max(s.catalog.docs(), 1) + 2)
	whole := bits.Len64(n) - 1
	return int32((uint64(whole-1)*index.Unit+n*index.Unit>>whole)*ln2/index.Unit - ln3)
}

// isWord reports whether a word is known to be spelt right.
func (s *search) isWord(word string) (known bool) {
	if s.meaning.table != nil {
		_, known = s.meaning.table.Row(word)
	}
	return known
}

// meaningMatches names the query's word that is nearest to a doc in meaning, if the doc is near at all.
func (s *search) meaningMatches(doc int) []Match {
	if s.intent == nil || s.intent.Cosine(s.embedding().Set, doc) < minCosine {
		return nil
	}
	match, best := Match{Kind: "meaning"}, 0
	for i, word := range s.query.Words {
		if alone := readIntent(s.meaning.table, s.query.Words[i:i+1]); alone != nil {
			if pull := alone.weight * int(alone.Cosine(s.embedding().Set, doc)); pull > best {
				match.Word, best = word.Text, pull
			}
		}
	}
	return []Match{match}
}
