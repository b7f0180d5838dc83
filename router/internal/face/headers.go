package face

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/toolsift/toolsift/router/internal/wire"
)

// checkHeaders tells a message's era, and holds a modern request's headers to its
// body: a proxy may have routed or permitted it by the headers alone.
func checkHeaders(header http.Header, m *wire.Message) (modern bool, err error) {
	params, _ := wire.ParseObject(m.Params)
	inHeader, inBody := header.Get(versionHeader), params.Object("_meta").Text(metaVersion)
	switch {
	case inBody == "" && (inHeader == "" || isLegacy(inHeader)), isLegacy(inBody) && (inHeader == "" || isLegacy(inHeader)):
		return false, nil
	case inBody == "" && inHeader != modernVersion:
		return false, unsupportedVersion(inHeader)
	case !m.IsRequest():
		return true, nil
	case inBody == "":
		return true, wire.Errorf(wire.CodeInvalidParams, "_meta lacks the string %q", metaVersion)
	case inHeader != inBody:
		return true, mismatch(versionHeader, inHeader, inBody)
	case inBody != modernVersion:
		return true, unsupportedVersion(inBody)
	}
	if err := checkHeader(header, "Mcp-Method", m.Method); err != nil {
		return true, err
	}
	switch m.Method {
	case "tools/call", "prompts/get":
		return true, checkHeader(header, "Mcp-Name", params.Text("name"))
	case "resources/read":
		return true, checkHeader(header, "Mcp-Name", params.Text("uri"))
	}
	return true, nil
}

func checkHeader(header http.Header, name, want string) error {
	got := strings.Join(header.Values(name), ", ")
	if encoded, ok := strings.CutPrefix(got, "=?base64?"); ok && strings.HasSuffix(encoded, "?=") {
		if decoded, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, "?=")); err == nil {
			got = string(decoded)
		}
	}
	if got != want {
		return mismatch(name, got, want)
	}
	return nil
}

func mismatch(name, got, want string) error {
	return wire.Errorf(codeHeaderMismatch, "the header %s is %.200q, but the body says %.200q", name, got, want)
}
