package index

import (
	"strings"

	"github.com/toolsift/toolsift/wasm/engine/internal/words"
)

// Kind says how a word of the query led to a term.
type Kind string

// The kinds.
const (
	Exact    Kind = "word"
	Typo     Kind = "typo"
	Prefix   Kind = "prefix"
	Compound Kind = "compound"
)

// The weights of a query's words and of guesses at them, in hundredths.
const (
	stopWeight     = 10
	valueWeight    = 30
	hintWeight     = 40
	typoWeight     = 85
	prefixWeight   = 60
	compoundWeight = 90
)

const (
	// maxWords keeps scores within 32 bits.
	maxWords = 512
	// maxGuesses bounds the time spent on words that the index lacks.
	maxGuesses = 8
)

// Query is a text as the index understands it.
type Query struct {
	Words []Word
	Terms []Term
}

// Word is a word of the query, in the order typed.
type Word struct {
	words.Word
	Stop bool
	// Value marks a part of a path, address or identifier, which says little of the intent.
	Value bool
	// Found says that some document has the word, or what it was taken for.
	Found bool
	// Meant is what a word that the index lacks was taken for: one word, or two with a space.
	Meant string
	// IDF is in Units. A word that was not found has the highest.
	IDF int32
}

// Term is a stem that counts toward the score. A query has each at most once.
type Term struct {
	Kind Kind
	// Typed is the query's word, and Word the one that it was taken for.
	Typed, Word string
	// Weight and IDF are in Units. No document scores more than their product.
	Weight, IDF int32
	id          int
}

// Parse reads a query. isWord tells real words, which are not taken for typos
// or cut in two just because no document has them.
func (x *Index) Parse(text string, isWord func(string) bool) *Query {
	q := &Query{Words: make([]Word, 0, min(len(text)/4+1, maxWords)), Terms: make([]Term, 0, 16)}
	var buffer [16]words.Word
	for piece := range strings.FieldsSeq(text) {
		value, hint := classify(piece)
		for _, word := range words.Append(buffer[:0], piece) {
			if len(q.Words) < maxWords {
				q.Words = append(q.Words, Word{Word: word, Stop: words.IsStop(word.Text), Value: value})
			}
		}
		for _, word := range words.Append(buffer[:0], hint) {
			if term, found := x.term(word.Text); found && len(q.Words) < maxWords {
				x.add(q, term, Term{Kind: Exact, Typed: piece, Word: word.Text, Weight: hintWeight})
			}
		}
	}
	guesses := 0
	for i := range q.Words {
		word := &q.Words[i]
		word.IDF = x.idf(0)
		if term, found := x.term(word.Text); found {
			word.Found = true
			word.IDF = x.add(q, term, Term{Kind: Exact, Typed: word.Text, Word: word.Text, Weight: word.weight()})
		} else if word.plain() && !word.Joined && guesses < maxGuesses {
			guesses++
			x.guess(q, word, isWord(word.Text))
		}
		if i > 0 {
			x.join(q, &q.Words[i-1], word)
		}
	}
	return q
}

func (w *Word) plain() bool { return !w.Stop && !w.Value }

func (w *Word) weight() int32 {
	switch {
	case w.Stop:
		return stopWeight
	case w.Value:
		return valueWeight
	}
	return 100
}

// term finds a word's stem. Most words are in the table, and need no stemming.
func (x *Index) term(word string) (term int, found bool) {
	if at, found := x.words.find(word); found {
		return int(x.wordTerms[at]), true
	}
	if words.IsStop(word) {
		return 0, false
	}
	return x.terms.find(words.Stem(word))
}

// add takes a weight in hundredths, and returns the term's IDF.
func (x *Index) add(q *Query, id int, term Term) int32 {
	term.id, term.IDF, term.Weight = id, x.idf(x.frequency(id)), term.Weight*Unit/100
	for i := range q.Terms {
		if old := &q.Terms[i]; old.id == id {
			if term.Weight > old.Weight {
				*old = term
			}
			return term.IDF
		}
	}
	q.Terms = append(q.Terms, term)
	return term.IDF
}

// join finds "screenshot" for "screen shot", and "airqualityforecast" for "air quality".
func (x *Index) join(q *Query, first, second *Word) {
	if first.Stop || first.Value || second.Value || first.Joined || second.Joined || len(first.Text)+len(second.Text) < 5 {
		return
	}
	joined := first.Text + second.Text
	at, found := x.words.find(joined)
	weight := int32(compoundWeight)
	if !found && at < x.words.size() && min(len(first.Text), len(second.Text)) >= minPartLength && !second.Stop && strings.HasPrefix(x.words.at(at), joined) {
		found, weight = true, prefixWeight
	}
	if !found && strings.HasSuffix(joined, "s") {
		at, found = x.words.find(joined[:len(joined)-1])
	}
	if found {
		first.Found, second.Found = true, true
		x.add(q, int(x.wordTerms[at]), Term{Kind: Compound, Typed: first.Text + " " + second.Text, Word: x.words.at(at), Weight: weight})
	}
}

// classify tells a concrete value from words, and names what kind it is.
func classify(piece string) (value bool, hint string) {
	var digits, letters, slashes, dots, ats int
	piece = strings.Trim(piece, `"'()[]<>,;:.?!`+"`")
	for i := range len(piece) {
		switch b := piece[i]; {
		case b >= '0' && b <= '9':
			digits++
		case b == '/' || b == '\\':
			slashes++
		case b == '.':
			dots++
		case b == '@' && i > 0:
			ats++
		case b >= 0x80:
			// Text without spaces holds the intent and the value in one piece.
			return false, ""
		default:
			letters++
		}
	}
	extension := ""
	if at := strings.LastIndexByte(piece, '.'); at >= 0 && len(piece)-at <= 5 && !strings.ContainsAny(piece[at:], `/\`) {
		extension = piece[at+1:]
	}
	switch {
	case slashes+dots+digits == 0:
		return false, ""
	case strings.Contains(piece, "://") || strings.HasPrefix(piece, "www."):
		return true, "url"
	case ats == 1 && dots > 0:
		return true, "email"
	case letters == 0 || digits >= 4:
		return true, ""
	case slashes > 0 && extension != "":
		return true, "file " + extension
	case slashes > 0 && strings.ContainsAny(piece[:1], `/\~`), slashes > 0 && strings.Contains(piece, `:\`):
		return true, "path"
	}
	return false, ""
}
