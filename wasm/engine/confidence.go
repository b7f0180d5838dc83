package engine

import (
	"cmp"
	"slices"

	"github.com/toolsift/toolsift/wasm/engine/internal/index"
	"github.com/toolsift/toolsift/wasm/engine/internal/vectors"
)

// A low score alone says little: a vague request scores low with the right tool, and a clear one
// scores as much with a wrong one. So the score is held against what the query could have scored.
// These are the weights, in hundredths, of what is added to it.
const (
	// clarityWeight is for the query's cosine with its nearest topic among tools at large.
	clarityWeight = -125
	// onTopicWeight is for that topic's cosine with the best tool.
	onTopicWeight = 30
	// precisionWeight is for how telling the query's words are, the usual word being 1.
	precisionWeight = -65
	// knownWeight is for the share of the query that any tool has words for.
	knownWeight = 30
	// minFit is the least total that fits.
	minFit = -20
)

// minWordFit is the least score by words that fits without a table, in hundredths of a perfect match of the rarest word.
const minWordFit = 50

// fits reports whether the best doc is likely to be what the query asks for.
func (s *search) fits(best candidate) bool {
	if s.hasEveryWord(int(best.doc)) {
		return true
	}
	if s.intent == nil {
		return 100*int64(s.scores[best.doc]) >= minWordFit*int64(s.rarest())
	}
	topic, clarity := s.meaning.table.Topic(s.intent.Probe)
	fit := 100*int64(best.score) +
		clarityWeight*int64(clarity) +
		onTopicWeight*int64(topic.Cosine(s.embedding().Set, int(best.doc))) +
		precisionWeight*int64(s.intent.weight)*vectors.One/vectors.UsualWeight +
		knownWeight*s.knownShare()
	return fit >= minFit*vectors.One
}

func telling(word index.Word) bool { return !word.Stop && !word.Value && !word.Joined }

// hasEveryWord takes corrections, but not a real word for the start of another: play is not playwright.
func (s *search) hasEveryWord(doc int) (has bool) {
	for _, word := range s.query.Words {
		if !telling(word) {
			continue
		}
		has = word.Found && slices.ContainsFunc(s.query.Terms, func(term index.Term) bool {
			return term.Typed == word.Text && (term.Kind == index.Exact || word.Meant != "") && s.words.Fields(term, doc) != nil
		})
		if !has {
			break
		}
	}
	return has
}

// knownShare is in vectors.One. Words count as they do toward a vector's length, by their weight squared.
func (s *search) knownShare() int64 {
	var known, all int64
	for _, word := range s.query.Words {
		if !telling(word) {
			continue
		}
		weight := int64(vectors.UsualWeight)
		if row, ok := s.meaning.table.Row(cmp.Or(word.Meant, word.Text)); ok {
			weight = int64(s.meaning.table.Weight(row))
		}
		if all += weight * weight; word.Found {
			known += weight * weight
		}
	}
	return known * vectors.One / max(all, 1)
}
