package index

import (
	"slices"

	"github.com/toolsift/toolsift/wasm/engine/internal/section"
)

func (x *Index) arrays() []*[]uint32 {
	return []*[]uint32{
		&x.terms.starts, &x.starts, &x.postings, &x.counts, &x.lengths,
		&x.words.starts, &x.wordTerms, &x.shapes, &x.groupDocs, &x.groupStarts, &x.groupWords,
	}
}

// Encode writes the index.
func (x *Index) Encode(w *section.Writer) {
	w.Text(x.terms.text)
	w.Text(x.words.text)
	for _, array := range x.arrays() {
		w.Numbers(*array)
	}
}

// Decode reads an index whose groups begin at the given documents, with the
// total last. It returns nil for one that could lead out of bounds.
func Decode(r *section.Reader, groupDocs []uint32) *Index {
	x := new(Index)
	x.terms.text = r.Text()
	x.words.text = r.Text()
	for _, array := range x.arrays() {
		*array = r.Numbers()
	}
	sound := !r.Short && slices.Equal(x.groupDocs, groupDocs) &&
		len(x.lengths) == int(groupDocs[len(groupDocs)-1])*int(FieldCount) && below(x.lengths, 1<<28) &&
		divides(x.terms.starts, len(x.terms.text)) && divides(x.words.starts, len(x.words.text)) &&
		divides(x.starts, len(x.postings)) && len(x.starts) == len(x.terms.starts) &&
		len(x.counts) == len(x.postings) && below(x.postings, x.Docs()<<impactBits) &&
		len(x.wordTerms) == x.words.size() && len(x.shapes) == x.words.size() && below(x.wordTerms, x.terms.size()) &&
		divides(x.groupStarts, len(x.groupWords)) && len(x.groupStarts) == len(groupDocs) && below(x.groupWords, x.words.size())
	if !sound {
		return nil
	}
	return x
}

// divides reports whether starts cuts size elements into spans.
func divides(starts []uint32, size int) bool {
	return len(starts) > 0 && slices.IsSorted(starts) && int(starts[len(starts)-1]) == size
}

func below(numbers []uint32, limit int) bool {
	return len(numbers) == 0 || int(slices.Max(numbers)) < limit
}
