package engine

import (
	"slices"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine/internal/index"
	"github.com/toolsift/toolsift/wasm/engine/internal/words"
)

// These bound what one tool can add to the index.
const (
	maxIndexedText  = 8 << 10
	maxIndexedEnums = 64
	maxServerText   = 200
)

// reading is the words of some tools, as numbers. The index and the tools'
// vectors are both made from them, and reading is the larger part of either.
// It is not safe for concurrent use.
type reading struct {
	vocabulary words.Vocabulary
	keywords   keywordList
	shelves    map[*shelf]*shelfWords
	// fields collects the words of the tool being read.
	fields [index.FieldCount][]uint32
}

type shelfWords struct {
	name, description []uint32
	// tools has for each tool that has been read each field's number of words, and then those words.
	tools [][]uint32
}

func newReading(keywords map[string][]string) *reading {
	return &reading{keywords: newKeywordList(keywords), shelves: map[*shelf]*shelfWords{}}
}

// tool gives the words of each field of a shelf's tool. They must not be changed.
func (r *reading) tool(s *shelf, i int, take func(index.Field, []uint32)) {
	read := r.shelves[s]
	if read == nil {
		read = &shelfWords{tools: make([][]uint32, len(s.cards))}
		read.name, read.description = r.vocabulary.Append(nil, s.name), r.vocabulary.Append(nil, head(s.description, maxServerText))
		r.shelves[s] = read
	}
	if read.tools[i] == nil {
		read.tools[i] = r.read(s, &s.tools()[i])
	}
	take(index.Server, read.name)
	take(index.ServerText, read.description)
	rest := read.tools[i][index.FieldCount:]
	for field, count := range read.tools[i][:index.FieldCount] {
		if count > 0 {
			take(index.Field(field), rest[:count])
			rest = rest[count:]
		}
	}
}

func (r *reading) read(s *shelf, tool *catalogs.Tool) []uint32 {
	r.add(index.Name, tool.Name)
	r.add(index.Title, tool.Title)
	r.add(index.Description, tool.Description)
	r.add(index.Keyword, r.keywords.of(s, tool.Name))
	input := tool.Input()
	r.addParam(&input, index.Parameter)

	var counts [index.FieldCount]uint32
	all := [index.FieldCount + 1][]uint32{counts[:]}
	for field, numbers := range r.fields {
		counts[field], all[field+1], r.fields[field] = uint32(len(numbers)), numbers, numbers[:0]
	}
	return slices.Concat(all[:]...)
}

func (r *reading) add(field index.Field, text string) {
	if text != "" {
		r.fields[field] = r.vocabulary.Append(r.fields[field], head(text, maxIndexedText))
	}
}

// addParam adds the names of p's fields as the given field, and all below them as text.
func (r *reading) addParam(p *catalogs.Param, names index.Field) {
	r.add(index.ParameterText, p.Description)
	for _, value := range p.Enum[:min(len(p.Enum), maxIndexedEnums)] {
		r.add(index.Parameter, value)
	}
	for i := range p.Fields {
		r.add(names, p.Fields[i].Name)
		r.addParam(&p.Fields[i], index.ParameterText)
	}
	if p.Item != nil {
		r.addParam(p.Item, index.ParameterText)
	}
}
