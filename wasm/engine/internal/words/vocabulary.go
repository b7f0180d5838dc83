package words

// Vocabulary numbers the words of many texts. It analyses each distinct run of
// letters once, which is what makes a large catalog quick to index.
// The zero value is ready to use.
type Vocabulary struct {
	// Words holds each word at its number.
	Words []Word

	numbers map[Word]uint32
	// runs is an open-addressed table, since hashing is nearly free while a run
	// is being scanned, and a map would hash it again.
	runs    []run
	count   int
	lists   []uint32
	scratch []Word
}

// run maps its text to lists[start:end].
type run struct {
	text       string
	start, end uint32
	hash       uint32
}

// Append appends the numbers of a text's words.
func (v *Vocabulary) Append(numbers []uint32, text string) []uint32 {
	for at := 0; at < len(text); {
		start, end, hash := nextRun(text, at)
		if at = end; start == end {
			break
		}
		if 2*v.count >= len(v.runs) {
			v.grow()
		}
		found := v.slot(text[start:end], hash)
		if found.text == "" {
			v.learn(found, text[start:end], hash)
		}
		if found.end == found.start+1 {
			numbers = append(numbers, v.lists[found.start])
		} else {
			numbers = append(numbers, v.lists[found.start:found.end]...)
		}
	}
	return numbers
}

func (v *Vocabulary) slot(text string, hash uint32) *run {
	for i := hash ^ hash>>15; ; i++ {
		if r := &v.runs[i&uint32(len(v.runs)-1)]; r.text == "" || r.hash == hash && r.text == text {
			return r
		}
	}
}

func (v *Vocabulary) grow() {
	old := v.runs
	v.runs = make([]run, max(256, 2*len(old)))
	for _, r := range old {
		if r.text != "" {
			*v.slot(r.text, r.hash) = r
		}
	}
}

func (v *Vocabulary) learn(r *run, text string, hash uint32) {
	if v.numbers == nil {
		v.numbers = map[Word]uint32{}
	}
	start := len(v.lists)
	v.scratch = appendRun(v.scratch[:0], text)
	for _, word := range v.scratch {
		number, known := v.numbers[word]
		if !known {
			number = uint32(len(v.Words))
			v.numbers[word] = number
			v.Words = append(v.Words, word)
		}
		v.lists = append(v.lists, number)
	}
	*r = run{text: text, start: uint32(start), end: uint32(len(v.lists)), hash: hash}
	v.count++
}
