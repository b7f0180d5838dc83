// Package snippet writes what a person pastes into a shell or into a host's config.
package snippet

import (
	"encoding/json"
	"fmt"
)

// Host is an MCP host, and the shape of its config.
type Host struct {
	Name string
	// Place says where the snippet goes.
	Place string
	// Stdio gives the entry that starts a command.
	Stdio func(command string, args []string) string
	// HTTP gives the entry that dials a relay. It is nil for a host that cannot send a header.
	HTTP func(url, token string) string
}

// server is a JSON entry, with its keys in the order in which people write them.
type server struct {
	Type      string            `json:"type,omitempty"`
	Command   any               `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	URL       string            `json:"url,omitempty"`
	ServerURL string            `json:"serverUrl,omitempty"`
	HTTPURL   string            `json:"httpUrl,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
}

// Hosts lists the hosts whose configs toolsift also reads.
func Hosts() []Host {
	usual := launches("mcpServers")
	return []Host{
		{
			"Claude Code", "Run this in a terminal.",
			func(command string, args []string) string {
				return Command(append([]string{"claude", "mcp", "add", "--scope", "user", "toolsift", "--", command}, args...)...)
			},
			func(url, token string) string {
				return Command("claude", "mcp", "add", "--scope", "user", "--transport", "http", "toolsift", url, "--header", "Authorization: Bearer "+token)
			},
		},
		{"Claude Desktop", "Add this to claude_desktop_config.json.", usual, nil},
		{"Cursor", "Add this to ~/.cursor/mcp.json.", usual, dials("mcpServers", "url", "")},
		{"VS Code", "Add this to .vscode/mcp.json, or to your user mcp.json.", launches("servers"), dials("servers", "url", "http")},
		{"Windsurf", "Add this to ~/.codeium/windsurf/mcp_config.json.", usual, dials("mcpServers", "serverUrl", "")},
		{"Zed", "Add this to Zed's settings.json.", launches("context_servers"), dials("context_servers", "url", "")},
		{"Kiro", "Add this to ~/.kiro/settings/mcp.json.", usual, dials("mcpServers", "url", "")},
		{"Gemini CLI", "Add this to ~/.gemini/settings.json.", usual, dials("mcpServers", "httpUrl", "")},
		{
			"Codex", "Add this to ~/.codex/config.toml.",
			fills("[mcp_servers.toolsift]\ncommand = %s\nargs = %s"),
			func(url, token string) string {
				return fmt.Sprintf("[mcp_servers.toolsift]\nurl = %s\nhttp_headers = { Authorization = %s }", line(url), line("Bearer "+token))
			},
		},
		{
			"OpenCode", "Add this to opencode.json.",
			func(command string, args []string) string {
				return entry("mcp", server{Type: "local", Command: append([]string{command}, args...)})
			},
			dials("mcp", "url", "remote"),
		},
		{
			"Hermes", "Add this to ~/.hermes/config.yaml.",
			fills("mcp_servers:\n  toolsift:\n    command: %s\n    args: %s"),
			func(url, token string) string {
				return fmt.Sprintf("mcp_servers:\n  toolsift:\n    url: %s\n    headers:\n      Authorization: %s", line(url), line("Bearer "+token))
			},
		},
	}
}

func launches(section string) func(string, []string) string {
	return func(command string, args []string) string {
		return entry(section, server{Command: command, Args: args})
	}
}

func dials(section, urlKey, kind string) func(string, string) string {
	return func(url, token string) string {
		fields := server{Type: kind, Headers: map[string]string{"Authorization": "Bearer " + token}}
		switch urlKey {
		case "serverUrl":
			fields.ServerURL = url
		case "httpUrl":
			fields.HTTPURL = url
		default:
			fields.URL = url
		}
		return entry(section, fields)
	}
}

// fills is for TOML and YAML, which both read JSON's strings and arrays.
func fills(template string) func(string, []string) string {
	return func(command string, args []string) string { return fmt.Sprintf(template, line(command), line(args)) }
}

func entry(section string, fields server) string {
	text, _ := json.MarshalIndent(map[string]map[string]server{section: {"toolsift": fields}}, "", "  ") // strings always encode
	return string(text)
}

func line(value any) string {
	text, _ := json.Marshal(value) // strings always encode
	return string(text)
}
