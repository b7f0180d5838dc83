package tree

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

func parseTOML(text []byte) (*Node, *Error) {
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		line := 1
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return nil, &Error{line, "not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
	}
	return fromTOML(document, "", 1, tomlKeyLines(text)), nil
}

// tomlKeyLines gives the line on which each path of keys first appears.
func tomlKeyLines(text []byte) map[string]int {
	found, index, table := map[string]int{}, indexLines(text), ""
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		expression, path := parser.Expression(), ""
		if expression.Kind == unstable.KeyValue {
			path = table
		}
		for keys := expression.Key(); keys.Next(); {
			path += "\x00" + string(keys.Node().Data)
			found[path] = cmp.Or(found[path], index.at(int(keys.Node().Raw.Offset)))
		}
		if expression.Kind != unstable.KeyValue {
			table = path
		}
	}
	return found
}

func fromTOML(value any, path string, line int, keyLines map[string]int) *Node {
	node := &Node{Line: cmp.Or(keyLines[path], line)}
	switch v := value.(type) {
	case map[string]any:
		node.Kind = Object
		for key, child := range v {
			node.Members = append(node.Members, Member{key, fromTOML(child, path+"\x00"+key, node.Line, keyLines)})
		}
		slices.SortFunc(node.Members, func(a, b Member) int {
			return cmp.Or(a.Value.Line-b.Value.Line, strings.Compare(a.Key, b.Key))
		})
	case []any:
		node.Kind = List
		for _, item := range v {
			node.Items = append(node.Items, fromTOML(item, path, node.Line, keyLines))
		}
	case bool:
		node.Kind, node.Text = Bool, fmt.Sprint(v)
	case int64, float64:
		node.Kind, node.Text = Number, fmt.Sprint(v)
	default:
		node.Kind, node.Text = String, fmt.Sprint(v)
	}
	return node
}
