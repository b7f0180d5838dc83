package upstream

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/toolsift/toolsift/router/internal/wire"
)

var headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// mirrors holds, for one tool list, the arguments that x-mcp-header asks to have copied into headers.
type mirrors struct {
	toolsHash string
	byTool    map[string][]mirrored
}

type mirrored struct {
	path   []string
	header string
}

// mirror adds a call's Mcp-Param headers.
func (s *Server) mirror(header http.Header, tool string, arguments wire.Object) {
	now, known := s.Snapshot(), s.mirrors.Load()
	if known == nil || known.toolsHash != now.ToolsHash {
		known = &mirrors{now.ToolsHash, map[string][]mirrored{}}
		for _, raw := range now.Tools {
			if bytes.Contains(raw, []byte("x-mcp-header")) {
				definition, _ := wire.ParseObject(raw)
				known.byTool[definition.Text("name")] = findMirrored(definition.Object("inputSchema"), nil)
			}
		}
		s.mirrors.Store(known)
	}
	for _, m := range known.byTool[tool] {
		holder, last := arguments, len(m.path)-1
		for _, name := range m.path[:last] {
			holder = holder.Object(name)
		}
		if text, ok := scalar(holder.Get(m.path[last])); ok {
			header.Set("Mcp-Param-"+m.header, headerValue(text))
		}
	}
}

func findMirrored(schema wire.Object, path []string) (found []mirrored) {
	for _, property := range schema.Object("properties") {
		inner, _ := wire.ParseObject(property.Value)
		at := append(slices.Clip(path), property.Name)
		if name := inner.Text("x-mcp-header"); headerName.MatchString(name) {
			found = append(found, mirrored{at, name})
		}
		found = append(found, findMirrored(inner, at)...)
	}
	return found
}

// scalar spells a string, a boolean or a number as a header holds it.
func scalar(raw json.RawMessage) (text string, ok bool) {
	switch {
	case wire.IsNull(raw) || raw[0] == '{' || raw[0] == '[':
		return "", false
	case raw[0] == '"':
		err := json.Unmarshal(raw, &text)
		return text, err == nil
	case raw[0] != 't' && raw[0] != 'f' && bytes.ContainsAny(raw, ".eE"):
		number, err := strconv.ParseFloat(string(raw), 64)
		return strconv.FormatFloat(number, 'f', -1, 64), err == nil
	}
	return string(raw), true
}
