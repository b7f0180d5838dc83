package pipe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	codeUnreachable = -32000
	subscriptionKey = "io.modelcontextprotocol/subscriptionId"
	versionKey      = "io.modelcontextprotocol/protocolVersion"
)

// message is a JSON-RPC message as it was written. What cannot be parsed has no id or method, and is passed on for the relay to refuse.
type message struct {
	raw    []byte
	id     json.RawMessage
	method string
}

func parse(raw []byte) message {
	return message{raw: raw, id: value(raw, "id"), method: text(raw, "method")}
}

func (m message) isRequest() bool  { return m.method != "" && m.id != nil }
func (m message) isResponse() bool { return m.method == "" && m.id != nil }

// key is the same for every spelling of one id.
func key(id json.RawMessage) string {
	if unquoted, err := jsontext.AppendUnquote(nil, id); err == nil {
		return `"` + string(unquoted)
	}
	return string(id)
}

// span finds the value at a path of keys. Its end is 0 if there is none.
func span(raw []byte, keys ...string) (start, end int) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for _, wanted := range keys {
		if open, _ := dec.ReadToken(); open.Kind() != '{' {
			return 0, 0
		}
		for {
			name, _ := dec.ReadToken()
			if name.Kind() != '"' {
				return 0, 0
			} else if name.String() == wanted {
				break
			} else if dec.SkipValue() != nil {
				return 0, 0
			}
		}
	}
	found, err := dec.ReadValue()
	if err != nil || found.Kind() == 'n' {
		return 0, 0
	}
	return int(dec.InputOffset()) - len(found), int(dec.InputOffset())
}

func value(raw []byte, keys ...string) json.RawMessage {
	if start, end := span(raw, keys...); end > 0 {
		return raw[start:end:end]
	}
	return nil
}

func text(raw []byte, keys ...string) string {
	unquoted, _ := jsontext.AppendUnquote(nil, value(raw, keys...))
	return string(unquoted)
}

// replace changes one value and no other byte.
func replace(raw, with []byte, keys ...string) []byte {
	start, end := span(raw, keys...)
	if end == 0 {
		return raw
	}
	return slices.Concat(raw[:start], with, raw[end:])
}

func quote(s string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, s)
	return quoted
}

func notification(method, params string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%s,"params":%s}`, quote(method), params)
}

// failure answers a request in the relay's place. A tool call gets a result, which its model can read.
func failure(request message, reason string) []byte {
	if request.method != "tools/call" {
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, request.id, codeUnreachable, quote(reason))
	}
	resultType := ""
	if value(request.raw, "params", "_meta", versionKey) != nil {
		resultType = `"resultType":"complete",`
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{%s"content":[{"type":"text","text":%s}],"isError":true}}`, request.id, resultType, quote(reason))
}
