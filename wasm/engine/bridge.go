package engine

import (
	"encoding/json"

	"github.com/toolsift/toolsift/wasm/internal/jsonio"
)

const (
	searchTool   = "tool_search"
	describeTool = "tool_describe"
	callTool     = "tool_call"
	// loadTool is Kiro's name for describeTool. It works, but is not listed.
	loadTool = "tool_load"
)

func isBridgeName(name string) bool {
	return name == searchTool || name == describeTool || name == callTool || name == loadTool
}

const (
	searchHelp = "Find tools that are not loaded. Search before saying that something cannot be done. " +
		"Each hit has an ID (server__tool), signature, risk and summary; run it with tool_call."
	searchSchema = `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"What to do, in a few words; or a tool name, a /regex/, or * to browse"},` +
		`"limit":{"type":"integer","minimum":1,"maximum":50},` +
		`"server":{"type":"string","description":"Only this server"},` +
		`"page":{"type":"integer","description":"For *"}},"required":["query"]}`

	describeHelp   = "Get the full definitions of tools, when a signature from tool_search is not enough."
	describeSchema = `{"type":"object","properties":{` +
		`"name":{"type":"string","description":"A tool ID"},` +
		`"names":{"type":"array","items":{"type":"string"},"description":"Or several"}}}`

	callHelp   = "Run a tool found with tool_search, and return its result."
	callSchema = `{"type":"object","properties":{` +
		`"name":{"type":"string","description":"The tool ID"},` +
		`"arguments":{"type":"object","additionalProperties":true,"description":"The tool's arguments"}},"required":["name"]}`

	readOnly    = `{"readOnlyHint":true,"openWorldHint":false}`
	destructive = `{"readOnlyHint":false,"destructiveHint":true}`
	// alwaysLoad keeps Claude Code from hiding the bridge behind its own search.
	alwaysLoad = `{"anthropic/alwaysLoad":true}`
)

func (e *Engine) bridge(core []bool) []json.RawMessage {
	help := searchHelp
	if listing := e.listing(core); listing != "" {
		help += "\n" + listing
	}
	return []json.RawMessage{
		define(searchTool, help, searchSchema, readOnly),
		define(describeTool, describeHelp, describeSchema, readOnly),
		define(callTool, callHelp, callSchema, destructive),
	}
}

func define(name, help, schema, annotations string) json.RawMessage {
	var w jsonio.Writer
	w.Open('{').Key("name").Text(name).Key("description").Text(help).Key("inputSchema").Raw([]byte(schema))
	w.Key("annotations").Raw([]byte(annotations)).Key("_meta").Raw([]byte(alwaysLoad))
	return w.Close('}').Bytes
}
