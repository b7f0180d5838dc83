package index

// part is an index whose documents go into a merged one.
type part struct {
	*Index
	// docs gives each document's new number, or -1.
	docs []int32
	// termPlaces and wordPlaces give the new places of terms and words.
	termPlaces, wordPlaces []uint32
}

func newPart(x *Index) *part {
	p := &part{Index: x, docs: make([]int32, x.Docs())}
	for i := range p.docs {
		p.docs[i] = -1
	}
	return p
}

func (x *Index) wordsOf(group int) []uint32 {
	return x.groupWords[x.groupStarts[group]:x.groupStarts[group+1]]
}

// merge joins the unchanged groups of the previous index with those just read.
// No word of a dropped group is left behind, to be offered for a typo.
func merge(groups []Group, previous, read *Index) *Index {
	old, fresh := newPart(previous), newPart(read)
	keptWords, keptTerms := make([]bool, old.words.size()), make([]bool, old.terms.size())
	for _, group := range groups {
		if group.Previous >= 0 {
			for _, word := range old.wordsOf(group.Previous) {
				keptWords[word], keptTerms[old.wordTerms[word]] = true, true
			}
		}
	}
	x := &Index{groupDocs: []uint32{0}, groupStarts: []uint32{0}}
	x.terms, old.termPlaces, fresh.termPlaces = union(&old.terms, keptTerms, &fresh.terms)
	x.words, old.wordPlaces, fresh.wordPlaces = union(&old.words, keptWords, &fresh.words)
	x.wordTerms = make([]uint32, x.words.size())
	x.groupWords = make([]uint32, 0, len(old.groupWords)+len(fresh.groupWords))
	x.lengths = make([]uint32, 0, len(old.lengths)+len(fresh.lengths))

	nextFresh := 0
	for _, group := range groups {
		if group.Previous >= 0 {
			x.takeGroup(old, group.Previous)
		} else {
			x.takeGroup(fresh, nextFresh)
			nextFresh++
		}
	}
	x.takePostings(old, keptTerms, fresh)
	return x
}

func (x *Index) takeGroup(from *part, group int) {
	start, end := from.groupDocs[group], from.groupDocs[group+1]
	for doc := start; doc < end; doc++ {
		from.docs[doc] = int32(x.Docs()) + int32(doc-start)
	}
	x.lengths = append(x.lengths, from.lengths[start*uint32(FieldCount):end*uint32(FieldCount)]...)
	for _, word := range from.wordsOf(group) {
		x.groupWords = append(x.groupWords, from.wordPlaces[word])
		x.wordTerms[from.wordPlaces[word]] = from.termPlaces[from.wordTerms[word]]
	}
	x.groupDocs = append(x.groupDocs, uint32(x.Docs()))
	x.groupStarts = append(x.groupStarts, uint32(len(x.groupWords)))
}

func (x *Index) takePostings(old *part, keptTerms []bool, fresh *part) {
	oldSpans, freshSpans := make([][2]uint32, x.terms.size()), make([][2]uint32, x.terms.size())
	for term, place := range old.termPlaces {
		if keptTerms[term] {
			oldSpans[place] = [2]uint32(old.starts[term:])
		}
	}
	for term, place := range fresh.termPlaces {
		freshSpans[place] = [2]uint32(fresh.starts[term:])
	}
	room := len(old.postings) + len(fresh.postings)
	postings, counts, size := make([]uint32, room), make([]uint32, room), uint32(0)
	x.starts = make([]uint32, x.terms.size()+1)
	for term := range oldSpans {
		i, j := oldSpans[term][0], freshSpans[term][0]
		for oldEnd, freshEnd := oldSpans[term][1], freshSpans[term][1]; i < oldEnd || j < freshEnd; {
			var doc int32
			if j == freshEnd || i < oldEnd && old.docs[old.postings[i]>>impactBits] < fresh.docs[fresh.postings[j]>>impactBits] {
				doc, counts[size] = old.docs[old.postings[i]>>impactBits], old.counts[i]
				i++
			} else {
				doc, counts[size] = fresh.docs[fresh.postings[j]>>impactBits], fresh.counts[j]
				j++
			}
			if doc >= 0 {
				postings[size] = uint32(doc) << impactBits
				size++
			}
		}
		x.starts[term+1] = size
	}
	x.postings, x.counts = postings[:size], counts[:size]
}
