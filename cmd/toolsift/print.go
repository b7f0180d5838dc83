package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// printable spells out the characters that could steer a terminal or reorder a
// line. All text from tools, servers and callers goes through it or oneLine.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine is printable for a table's cell, where a line break could forge a row.
func oneLine(text string) string {
	return printable(strings.Join(strings.Fields(text), " "))
}

// printJSON writes a value on one line. The escapes that printable adds are valid JSON.
func printJSON(out io.Writer, value any) error {
	var line strings.Builder
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(out, printable(line.String()))
	return err
}
