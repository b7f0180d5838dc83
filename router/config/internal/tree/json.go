package tree

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

func parseJSON(text []byte) (*Node, *Error) {
	// The parser wants a line break after a closing comment.
	text = append(bytes.Clone(text), '\n')
	if hujson.Extra(text).IsValid() {
		return &Node{Kind: Null, Line: 1}, nil
	}
	value, err := hujson.Parse(text)
	if err != nil {
		return nil, jsonError(err, text)
	}
	return fromJSON(value, indexLines(text))
}

// jsonError rewords the parser's error. It leaves out the offending text, which may be a secret.
func jsonError(err error, text []byte) *Error {
	line, column := 1, 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	switch {
	case strings.HasPrefix(cause, `invalid literal: "`):
		cause = `a string has a line break or a lone backslash; write \\ for each backslash`
	case strings.HasPrefix(cause, "invalid literal"):
		cause = "keys and strings need straight double quotes"
	case strings.Contains(cause, "unexpected EOF"):
		cause = "the file ends before its last bracket or quote"
	case strings.Contains(cause, "expecting ','"):
		cause += "; a comma may be missing before it"
	}
	line = min(line, bytes.Count(bytes.TrimSpace(text), []byte("\n"))+1)
	return &Error{line, fmt.Sprintf("not valid JSON at column %d: %s", column, cause)}
}

func fromJSON(value hujson.Value, index lines) (*Node, *Error) {
	node := &Node{Line: index.at(value.StartOffset)}
	switch v := value.Value.(type) {
	case hujson.Literal:
		node.Kind, node.Text = Number, v.String()
		switch v.Kind() {
		case 'n':
			node.Kind, node.Text = Null, ""
		case 't', 'f':
			node.Kind = Bool
		case '"':
			node.Kind = String
		}
	case *hujson.Array:
		node.Kind = List
		for _, element := range v.Elements {
			item, err := fromJSON(element, index)
			if err != nil {
				return nil, err
			}
			node.Items = append(node.Items, item)
		}
	case *hujson.Object:
		node.Kind = Object
		seen := map[string]int{}
		for _, member := range v.Members {
			key := member.Name.Value.(hujson.Literal).String()
			if key == "//" {
				continue // a comment, where JSON has to stay strict
			}
			child, err := fromJSON(member.Value, index)
			if err != nil {
				return nil, err
			}
			child.Line = index.at(member.Name.StartOffset)
			if first, repeated := seen[key]; repeated {
				return nil, child.Errorf("the key %q is already on line %d; join the two, or rename one", key, first)
			}
			seen[key] = child.Line
			node.Members = append(node.Members, Member{key, child})
		}
	}
	return node, nil
}
