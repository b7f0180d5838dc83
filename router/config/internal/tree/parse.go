package tree

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"sort"
	"strings"
)

const maxDepth = 256

var (
	jsonStart = regexp.MustCompile(`^\s*(\{|//|/\*|\[\s*[{\]]|$)`)
	tomlLine  = regexp.MustCompile(`(?m)^(\[[^\]\n]+\]+\s*(#.*)?$|[\w."-]+\s*=)`)
)

// Format tells "json", "toml" and "yaml" apart, by the file's name or else by its text.
func Format(path string, text []byte) string {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".toml":
		return "toml"
	case ".yaml", ".yml":
		return "yaml"
	}
	switch {
	case jsonStart.Match(text):
		return "json"
	case tomlLine.Match(text):
		return "toml"
	case bytes.Contains(text, []byte("mcp_servers:")), bytes.Contains(text, []byte("mcpServers:")):
		return "yaml"
	}
	return "json"
}

// Parse reads UTF-8 text whose top level is an object. A text without a value is an empty object.
func Parse(format string, text []byte) (*Node, *Error) {
	if err := checkDepth(text); err != nil {
		return nil, err
	}
	parse := map[string]func([]byte) (*Node, *Error){"json": parseJSON, "toml": parseTOML, "yaml": parseYAML}[format]
	root, err := parse(text)
	switch {
	case err != nil:
		return nil, err
	case root.Is(Null):
		return root.New(Object, ""), nil
	case !root.Is(Object):
		return nil, root.Errorf(`the file holds %s; a config is an object, such as {"mcpServers": {}}`, root.Kind)
	}
	return root, nil
}

// checkDepth keeps the parsers, which recurse, from running out of stack.
func checkDepth(text []byte) *Error {
	depth, line, quoted := 0, 1, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n':
			line, quoted = line+1, false
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return &Error{line, fmt.Sprintf("brackets nest more than %d deep", maxDepth)}
			}
		case c == '}' || c == ']':
			depth = max(depth-1, 0)
		}
	}
	return nil
}

// lines holds the offsets of a text's line breaks.
type lines []int

func indexLines(text []byte) lines {
	var index lines
	for i, c := range text {
		if c == '\n' {
			index = append(index, i)
		}
	}
	return index
}

func (l lines) at(offset int) int { return sort.SearchInts(l, offset) + 1 }
