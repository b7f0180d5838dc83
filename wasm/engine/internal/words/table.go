package words

// Hash is a word's 64-bit FNV-1a hash. It stands for the word: among a million
// words, two share one with a chance of 1 in 30 million, and then only ranking suffers.
type Hash uint64

const hashSeed Hash = 14695981039346656037

func (h Hash) with(b byte) Hash { return (h ^ Hash(b)) * 1099511628211 }

// HashOf hashes a word.
func HashOf(word string) Hash {
	hash := hashSeed
	for i := range len(word) {
		hash = hash.with(word[i])
	}
	return hash
}

// Table maps hashes to numbers, several times faster in WebAssembly than a map
// of strings, and with no pointers to collect. The zero value is empty.
type Table struct {
	slots []slot
	count int
}

// slot is free when its value is 0, and otherwise holds one more than the number.
// The hash is in halves, so that a slot has no padding.
type slot struct{ high, low, value uint32 }

// Get returns the number that was put.
func (t *Table) Get(hash Hash) (number uint32, found bool) {
	for at := int(hash>>32 ^ hash); t.count > 0; at++ {
		if s := t.slots[at&(len(t.slots)-1)]; s.value == 0 || s.low == uint32(hash) && s.high == uint32(hash>>32) {
			return s.value - 1, s.value != 0
		}
	}
	return 0, false
}

// Put adds a hash that the table lacks.
func (t *Table) Put(hash Hash, number uint32) {
	if t.count++; 3*t.count > 2*len(t.slots) {
		old := t.slots
		t.slots = make([]slot, max(64, 2*len(old)))
		for _, s := range old {
			if s.value != 0 {
				t.place(s)
			}
		}
	}
	t.place(slot{uint32(hash >> 32), uint32(hash), number + 1})
}

func (t *Table) place(s slot) {
	at := int(s.high ^ s.low)
	for t.slots[at&(len(t.slots)-1)].value != 0 {
		at++
	}
	t.slots[at&(len(t.slots)-1)] = s
}
