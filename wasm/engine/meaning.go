package engine

import (
	"encoding/binary"

	"github.com/toolsift/toolsift/wasm/engine/internal/section"
	"github.com/toolsift/toolsift/wasm/engine/internal/vectors"
)

// embeddingVersion rises with any change to how a tool's vector is made or stored.
const embeddingVersion = 1

// meaning is the vector table, and the tools' vectors. The zero value has no table.
type meaning struct {
	table *vectors.Table
	tools *lazy[embedding]
}

// embedding is a vector for each doc, with what they were made from.
type embedding struct {
	vectors.Set
	checksum uint64
	words    *lexical
}

// WithMeaning adds the table of word vectors, so that search also goes by meaning.
// The engine keeps table, which must not change afterwards.
func (e *Engine) WithMeaning(table []byte) (*Engine, error) {
	parsed, err := vectors.Parse(table)
	if err != nil {
		return nil, err
	}
	return e.withTable(parsed), nil
}

// WithMeaningOf takes another engine's table, or its lack of one, without reading it again.
func (e *Engine) WithMeaningOf(other *Engine) *Engine { return e.withTable(other.meaning.table) }

func (e *Engine) withTable(table *vectors.Table) *Engine {
	next := *e
	next.meaning = e.meaning.next()
	next.meaning.table = table
	return &next
}

// next is the meaning of an engine whose tools or keywords have changed.
func (m meaning) next() meaning {
	if m.tools == nil {
		return meaning{table: m.table, tools: newLazy[embedding]()}
	}
	return meaning{table: m.table, tools: m.tools.next()}
}

// embedding needs a table.
func (e *Engine) embedding() *embedding {
	return e.meaning.tools.get(func(previous *embedding) *embedding {
		words, checksum := e.index(), e.meaning.table.Checksum()
		if previous == nil || previous.checksum != checksum {
			previous = new(embedding)
		}
		if previous.words == words {
			return previous
		}
		set, embedder := vectors.NewSet(e.catalog.docs()), newEmbedder(e.meaning.table, words.takeReading())
		for i, s := range e.catalog.shelves {
			first, _ := e.catalog.span(i)
			if at := previous.words.place(s, e.settings.Keywords); at >= 0 {
				start, end := previous.words.catalog.span(at)
				set.Copy(first, previous.Set, start, end)
				continue
			}
			for doc := range s.cards {
				set.Put(first+doc, new(embedder.tool(s, doc)))
			}
		}
		return &embedding{Set: set, checksum: checksum, words: words}
	})
}

// prepareMeaning embeds the tools now.
func (e *Engine) prepareMeaning() {
	if e.meaning.table != nil {
		e.embedding()
	}
}

// packMeaning returns the tools' vectors for a pack, or nil without a table.
func (e *Engine) packMeaning() []byte {
	if e.meaning.table == nil {
		return nil
	}
	var w section.Writer
	w.Int(embeddingVersion)
	w.Bytes(binary.LittleEndian.AppendUint64(nil, e.meaning.table.Checksum()))
	w.Bytes(e.embedding().Bytes())
	return w.Data
}

// unpackMeaning takes what packMeaning returned for e.catalog. No table is loaded yet: the
// vectors wait for the one that made them. Vectors that cannot be used are made again.
func (e *Engine) unpackMeaning(data []byte) {
	r := section.Reader{Data: data}
	version, checksum := r.Int(), r.Bytes()
	if set, ok := vectors.OpenSet(r.Bytes(), e.catalog.docs()); ok && version == embeddingVersion && len(checksum) == 8 {
		e.meaning.tools.get(func(*embedding) *embedding {
			return &embedding{Set: set, checksum: binary.LittleEndian.Uint64(checksum), words: e.index()}
		})
	}
}
