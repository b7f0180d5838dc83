package wire

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

var errNotArray = errors.New("it is not a JSON array")

// Elements splits an array into its values, which share raw's memory.
func Elements(raw []byte) (values []json.RawMessage, err error) {
	if !bytes.HasPrefix(raw, []byte("[")) {
		return nil, errNotArray
	}
	err = decode(raw, lenient, func(dec *jsontext.Decoder) error {
		_, err := dec.ReadToken()
		for err == nil && dec.PeekKind() != ']' {
			var value jsontext.Value
			value, err = dec.ReadValue()
			end := int(dec.InputOffset())
			values = append(values, raw[end-len(value):end:end])
		}
		if err == nil {
			_, err = dec.ReadToken()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}
