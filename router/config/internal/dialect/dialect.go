// Package dialect rewrites each host's server entries as toolsift's own, so that one reader serves them all.
// It expands no variable: it only respells them.
package dialect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/router/config/internal/tree"
)

// The hosts whose files are read.
const (
	ClaudeCode    = "claude-code"
	ClaudeDesktop = "claude-desktop"
	Cline         = "cline"
	Codex         = "codex"
	Cursor        = "cursor"
	Gemini        = "gemini"
	Hermes        = "hermes"
	Kiro          = "kiro"
	OpenCode      = "opencode"
	VSCode        = "vscode"
	Windsurf      = "windsurf"
	Zed           = "zed"
)

// Place is what a file's path says about it.
type Place struct {
	// Host is empty for a path that is no host's.
	Host string
	// Project is the folder that the file belongs to. It is empty for a user's file, which serves every project.
	Project string
}

// Locate recognises the absolute paths at which hosts keep their files.
func Locate(path, home string) Place {
	switch path {
	case filepath.Join(os.Getenv("CODEX_HOME"), "config.toml"):
		return Place{Host: Codex}
	case filepath.Join(os.Getenv("HERMES_HOME"), "config.yaml"):
		return Place{Host: Hermes}
	}
	slashed := strings.ToLower(filepath.ToSlash(path))
	for _, known := range []struct {
		host, suffix string
		inProject    bool
	}{
		{ClaudeCode, "/.mcp.json", true},
		{ClaudeCode, "/.claude.json", false},
		{ClaudeDesktop, "/claude_desktop_config.json", false},
		{Cline, "/cline_mcp_settings.json", false},
		{Codex, "/.codex/config.toml", true},
		{Cursor, "/.cursor/mcp.json", true},
		{Gemini, "/.gemini/settings.json", true},
		{Hermes, "/.hermes/config.yaml", false},
		{Kiro, "/.kiro/settings/mcp.json", true},
		{OpenCode, "/opencode/opencode.json", false},
		{OpenCode, "/opencode/opencode.jsonc", false},
		{OpenCode, "/opencode.json", true},
		{OpenCode, "/opencode.jsonc", true},
		{VSCode, "/.vscode/mcp.json", true},
		{VSCode, "/.vscode/settings.json", true},
		{VSCode, "/code/user/mcp.json", false},
		{VSCode, "/code - insiders/user/mcp.json", false},
		{VSCode, "/code-server/user/mcp.json", false},
		{VSCode, "/vscodium/user/mcp.json", false},
		{Windsurf, "/windsurf/mcp_config.json", false},
		{Zed, "/.zed/settings.json", true},
		{Zed, "/zed/settings.json", false},
	} {
		if !strings.HasSuffix(slashed, known.suffix) {
			continue
		}
		project := path
		for range strings.Count(known.suffix, "/") {
			project = filepath.Dir(project)
		}
		if !known.inProject || project == filepath.Clean(home) {
			project = ""
		}
		return Place{Host: known.host, Project: project}
	}
	return Place{}
}

// Detect tells the host from the file's keys, or else from its name. It returns "" for a
// plain "mcpServers" file, which is read with every spelling that does not clash with another.
func Detect(root *tree.Node, path, format string) string {
	servers, name := root.Get("mcpServers"), strings.ToLower(filepath.Base(path))
	anyHas := func(keys ...string) bool { return servers.Any(func(e *tree.Node) bool { return e.Has(keys...) }) }
	anyOfType := func(t string) bool { return servers.Any(func(e *tree.Node) bool { return e.Get("type").Says(t) }) }
	switch {
	case root.Has("mcp_servers") && format == "toml":
		return Codex
	case root.Has("mcp_servers") && format == "yaml":
		return Hermes
	case root.Has("numStartups") || root.Get("projects").Any(func(p *tree.Node) bool { return p.Has("mcpServers") }):
		return ClaudeCode
	case anyHas("httpUrl", "trust", "includeTools", "excludeTools") || root.Get("mcp").Has("allowed", "excluded"):
		return Gemini
	case servers == nil && root.Has("context_servers"):
		return Zed
	case servers == nil && (root.Has("servers") || root.Get("mcp").Has("servers")):
		return VSCode
	case servers == nil && root.Has("mcp"):
		return OpenCode
	case anyHas("transportType"):
		return Cline
	case anyOfType("ws") && anyOfType("streamable-http"):
		// No other host takes both.
		return ClaudeCode
	}
	hosts := []string{ClaudeCode, ClaudeDesktop, Gemini}
	if i := slices.IndexFunc(hosts, func(host string) bool { return strings.HasPrefix(name, host) }); i >= 0 {
		return hosts[i]
	}
	return ""
}

