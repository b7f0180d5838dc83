package upstream

import (
	"net/http"

	"github.com/toolsift/toolsift/router/internal/wire"
)

// mirrors holds, for one tool list, the arguments that go into headers too.
type mirrors struct {
	toolsHash string
	byTool    map[string][]wire.Mirror
}

// mirror adds a call's Mcp-Param headers.
func (s *Server) mirror(header http.Header, tool string, arguments wire.Object) {
	now, known := s.Snapshot(), s.mirrors.Load()
	if known == nil || known.toolsHash != now.ToolsHash {
		known = &mirrors{now.ToolsHash, map[string][]wire.Mirror{}}
		for _, raw := range now.Tools {
			definition, _ := wire.ParseObject(raw)
			if found := wire.Mirrors(definition.Get("inputSchema")); found != nil {
				known.byTool[definition.Text("name")] = found
			}
		}
		s.mirrors.Store(known)
	}
	for _, m := range known.byTool[tool] {
		if text, ok := m.Value(arguments); ok {
			header.Set(m.Header, wire.EncodeHeader(text))
		}
	}
}
