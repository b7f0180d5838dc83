package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/wasm/engine/internal/index"
	"github.com/toolsift/toolsift/wasm/engine/internal/vectors"
	"github.com/toolsift/toolsift/wasm/engine/internal/words"
)

// The parts of a tool are pooled apart, so that a long one cannot drown a short one.
const (
	namePart = iota
	serverPart
	descriptionPart
	parameterPart
	keywordPart
	partCount
)

func partShares() [partCount]int {
	return [...]int{namePart: 100, serverPart: 35, descriptionPart: 120, parameterPart: 55, keywordPart: 70}
}

const (
	// partWords is how many of a part's words are read. What a tool is for is said early.
	partWords = 128
	// valueWeight is that of a word in a path, address or identifier.
	valueWeight = vectors.Once / 4
)

// embedder makes tools' vectors. It looks up each distinct word once.
type embedder struct {
	table *vectors.Table
	text  *reading
	// Word w of the vocabulary has rows[starts[w]:starts[w+1]], and counts[w] is zero between uses.
	rows   []vectors.Row
	starts []int32
	counts []int32
	// parts holds the words of the tool being read.
	parts     [partCount][]uint32
	part, sum vectors.Sum
	// server holds the server part of the last tool's shelf.
	server vectors.Sum
	shelf  *shelf
}

func newEmbedder(table *vectors.Table, text *reading) *embedder {
	return &embedder{table: table, text: text, starts: []int32{0}}
}

func (b *embedder) tool(s *shelf, i int) vectors.Vector {
	b.text.tool(s, i, b.read)
	fresh := b.text.vocabulary.Words[len(b.counts):]
	b.starts, b.counts = slices.Grow(b.starts, len(fresh)), slices.Grow(b.counts, len(fresh))
	for _, word := range fresh {
		b.rows = appendRows(b.rows, b.table, word)
		b.starts, b.counts = append(b.starts, int32(len(b.rows))), append(b.counts, 0)
	}
	if s != b.shelf {
		b.shelf, b.server = s, vectors.Sum{}
		b.mix(&b.server, serverPart)
	}
	b.sum, b.parts[serverPart] = b.server, b.parts[serverPart][:0]
	for part := range partCount {
		b.mix(&b.sum, part)
	}
	return b.sum.Take()
}

// mix empties a part into a sum.
func (b *embedder) mix(sum *vectors.Sum, part int) {
	if numbers := b.parts[part]; len(numbers) > 0 {
		b.pool(numbers[:min(len(numbers), partWords)])
		sum.Mix(&b.part, partShares()[part])
		b.parts[part] = numbers[:0]
	}
}

func (b *embedder) read(field index.Field, numbers []uint32) {
	var part int
	switch field {
	case index.Name, index.Title:
		part = namePart
	case index.Server:
		part = serverPart
	case index.Description:
		part = descriptionPart
	case index.Parameter, index.ParameterText:
		part = parameterPart
	case index.Keyword:
		part = keywordPart
	default:
		return
	}
	if len(b.parts[part]) < partWords {
		b.parts[part] = append(b.parts[part], numbers...)
	}
}

// pool weighs each word by the square root of its count.
func (b *embedder) pool(numbers []uint32) {
	for _, word := range numbers {
		b.counts[word]++
	}
	for _, word := range numbers {
		weight := vectors.Once
		if count := b.counts[word]; count == 0 {
			continue
		} else if count > 1 {
			weight = int(vectors.Sqrt(uint64(count) * vectors.Once * vectors.Once))
		}
		b.counts[word] = 0
		for _, row := range b.rows[b.starts[word]:b.starts[word+1]] {
			b.part.Add(b.table, row, weight)
		}
	}
}

// appendRows takes a camelCase word whole only if the table has it, since its parts are given too.
func appendRows(rows []vectors.Row, table *vectors.Table, word words.Word) []vectors.Row {
	if word.Joined {
		if _, known := table.Row(word.Text); !known {
			return rows
		}
	}
	return table.Rows(rows, word.Text)
}

// intent is a query as the table understands it.
type intent struct {
	*vectors.Probe
	// weight is the mean of its words' weights: high for "tax invoice", low for "how do I get it".
	weight int
}

// readIntent counts each word once, and a misspelt one as it was meant.
// It returns nil if the table knows none of them.
func readIntent(table *vectors.Table, query []index.Word) *intent {
	var sum vectors.Sum
	seen, total := make([]vectors.Row, 0, 32), 0
	for _, word := range query {
		weight := vectors.Once
		if word.Value {
			weight = valueWeight
		}
		for _, row := range queryRows(make([]vectors.Row, 0, 8), table, word) {
			if !slices.Contains(seen, row) {
				seen, total = append(seen, row), total+table.Weight(row)
				sum.Add(table, row, weight)
			}
		}
	}
	if len(seen) == 0 {
		return nil
	}
	return &intent{Probe: sum.Probe(), weight: total / len(seen)}
}

func queryRows(rows []vectors.Row, table *vectors.Table, word index.Word) []vectors.Row {
	for text := range strings.SplitSeq(cmp.Or(word.Meant, word.Text), " ") {
		rows = appendRows(rows, table, words.Word{Text: text, Joined: word.Joined})
	}
	return rows
}
