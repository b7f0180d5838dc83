package importer

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// userFiles lists where hosts keep the servers that a user has in every project.
func userFiles(goos, home string, getenv func(string) string) []string {
	xdg := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	apps, zed := xdg, filepath.Join(xdg, "zed")
	var packaged []string
	switch goos {
	case "darwin":
		apps, zed = filepath.Join(home, "Library", "Application Support"), filepath.Join(home, ".config", "zed")
	case "windows":
		apps = cmp.Or(getenv("APPDATA"), filepath.Join(home, "AppData", "Roaming"))
		zed = filepath.Join(apps, "Zed")
		// Claude Desktop, when installed as a package, sees a private copy of the roaming folder.
		packages := filepath.Join(cmp.Or(getenv("LOCALAPPDATA"), filepath.Join(home, "AppData", "Local")), "Packages")
		folders, _ := os.ReadDir(packages)
		for _, folder := range folders {
			if strings.HasPrefix(folder.Name(), "Claude_") {
				packaged = append(packaged, filepath.Join(packages, folder.Name(), "LocalCache/Roaming/Claude/claude_desktop_config.json"))
			}
		}
	}
	return append(packaged,
		filepath.Join(apps, "Claude/claude_desktop_config.json"),
		filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"),
		filepath.Join(home, ".cursor/mcp.json"),
		filepath.Join(apps, "Code/User/mcp.json"),
		filepath.Join(apps, "Code - Insiders/User/mcp.json"),
		filepath.Join(apps, "VSCodium/User/mcp.json"),
		filepath.Join(home, ".kiro/settings/mcp.json"),
		filepath.Join(home, ".codeium/windsurf/mcp_config.json"),
		filepath.Join(home, ".gemini/settings.json"),
		filepath.Join(zed, "settings.json"),
		filepath.Join(cmp.Or(getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"),
		filepath.Join(cmp.Or(getenv("HERMES_HOME"), filepath.Join(home, ".hermes")), "config.yaml"),
		filepath.Join(xdg, "opencode/opencode.json"),
		filepath.Join(xdg, "opencode/opencode.jsonc"),
		filepath.Join(apps, "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
	)
}

// projectFiles lists where hosts keep one project's servers.
func projectFiles(folder string) []string {
	files := []string{
		".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".kiro/settings/mcp.json", ".gemini/settings.json",
		".zed/settings.json", ".codex/config.toml", "opencode.json", "opencode.jsonc",
	}
	for i, file := range files {
		files[i] = filepath.Join(folder, file)
	}
	return files
}

// atHostsPlace reports whether some host reads a file, for the user or for the project in cwd.
func atHostsPlace(path, cwd string) bool {
	home, _ := os.UserHomeDir()
	places := append(userFiles(runtime.GOOS, home, os.Getenv), projectFiles(cwd)...)
	return slices.ContainsFunc(places, func(place string) bool { return samePath(place, path) })
}

func existing(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

// samePath sees through links, and takes two spellings of a file that is not there yet.
func samePath(a, b string) bool {
	first, err := os.Stat(a)
	second, err2 := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || err == nil && err2 == nil && os.SameFile(first, second)
}
