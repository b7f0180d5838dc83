package index

import (
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolsift/toolsift/wasm/engine/internal/words"
)

const (
	minTypoLength   = 3
	firstTypoLength = 6
	twoTyposLength  = 8
	maxTypoLength   = 24
	minPrefixLength = 3
	minPartLength   = 3
	maxCompletions  = 3
	letterBits      = 26
	// firstUnspaced is where Thai begins.
	firstUnspaced = "\u0e00"
)

// guess finds what was meant by a word that no document has: a slip of the
// fingers, words run together, or the start of a word.
func (x *Index) guess(q *Query, word *Word, genuine bool) {
	take := func(kind Kind, at int, weight int32) {
		idf := x.add(q, int(x.wordTerms[at]), Term{Kind: kind, Typed: word.Text, Word: x.words.at(at), Weight: weight})
		if !word.Found {
			word.Found, word.IDF = true, idf
			if !genuine {
				word.Meant = x.words.at(at)
			}
		}
	}
	for i, at := range x.completions(word.Text, genuine) {
		take(Prefix, at, prefixWeight/int32(i+1))
	}
	if genuine || word.Found && len(word.Text) == minTypoLength {
		return
	}
	nearest, edits := x.nearest(word.Text)
	if edits == 1 {
		take(Typo, nearest, typoWeight)
	} else if parts := x.split(word.Text, 4); parts != nil && !word.Found {
		var meant []string
		for _, at := range parts {
			if meant = append(meant, x.words.at(at)); !words.IsStop(x.words.at(at)) {
				take(Compound, at, compoundWeight)
			}
		}
		word.Meant = strings.Join(meant, " ")
	} else if edits == 2 && !word.Found {
		take(Typo, nearest, typoWeight*typoWeight/100)
	}
}

// completions returns the commonest words that a prefix may be part of, one for each stem.
func (x *Index) completions(prefix string, genuine bool) (best []int) {
	if len(prefix) < minPrefixLength || genuine && len(prefix) == minPrefixLength && prefix[0] < 0x80 || prefix[0] <= '9' {
		return nil
	}
	offer := func(at int) {
		if !slices.ContainsFunc(best, func(other int) bool { return x.wordTerms[other] == x.wordTerms[at] }) {
			place := len(best)
			for place > 0 && x.commoner(at, best[place-1]) {
				place--
			}
			best = slices.Insert(best, place, at)
			best = best[:min(len(best), maxCompletions)]
		}
	}
	for at, end := x.words.span(prefix); at < end; at++ {
		offer(at)
	}
	// A script without spaces is indexed in pairs, and a character alone is as much the second of one.
	if utf8.RuneCountInString(prefix) == 1 {
		for at, _ := x.words.find(firstUnspaced); at < x.words.size(); at++ {
			if strings.HasSuffix(x.words.at(at), prefix) {
				offer(at)
			}
		}
	}
	return best
}

func (x *Index) commoner(a, b int) bool {
	return x.frequency(int(x.wordTerms[a])) > x.frequency(int(x.wordTerms[b]))
}

// split cuts text into at most the given number of the index's words, longest first.
func (x *Index) split(text string, parts int) []int {
	if at, found := x.words.find(text); found {
		return []int{at}
	}
	for cut := len(text) - minPartLength; cut >= minPartLength && parts > 1; cut-- {
		if first, found := x.words.find(text[:cut]); found {
			if rest := x.split(text[cut:], parts-1); rest != nil {
				return append([]int{first}, rest...)
			}
		}
	}
	return nil
}

// nearest returns the commonest of the words fewest edits away, or 0 edits if none is near.
// Only in a longer word may the first letter be wrong: short ones have too many neighbours.
// For the same reason the shortest can only have lost a letter.
func (x *Index) nearest(word string) (best, edits int) {
	letters := []rune(word)
	if len(letters) < minTypoLength || len(letters) > maxTypoLength || strings.ContainsAny(word, "0123456789") {
		return 0, 0
	}
	allowed := 1
	if len(letters) >= twoTyposLength {
		allowed = 2
	}
	shape := shapeOf(word)
	scan := func(start, end int) {
		for at := nextAlike(x.shapes[:end], start, shape, allowed); at < end; at = nextAlike(x.shapes[:end], at+1, shape, allowed) {
			if len(letters) == minTypoLength && x.shapes[at]>>letterBits <= minTypoLength {
				continue
			}
			if d := Distance(letters, x.words.at(at), allowed); d <= allowed && (edits == 0 || d < edits || x.commoner(at, best)) {
				best, edits, allowed = at, d, d
			}
		}
	}
	scan(x.words.span(string(letters[:1])))
	if edits == 0 {
		allowed = 1
		if len(letters) >= firstTypoLength && word[0] <= 'z' {
			last, _ := x.words.find("{")
			scan(0, last)
		} else {
			scan(x.words.span(string([]rune{letters[1], letters[0]})))
		}
	}
	return best, edits
}

// nextAlike finds the next shape that a word could have after so many edits.
func nextAlike(shapes []uint32, at int, shape uint32, edits int) int {
	shortest, span := shape>>letterBits-uint32(edits), uint32(2*edits)
	for ; at < len(shapes); at++ {
		if other := shapes[at]; other>>letterBits-shortest <= span && bits.OnesCount32((other^shape)&(1<<letterBits-1)) <= 2*edits {
			break
		}
	}
	return at
}

func (x *Index) shape() {
	x.shapes = make([]uint32, x.words.size())
	for i := range x.shapes {
		x.shapes[i] = shapeOf(x.words.at(i))
	}
}

// shapeOf is a word's length above the set of its letters.
func shapeOf(word string) (shape uint32) {
	for _, r := range word {
		shape = (shape | 1<<(uint32(r)%letterBits)) + 1<<letterBits
	}
	return shape
}

// Distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b. Past limit it may return any higher number.
func Distance(a []rune, b string, limit int) int {
	var space [3 * (maxTypoLength + 1)]int
	rows, width := space[:], len(a)+1
	if 3*width > len(rows) {
		rows = make([]int, 3*width)
	}
	older, old, row := rows[:width], rows[width:2*width], rows[2*width:3*width]
	for i := range old {
		old[i] = i
	}
	previous := rune(-1)
	for _, r := range b {
		row[0] = old[0] + 1
		least := row[0]
		for i, letter := range a {
			cost := old[i]
			if letter != r {
				cost = min(cost, old[i+1], row[i]) + 1
				if i > 0 && letter == previous && a[i-1] == r {
					cost = min(cost, older[i-1]+1)
				}
			}
			row[i+1], least = cost, min(least, cost)
		}
		if least > limit {
			return least
		}
		older, old, row, previous = old, row, older, r
	}
	return old[len(a)]
}
