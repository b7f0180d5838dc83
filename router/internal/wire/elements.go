package wire

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

var errNotArray = errors.New("it is not a JSON array")

// Elements splits an array into its values, which share raw's memory.
func Elements(raw []byte) ([]json.RawMessage, error) {
	if !bytes.HasPrefix(raw, []byte("[")) {
		return nil, errNotArray
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	var values []json.RawMessage
	for dec.PeekKind() != ']' {
		value, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		end := int(dec.InputOffset())
		values = append(values, raw[end-len(value):end:end])
	}
	return values, nil
}
