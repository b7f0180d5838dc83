package upstream

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/toolsift/toolsift/router/internal/wire"
)

const (
	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClientInfo   = "io.modelcontextprotocol/clientInfo"
	metaLogLevel     = "io.modelcontextprotocol/logLevel"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// envelope returns a request's params with the _meta that this server expects.
// Callers may choose the same progress token, so the request's ID stands in for it.
func (c *session) envelope(r *Request, meta wire.Object, id json.RawMessage) json.RawMessage {
	meta = meta.Without(metaVersion, metaCapabilities, metaClientInfo, metaLogLevel)
	if meta.Get("progressToken") != nil {
		meta = meta.With("progressToken", id)
	}
	if c.modern() || r.Method == "server/discover" {
		meta = append(meta,
			wire.Member{Name: metaVersion, Value: wire.Quote(modernRevision)},
			wire.Member{Name: metaClientInfo, Value: c.clientInfo},
			wire.Member{Name: metaCapabilities, Value: relayable(r.Capabilities)})
		if r.LogLevel != "" {
			meta = append(meta, wire.Member{Name: metaLogLevel, Value: wire.Quote(r.LogLevel)})
		}
	}
	if len(meta) == 0 {
		return r.Params.Without("_meta").JSON()
	}
	return r.Params.With("_meta", meta.JSON()).JSON()
}

// relayable returns a client's capabilities less tasks, which the relay does not carry.
func relayable(capabilities json.RawMessage) json.RawMessage {
	all, _ := wire.ParseObject(capabilities)
	if extensions := all.Object("extensions"); extensions != nil {
		all = all.With("extensions", extensions.Without("io.modelcontextprotocol/tasks").JSON())
	}
	return all.Without("tasks").JSON()
}

// header returns the HTTP headers for a request or, given nil, for any other message.
func (c *session) header(r *Request) http.Header {
	if !c.streamable {
		return nil
	}
	header, revision := http.Header{}, c.protocol()
	if r != nil && r.Method == "server/discover" {
		revision = modernRevision
	}
	if revision != "" {
		header.Set("Mcp-Protocol-Version", revision)
	}
	if r == nil {
		return header
	}
	meta := r.Params.Object("_meta")
	for _, name := range []string{"traceparent", "tracestate", "baggage"} {
		if value := meta.Text(name); value != "" && value == headerValue(value) {
			header.Set(name, value)
		}
	}
	if revision != modernRevision {
		return header
	}
	header.Set("Mcp-Method", r.Method)
	switch r.Method {
	case "tools/call":
		c.server.mirror(header, r.Params.Text("name"), r.Params.Object("arguments"))
		fallthrough
	case "prompts/get":
		header.Set("Mcp-Name", headerValue(r.Params.Text("name")))
	case "resources/read":
		header.Set("Mcp-Name", headerValue(r.Params.Text("uri")))
	}
	return header
}

// headerValue wraps in Base64 a text that a header cannot hold as it is.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	if text != strings.TrimSpace(text) || strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix) ||
		strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
	}
	return text
}
