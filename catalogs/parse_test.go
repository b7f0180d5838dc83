package catalogs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/toolsift/toolsift/catalogs"
)

const definition = `{"name":"météo","description":"Rain?","inputSchema":{"maximum":9007199254740993}}`

func encodeUTF16(text string, low int) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		pair := [2]byte{}
		pair[low], pair[1-low] = byte(unit), byte(unit>>8)
		out = append(out, pair[:]...)
	}
	return string(out)
}

func TestShapesAndEncodings(t *testing.T) {
	array := "[\r\n" + definition + "\r\n]\r\n"
	openAI := strings.Replace(definition, "inputSchema", "parameters", 1)
	for _, file := range []string{
		`{"servers":[{"tools":` + array + `,"name":"local","other":[{"tools":1}]}]}`,
		`{"tools":` + array + `,"nextCursor":null}`,
		`{"jsonrpc":"2.0","id":1,"result":{"tools":` + array + `}}`,
		`[` + definition + `,` + definition + `]`,
		`[{"type":"function","function":` + openAI + `}]`,
		`[{"type":"function",` + openAI[1:] + `]`,
		`[` + strings.Replace(definition, "inputSchema", "input_schema", 1) + `]`,
		"\ufeff" + array, encodeUTF16("\ufeff"+array, 0), encodeUTF16("\ufeff"+array, 1), encodeUTF16(array, 0), encodeUTF16(array, 1),
	} {
		catalog, err := catalogs.Parse([]byte(file))
		if err != nil {
			t.Errorf("%q: %v", file, err)
			continue
		}
		server := catalog.Servers[0]
		if tool := server.Tools[0]; server.Name != "local" || len(server.Tools) != 1 || string(tool.Raw) != definition || tool.Name != "météo" || tool.Description != "Rain?" {
			t.Errorf("%q gives %+v", file, server)
		}
	}
}

func TestNoToolsIsACatalog(t *testing.T) {
	for _, file := range []string{`[]`, `{"tools":null}`, `{"servers":[{"tools":null,"name":"a"}]}`} {
		if catalog, err := catalogs.Parse([]byte(file)); err != nil || len(catalog.Servers) != 1 || len(catalog.Servers[0].Tools) != 0 {
			t.Errorf("%s gives %+v, %v", file, catalog, err)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for file, want := range map[string]string{
		" \n":                          "the catalog is empty",
		"[\n{\"name\": \"é\" \"x\"}]":  "line 2, column 14: not valid JSON",
		`{"servers": [`:                "ends too soon",
		"[]\n[]":                       "line 2, column 1: more text follows",
		"[\n\"caf\xe9\"]":              "line 2, column 5: byte 0xE9 is not UTF-8",
		`42`:                           "no tools here",
		`{"mcpServers": {}}`:           "this is a config",
		`{"servers": {}}`:              `"servers" must be an array`,
		`{"servers": [{"tools": []}]}`: `column 14: a server has no "name"`,
		`{"servers": [{"name": "a"}]}`: `server "a" has no "tools"`,
		`{"servers": [], "tools": []}`: "a second list",
		`[{"name": "a"}, {}]`:          `column 17: a tool has no "name"`,
		`[7]`:                          "a tool must be an object",
		`[{"name": 7}]`:                `"name" must be a string`,
		`[{"name": "a", "name": "b"}]`: `"name" twice`,
		`[{"name": "", "name": "b"}]`:  `"name" twice`,
		`[{"name": "a"}, {"name":"a", "title": "b"}]`:                                       `tool "a" is defined twice`,
		`{"servers": [{"name": "a", "tools": []}, {"name": "a", "tools": []}]}`:             `server "a" is listed twice`,
		`[{"name": "a", "x": ` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}]`: "limit of 256 levels",
		"[" + strings.Repeat(`{"name":"a"},`, 200_000) + `{"name":"a"}]`:                    "limit of 200000 tools",
	} {
		if _, err := catalogs.Parse([]byte(file)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80q gives %v, want %s", file, err, want)
		}
	}
}

func TestTokensIgnoreIndentation(t *testing.T) {
	for text, want := range map[string]int{`{"a":"b \" c"}`: 4, "{\n        \"a\": \"b \\\" c\"\n}": 4, "five words of plain text": 6, "": 0} {
		if got := catalogs.Tokens([]byte(text)); got != want {
			t.Errorf("%q is %d tokens, want %d", text, got, want)
		}
	}
}

// The standard library is the reference for what a definition says.
func FuzzParseTool(f *testing.F) {
	f.Add([]byte(definition))
	f.Add([]byte(`{"description":"\\\"\ud83d","n\u0061me":"a\\","inputSchema":{"$ref":"#/x","x":{"anyOf":[{"$ref":"#/x"}]}}}`))
	f.Add([]byte(`{"function":{"name":"a","parameters":{}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		tool, err := catalogs.ParseTool(data)
		if err != nil {
			return
		}
		tool.Input()
		tool.Risk()
		var members map[string]json.RawMessage
		if err := json.Unmarshal(tool.Renamed("renamed"), &members); err != nil {
			t.Fatal(err)
		}
		var name, description string
		_, _ = json.Unmarshal(members["name"], &name), json.Unmarshal(members["description"], &description)
		if name != "renamed" || description != string([]rune(tool.Description)) {
			t.Fatalf("read %+v as %q, %q", tool, name, description)
		}
	})
}
