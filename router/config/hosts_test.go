package config_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolsift/toolsift/router/config"
)

// expectation is an entry of testdata/hosts/expected.json.
type expectation struct {
	Transport, Command, Cwd, URL, Skip                 string
	Args, UnsetEnv, AllowTools, DenyTools, AutoApprove []string
	Unresolved                                         []string
	Env, Headers                                       map[string]string
	Disabled                                           bool
	CallTimeoutMs, StartTimeoutMs                      int
	OAuth                                              json.RawMessage
}

// places are where each sample's host keeps it, below the home folder. The project is "shop".
var places = map[string]string{
	"claude-desktop.json":      "Library/Application Support/Claude/claude_desktop_config.json",
	"claude-code.mcp.json":     "shop/.mcp.json",
	"claude-code.claude.json":  ".claude.json",
	"cursor.mcp.json":          ".cursor/mcp.json",
	"vscode.mcp.jsonc":         "shop/.vscode/mcp.json",
	"kiro.mcp.json":            ".kiro/settings/mcp.json",
	"windsurf.mcp_config.json": ".codeium/windsurf/mcp_config.json",
	"gemini.settings.json":     ".gemini/settings.json",
	"zed.settings.jsonc":       ".config/zed/settings.json",
	"codex.config.toml":        ".codex/config.toml",
	"hermes.config.yaml":       ".hermes/config.yaml",
	"opencode.jsonc":           ".config/opencode/opencode.jsonc",
}

var savings = map[string]func(string) string{
	"clean": func(text string) string { return text },
	"bom":   func(text string) string { return "\uFEFF" + text },
	"crlf":  func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"utf16": func(text string) string {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return text
	},
	"comments": func(text string) string {
		if !strings.HasPrefix(text, "{") {
			return text
		}
		return "/* mine */\n" + strings.Replace(strings.ReplaceAll(text, `" }`, `", }`), "{", "{ // \"servers\"\n", 1) + "// end"
	},
}

func TestEveryHostsFileReadsAsExpected(t *testing.T) {
	home := scratchHome(t)
	shop := filepath.Join(home, "shop")
	samples := map[string]string{}
	for _, name := range append(slices.Collect(maps.Keys(places)), "expected.json", "sample.env") {
		data, err := os.ReadFile(filepath.Join("testdata", "hosts", name))
		must(t, err)
		samples[name] = strings.ReplaceAll(string(data), "/home/dev", home)
	}
	var expected struct {
		Files map[string]map[string]expectation
	}
	must(t, json.Unmarshal([]byte(samples["expected.json"]), &expected))
	if len(expected.Files) != len(places) {
		t.Fatalf("expected.json describes %d files, and %d have a place", len(expected.Files), len(places))
	}
	write(t, filepath.Join(shop, "sample.env"), "")
	t.Chdir(shop)
	t.Setenv("API_TOKEN", "fake-token")

	for name, want := range expected.Files {
		for _, place := range []string{places[name], "shop/" + name, "shop/servers"} {
			for saving, save := range savings {
				t.Run(name+" at "+place+" "+saving, func(t *testing.T) {
					write(t, filepath.Join(shop, "sample.env"), save(samples["sample.env"]))
					cfg, err := config.Load(write(t, filepath.Join(home, place), save(samples[name])))
					must(t, err)
					checkServers(t, cfg, want, shop, strings.HasPrefix(place, "shop/.") || place == "shop/opencode.jsonc")
				})
			}
		}
	}
}

func checkServers(t *testing.T, cfg *config.Config, entries map[string]expectation, shop string, inProject bool) {
	t.Helper()
	servers, problems := 0, 0
	for name, e := range entries {
		reported := func(skipped bool, text string) bool {
			problems++
			return slices.ContainsFunc(cfg.Problems, func(p config.Problem) bool {
				return p.Server == name && p.Skipped == skipped && strings.Contains(p.Message, text)
			})
		}
		if e.Skip != "" {
			if !reported(true, name) {
				t.Errorf("%s is not reported as skipped", name)
			}
			continue
		}
		for _, placeholder := range e.Unresolved {
			if !reported(false, placeholder) {
				t.Errorf("%s: ${%s} is not reported", name, placeholder)
			}
		}
		servers++
		want := config.Server{
			Name: name, Transport: e.Transport, Disabled: e.Disabled, Command: e.Command, Cwd: e.Cwd, URL: e.URL,
			Args: append([]string(nil), e.Args...), Env: e.Env, UnsetEnv: e.UnsetEnv, Headers: e.Headers,
			StartTimeout: time.Duration(e.StartTimeoutMs) * time.Millisecond, CallTimeout: time.Duration(e.CallTimeoutMs) * time.Millisecond,
			AllowTools: e.AllowTools, DenyTools: e.DenyTools, AutoApprove: e.AutoApprove,
		}
		if want.OAuth.Disabled = string(e.OAuth) == "false"; len(e.OAuth) > 0 && !want.OAuth.Disabled {
			must(t, json.Unmarshal(e.OAuth, &want.OAuth))
		}
		if strings.HasPrefix(e.Cwd, ".") {
			want.Cwd = filepath.Join(shop, e.Cwd)
		} else if inProject && e.Transport == "stdio" {
			want.Cwd = cmp.Or(e.Cwd, shop)
		}
		got := server(t, cfg, name)
		got.Args = append([]string(nil), got.Args...)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
	if len(cfg.Servers) != servers || len(cfg.Problems) != problems {
		t.Errorf("got %d servers and these problems, want %d and %d: %+v", len(cfg.Servers), servers, problems, cfg.Problems)
	}
}
