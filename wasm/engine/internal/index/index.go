// Package index ranks documents by their words: BM25F in integers, over flat
// postings whose scores are worked out in advance.
package index

import (
	"math/bits"
	"slices"
)

// Field is a part of a document.
type Field int

// The fields. A posting counts each in four bits, so there is room for no more.
const (
	Name Field = iota
	Title
	Server
	Description
	Parameter
	ParameterText
	Keyword
	ServerText
	FieldCount
)

func (f Field) String() string {
	return [...]string{"name", "title", "server", "description", "parameter", "parameter text", "keyword", "server text"}[f]
}

// weight is a field's worth, and b how much its length counts against it, both in hundredths.
func (f Field) tuning() (weight, b int64) {
	return [...]int64{200, 100, 100, 100, 50, 25, 250, 25}[f], [...]int64{50, 50, 0, 50, 60, 60, 0, 60}[f]
}

const (
	// k1 is BM25's saturation, in hundredths.
	k1 = 150
	// A posting is a document's number above impactBits of saturated term frequency.
	impactBits = 10
	impactMask = 1<<impactBits - 1
	// Unit is the score, weight or IDF that stands for 1.
	Unit = 1 << 10
)

// Index is immutable. Its documents come in groups, the unit of replacement,
// and are numbered from 0 in the order of their groups.
type Index struct {
	// terms are the stems, sorted. Term t has postings[starts[t]:starts[t+1]], by rising document.
	terms    table
	starts   []uint32
	postings []uint32
	// counts gives each posting's occurrences by field.
	counts []uint32
	// lengths has FieldCount numbers for each document.
	lengths []uint32

	// words are the words as written, sorted; wordTerms gives each one's term.
	words     table
	wordTerms []uint32
	// shapes gives each word's set of letters and length, to rule out most as typos at a glance.
	shapes []uint32

	// Group g has the documents from groupDocs[g] and the words groupWords[groupStarts[g]:groupStarts[g+1]].
	groupDocs   []uint32
	groupStarts []uint32
	groupWords  []uint32
}

// Docs returns the number of documents.
func (x *Index) Docs() int { return len(x.lengths) / int(FieldCount) }

// Score adds each document's score for a query to scores, which has Docs elements.
func (x *Index) Score(q *Query, scores []int32) {
	for _, term := range q.Terms {
		weight := term.Weight * term.IDF / Unit
		for _, posting := range x.postings[x.starts[term.id]:x.starts[term.id+1]] {
			scores[posting>>impactBits] += int32(posting&impactMask) * weight >> impactBits
		}
	}
}

// Fields returns the fields in which a document has a term.
func (x *Index) Fields(term Term, doc int) (fields []Field) {
	start, end := x.starts[term.id], x.starts[term.id+1]
	at, _ := slices.BinarySearch(x.postings[start:end], uint32(doc)<<impactBits)
	if at += int(start); at == int(end) || int(x.postings[at]>>impactBits) != doc {
		return nil
	}
	for field := range FieldCount {
		if x.counts[at]>>(4*field)&15 != 0 {
			fields = append(fields, field)
		}
	}
	return fields
}

func (x *Index) frequency(term int) int { return int(x.starts[term+1] - x.starts[term]) }

// idf is ln(1 + (N - n + ½) / (n + ½)) for a term in n of N documents.
func (x *Index) idf(n int) int32 {
	const ln2 = 710 // in Units
	return max(1, (log2(uint64(2*x.Docs()+2))-log2(uint64(2*n+1)))*ln2/Unit)
}

// log2 is in Units. Floating point would not give the same bits on every CPU.
func log2(n uint64) int32 {
	whole := bits.Len64(n) - 1
	result, mantissa := int32(whole), n<<30>>whole
	for range bits.Len(Unit - 1) {
		result, mantissa = result<<1, mantissa*mantissa>>30
		if mantissa >= 2<<30 {
			result, mantissa = result|1, mantissa>>1
		}
	}
	return result
}

// weigh fills in the impacts, which depend on the average lengths and so on every document.
func (x *Index) weigh() {
	factors := make([]uint32, len(x.lengths))
	for field := range FieldCount {
		var total, filled int64
		for i := int(field); i < len(x.lengths); i += int(FieldCount) {
			total += int64(x.lengths[i])
			filled += int64(min(x.lengths[i], 1))
		}
		weight, b := field.tuning()
		for i := int(field); i < len(x.lengths) && total > 0; i += int(FieldCount) {
			factors[i] = uint32(weight * Unit * total / ((100-b)*total + b*int64(x.lengths[i])*filled))
		}
	}
	for i, counts := range x.counts {
		doc := x.postings[i] >> impactBits
		frequency := uint32(0)
		for at := doc * uint32(FieldCount); counts != 0; at, counts = at+1, counts>>4 {
			frequency += counts & 15 * factors[at]
		}
		x.postings[i] = doc<<impactBits | max(1, impactMask*frequency/(frequency+k1*Unit/100))
	}
}
