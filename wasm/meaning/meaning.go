// Package meaning holds the word vectors that let search match by intent. The Python beside it is
// the recipe that made them.
package meaning

import _ "embed" // for the table

//go:embed toolsift.vectors
var table []byte

// Table returns the table to give to Engine.WithMeaning. Every caller shares the bytes: do not change them.
func Table() []byte { return table }
