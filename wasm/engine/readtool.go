package engine

import (
	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine/internal/index"
)

func readTool(s *shelf, tool *catalogs.Tool, add func(index.Field, string)) {
	add(index.Name, tool.Name)
	add(index.Title, tool.Title)
	add(index.Server, s.name)
	add(index.Description, head(tool.Description, maxIndexedText))
	add(index.ServerText, head(s.description, 200))
	input := tool.Input()
	readParam(&input, index.Parameter, add)
}

// readParam adds the names of p's fields as the given field, and all below them as text.
func readParam(p *catalogs.Param, names index.Field, add func(index.Field, string)) {
	add(index.ParameterText, head(p.Description, maxIndexedText))
	for _, value := range p.Enum[:min(len(p.Enum), maxIndexedEnums)] {
		add(index.Parameter, value)
	}
	for i := range p.Fields {
		add(names, p.Fields[i].Name)
		readParam(&p.Fields[i], index.ParameterText, add)
	}
	if p.Item != nil {
		readParam(p.Item, index.ParameterText, add)
	}
}
