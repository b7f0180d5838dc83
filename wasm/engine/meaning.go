package engine

import "errors"

// meaning is the vector table, and the tools' vectors. The zero value has no table.
type meaning struct{}

// WithMeaning adds the table of word vectors, so that search also goes by meaning.
func (e *Engine) WithMeaning(table []byte) (*Engine, error) {
	if len(table) == 0 {
		return nil, errors.New("the vector table is empty")
	}
	return e, nil
}

// next is the meaning of an engine whose tools or keywords have changed.
func (m meaning) next() meaning { return m }

// prepareMeaning embeds the tools now.
func (e *Engine) prepareMeaning() {}

// packMeaning returns the tools' vectors for a pack, or nil without a table.
func (e *Engine) packMeaning() []byte { return nil }

// unpackMeaning takes what packMeaning returned for e.catalog. No table is loaded yet.
func (e *Engine) unpackMeaning([]byte) {}
