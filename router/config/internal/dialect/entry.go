package dialect

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/toolsift/toolsift/router/config/internal/tree"
)

// rename gives a value our key. Two lists are joined; otherwise the value under our key stays.
func (e *Entry) rename(theirs, ours string) {
	switch value, present := e.Node.Take(theirs), e.Node.Get(ours); {
	case value == nil, value.Is(tree.Null):
	case present == nil, present.Is(tree.Null):
		e.Node.Set(ours, value)
	case present.Is(tree.List) && value.Is(tree.List):
		e.extend(ours, value.Items...)
	case present.Kind != value.Kind || present.Text != value.Text:
		e.Skip = value.Errorf("%q and %q mean the same but differ; keep one", theirs, ours)
	}
}

// timeout turns a host's bare number into a duration with its unit.
func (e *Entry) timeout(theirs, ours, unit string) {
	value := e.Node.Take(theirs)
	if value == nil {
		return
	}
	if _, err := strconv.ParseFloat(value.Text, 64); err == nil {
		value = value.New(tree.String, value.Text+unit)
	}
	if !e.Node.Has(ours) {
		e.Node.Set(ours, value)
	}
}

// boolean takes YAML's older spellings too.
func (e *Entry) boolean(key string, value *tree.Node) bool {
	switch strings.ToLower(value.Text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		e.Skip = value.Errorf("%q must be true or false", key)
	}
	return false
}

func (e *Entry) disableIf(off bool) {
	if off {
		e.Node.Set("disabled", e.Node.New(tree.Bool, "true"))
	}
}

func (e *Entry) defaultToHTTP() {
	if e.Node.Has("url") && !e.Node.Has("type") {
		e.Node.Set("type", e.Node.New(tree.String, "http"))
	}
}

// extend adds items to a list, which it makes if need be.
func (e *Entry) extend(key string, items ...*tree.Node) {
	list := cmp.Or(e.Node.Get(key), e.Node.New(tree.List, ""))
	list.Items = append(list.Items, items...)
	e.Node.Set(key, list)
}

// put sets a key in an inner object, which it makes if need be.
func (e *Entry) put(key, inner string, value *tree.Node) {
	object := cmp.Or(e.Node.Get(key), e.Node.New(tree.Object, ""))
	object.Set(inner, value)
	e.Node.Set(key, object)
}
