package lint

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine"
)

// subject is a tool, read once for all the rules.
type subject struct {
	catalogs.Tool
	id     string
	family *family

	// summary is the sentence that a search hit shows.
	name, about, summary phrase
	input, output        object
	annotations          object
	parameters           []parameter
	// texts holds every key and string of the definition.
	texts    []string
	failures []string
}

// family is a server's tools.
type family struct {
	server  string
	members []*subject
	byID    map[string]*subject
	style   string
	search  *engine.Engine
	// rivals maps a tool's ID to the siblings that its own description finds as well as it.
	rivals map[string][]string
}

func newFamily(server catalogs.Server, search *engine.Engine) *family {
	f := &family{server: server.Name, search: search, byID: map[string]*subject{}, rivals: map[string][]string{}}
	for _, tool := range server.Tools {
		var whole object
		_ = json.Unmarshal(tool.Raw, &whole) // ParseTool has checked it. A number too large for a float is of no interest.
		s := &subject{
			Tool: tool, id: catalogs.ID(server.Name, tool.Name), family: f,
			name: nameWords(tool.Name), about: words(tool.Description), texts: appendTexts(nil, whole),
			input: child(whole, "inputSchema"), output: child(whole, "outputSchema"), annotations: child(whole, "annotations"),
		}
		s.summary = words(engine.Entry{Tool: &tool}.Summary())
		s.addParameters(s.input, "", 0)
		f.members, f.byID[s.id] = append(f.members, s), s
	}
	f.style = commonStyle(server.Tools)
	return f
}

type object = map[string]any

func child(o object, key string) object {
	inner, _ := o[key].(object)
	return inner
}

func text(o object, key string) string {
	value, _ := o[key].(string)
	return value
}

func list(o object, key string) []any {
	items, _ := o[key].([]any)
	return items
}

func appendTexts(texts []string, value any) []string {
	switch value := value.(type) {
	case string:
		return append(texts, value)
	case []any:
		for _, item := range value {
			texts = appendTexts(texts, item)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			texts = appendTexts(append(texts, key), value[key])
		}
	}
	return texts
}

// parameter is a property of the input, at any depth. Unlike catalogs.Param, it keeps every keyword.
type parameter struct {
	path   string
	nested bool
	name   phrase
	// forms holds the property's schema, and those that it refers to or chooses among.
	forms []object
	// about is its description, or else the line that the tool's description has for it.
	about string
}

// The bounds keep a schema that refers to itself from being followed for ever.
const (
	deepestParameter = 3
	mostParameters   = 500
	mostForms        = 32
)

func (s *subject) addParameters(schema object, prefix string, depth int) {
	for _, form := range formsOf(s.input, schema) {
		if len(s.parameters) == mostParameters {
			return
		}
		properties := child(form, "properties")
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			path := prefix + key
			if len(s.parameters) == mostParameters || slices.ContainsFunc(s.parameters, func(p parameter) bool { return p.path == path }) {
				continue
			}
			p := parameter{path: path, nested: depth > 0, name: nameWords(key), forms: formsOf(s.input, child(properties, key))}
			if p.about, _ = p.get("description").(string); strings.TrimSpace(p.about) == "" {
				p.about = docstringLine(s.Description, key)
			}
			s.parameters = append(s.parameters, p)
			if items, _ := p.get("items").(object); depth < deepestParameter {
				s.addParameters(child(properties, key), path+".", depth+1)
				s.addParameters(items, path+"[].", depth+1)
			}
		}
	}
}

func formsOf(root, schema object) []object {
	var forms []object
	for queue := []object{schema}; len(queue) > 0 && len(forms) < mostForms; queue = queue[1:] {
		form := queue[0]
		if form == nil {
			continue
		}
		forms = append(forms, form)
		if pointer, ok := strings.CutPrefix(text(form, "$ref"), "#/"); ok {
			target := root
			for key := range strings.SplitSeq(pointer, "/") {
				target = child(target, key)
			}
			queue = append(queue, target)
		}
		for _, choice := range slices.Concat(list(form, "anyOf"), list(form, "oneOf"), list(form, "allOf")) {
			inner, _ := choice.(object)
			queue = append(queue, inner)
		}
	}
	return forms
}

// get returns the first value that any form has for any of the keywords.
func (p parameter) get(keywords ...string) any {
	for _, form := range p.forms {
		for _, keyword := range keywords {
			if value := form[keyword]; value != nil {
				return value
			}
		}
	}
	return nil
}

func (p parameter) is(kind string) bool {
	return slices.ContainsFunc(p.forms, func(form object) bool {
		return text(form, "type") == kind || slices.Contains(list(form, "type"), any(kind))
	})
}

// docstringLine finds "name: text" or "name (type): text", as servers made from Python functions write it,
// with the more deeply indented lines that follow.
func docstringLine(description, name string) string {
	if !strings.Contains(description, name) {
		return ""
	}
	found, indent := "", 0
	for line := range strings.Lines(description) {
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		if found != "" {
			if depth <= indent {
				break
			}
			found += line
			continue
		}
		rest, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimLeft(line, " \t-*•`"), ":param "), name)
		if rest = strings.TrimLeft(rest, " `*"); ok && strings.IndexAny(rest, ":(-：（") == 0 {
			found, indent = rest, depth
		}
	}
	return found
}