// Section returns the keys of the object that holds a host's servers.
func Section(host string, root *tree.Node) []string {
	switch host {
	case Codex, Hermes:
		return []string{"mcp_servers"}
	case OpenCode:
		return []string{"mcp"}
	case Zed:
		return []string{"context_servers"}
	case VSCode:
		if root.Get("mcp").Has("servers") {
			return []string{"mcp", "servers"}
		}
		if root.Has("servers") || !root.Has("mcpServers") {
			return []string{"servers"}
		}
	}
	return []string{"mcpServers"}
}

// Entry is a server in toolsift's own form.
type Entry struct {
	Name string
	// Keys lead to the entry in its file.
	Keys []string
	Node *tree.Node
	// OffIn names a project for which Claude Code has the server switched off.
	OffIn string
	// Skip says why the entry cannot be used.
	Skip *tree.Error
}

// File is a parsed file and its surroundings.
type File struct {
	Root *tree.Node
	Host string
	// Projects are the folders whose part of Claude Code's user file applies, the likeliest first. Nil takes every part.
	Projects []string
	// Off names servers that the host has switched off in another file.
	Off []string
}

// Entries translates the file's servers, changing Root as it does so. Of two with one name, the later counts.
func (f File) Entries() ([]Entry, *tree.Error) {
	sections := [][]string{Section(f.Host, f.Root)}
	projects := f.projectKeys()
	for _, key := range projects {
		sections = append(sections, []string{"projects", key, "mcpServers"})
	}
	var entries []Entry
	for _, keys := range sections {
		section := f.Root.Get(keys...)
		if section != nil && !section.Is(tree.Object) && !section.Is(tree.Null) {
			return nil, section.Errorf(`%q is %s; it must be an object, such as {"NAME": {"command": "..."}}`, keys[len(keys)-1], section.Kind)
		}
		for _, member := range section.All() {
			e := Entry{Name: member.Key, Keys: append(slices.Clone(keys), member.Key), Node: member.Value}
			if !e.Node.Is(tree.Object) {
				e.Skip = e.Node.Errorf(`the entry is %s; it must be an object with a "command" or a "url"`, e.Node.Kind)
			} else {
				f.translate(&e)
				for _, key := range projects {
					if (len(keys) == 1 || keys[1] == key) && f.Root.Get("projects", key, "disabledMcpServers").Lists(e.Name) {
						e.OffIn = key
					}
				}
				e.disableIf(e.OffIn != "" || slices.Contains(f.Off, e.Name))
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// projectKeys finds the nearest project that holds one of the folders, or else all of them.
func (f File) projectKeys() []string {
	var all []string
	for _, project := range f.Root.Get("projects").All() {
		all = append(all, project.Key)
	}
	if f.Host != ClaudeCode {
		return nil
	} else if f.Projects == nil {
		return all
	}
	for _, folder := range f.Projects {
		for previous := ""; folder != previous; previous, folder = folder, filepath.Dir(folder) {
			if i := slices.IndexFunc(all, func(key string) bool { return filepath.Clean(key) == folder }); i >= 0 {
				return all[i : i+1]
			}
		}
	}
	return nil
}
