package config

import _ "embed" // for the schema

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of toolsift's own format, for editors.
func Schema() []byte { return []byte(schema) }
