package index

import (
	"slices"
	"strings"
)

// table is a sorted list of strings in one block, which loads from a pack
// without a pointer or an allocation for each.
type table struct {
	text string
	// starts has one more element than the table has strings.
	starts []uint32
}

func newTable(sorted []string) table {
	starts := make([]uint32, len(sorted)+1)
	for i, s := range sorted {
		starts[i+1] = starts[i] + uint32(len(s))
	}
	return table{strings.Join(sorted, ""), starts}
}

func (t *table) size() int { return len(t.starts) - 1 }

func (t *table) at(i int) string { return t.text[t.starts[i]:t.starts[i+1]] }

// find returns the place of s, or of the first string after it.
func (t *table) find(s string) (at int, found bool) {
	low, high := 0, t.size()
	for low < high {
		if middle := (low + high) / 2; less(t.at(middle), s) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < t.size() && t.at(low) == s
}

// less is a < b without a call, which would cost more than the byte or two that usually decide it.
func less(a, b string) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return a[i] < b[i]
		}
	}
	return len(a) < len(b)
}

// span returns the places of the strings that begin with prefix.
func (t *table) span(prefix string) (start, end int) {
	start, _ = t.find(prefix)
	end, _ = t.find(prefix + "\xff")
	return start, end
}

// union merges b with the strings of a that are kept, and returns the new place of each.
func union(a *table, kept []bool, b *table) (merged table, fromA, fromB []uint32) {
	fromA, fromB = make([]uint32, a.size()), make([]uint32, b.size())
	all := make([]string, 0, a.size()+b.size())
	j := 0
	for i := range fromA {
		if !kept[i] {
			continue
		}
		s := a.at(i)
		for ; j < len(fromB) && b.at(j) <= s; j++ {
			fromB[j] = uint32(len(all))
			if b.at(j) != s {
				all = append(all, b.at(j))
			}
		}
		fromA[i] = uint32(len(all))
		all = append(all, s)
	}
	for ; j < len(fromB); j++ {
		fromB[j] = uint32(len(all))
		all = append(all, b.at(j))
	}
	return newTable(all), fromA, fromB
}

// sortedTable returns the distinct strings that are not empty, and the place of each.
func sortedTable(all []string) (table, []uint32) {
	// Most pairs differ in their first five bytes, so those are sorted as numbers.
	const numberBits = 24
	keys := make([]uint64, 0, len(all))
	for i, s := range all {
		var key uint64
		for j := range min(len(s), 5) {
			key |= uint64(s[j]) << (56 - 8*j)
		}
		if s != "" {
			keys = append(keys, key|uint64(i))
		}
	}
	slices.Sort(keys)
	text := func(key uint64) string { return all[key&(1<<numberBits-1)] }
	for start, end := 0, 0; start < len(keys); start = end {
		for end < len(keys) && keys[end]>>numberBits == keys[start]>>numberBits {
			end++
		}
		if alike := keys[start:end]; len(alike) > 1 {
			slices.SortFunc(alike, func(a, b uint64) int { return strings.Compare(text(a), text(b)) })
		}
	}
	sorted, places := make([]string, 0, len(keys)), make([]uint32, len(all))
	for _, key := range keys {
		if len(sorted) == 0 || sorted[len(sorted)-1] != text(key) {
			sorted = append(sorted, text(key))
		}
		places[key&(1<<numberBits-1)] = uint32(len(sorted) - 1)
	}
	return newTable(sorted), places
}
