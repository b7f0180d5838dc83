package importer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/cmd/toolsift/internal/importer/edit"
	"github.com/toolsift/toolsift/router/config"
)

// connect works out toolsift's entry for the host and, if asked, puts it in place of the imported ones.
func (f *File) connect(o Options, variables []string) error {
	before, err := os.ReadFile(f.Path)
	if err != nil {
		return err
	}
	document, err := edit.Open(f.source.Format, before)
	if err != nil {
		return err
	}
	keys := f.entryKeys(o.Config)
	previous := document.Get(keys...)
	entry := hostEntry(f.Host, parseObject(previous), o, variables).json()
	if f.Entry, err = render(f.source.Format, keys, withoutOwnVariables(entry)); err != nil {
		return err
	}
	if f.Applied = len(f.moved) == 0 && edit.Equal(previous, entry); f.Applied || !o.Apply || o.DryRun {
		return nil
	}
	if err := document.Remove(f.moved...); err != nil {
		return err
	}
	if err := document.Set(keys, entry); err != nil {
		return err
	}
	after, err := document.Bytes()
	if err != nil {
		return err
	}
	f.Backup, err = applyChange(change{Path: f.Path, Format: f.source.Format, Removed: f.moved, Set: keys}, before, after)
	f.Applied = err == nil
	return err
}

// entryKeys finds the entry that already starts toolsift on this config, or else a free name.
func (f *File) entryKeys(configPath string) []string {
	var taken []string
	for _, entry := range f.source.Entries {
		if entry.Project == "" && entry.SelfConfig != "" && samePath(entry.SelfConfig, configPath) {
			return entry.Keys
		}
		taken = append(taken, entry.Name)
	}
	name := "toolsift"
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprint("toolsift-", n)
	}
	return append(slices.Clone(f.source.Section), name)
}

// hostEntry completes toolsift's entry, keeping the flags and variables that the user has given it.
func hostEntry(host string, entry *object, o Options, variables []string) *object {
	args := slices.Concat(field[[]string](entry, "command"), field[[]string](entry, "args"))
	if i := slices.Index(args, "stdio"); i >= 0 {
		args = args[i:]
	} else {
		args = []string{"stdio"}
	}
	for _, flag := range [][]string{{"--config", o.Config}, {"--data-dir", o.DataDir}} {
		if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, flag[0]) || strings.HasPrefix(arg, "--relay") }) {
			args = append(args, flag...)
		}
	}
	envKey := "env"
	switch host {
	case "opencode":
		envKey = "environment"
		entry.set("type", "local")
		entry.set("command", append([]string{o.executable}, args...))
	case "claude-code", "cursor", "vscode":
		entry.set("type", "stdio")
		fallthrough
	default:
		entry.set("command", o.executable)
		entry.set("args", args)
	}
	entry.remove("disabled")
	entry.remove("enabled")

	env := parseObject(entry.values[envKey])
	env.set("PATH", searchPath(field[string](env, "PATH")))
	for _, name := range variables {
		if value := handOn(host, name); value != "" && !env.has(config.StandIn(name)) {
			env.set(config.StandIn(name), value)
		}
	}
	entry.set(envKey, env.json())
	if names := environmentNames(variables); host == "codex" && len(names) > 0 {
		listed := field[[]any](entry, "env_vars")
		for _, name := range names {
			if !slices.Contains(listed, any(name)) {
				listed = append(listed, name)
			}
		}
		entry.set("env_vars", listed)
	}
	return entry
}

// handOn returns the placeholder by which a host passes toolsift a value that it would not inherit:
// the host's workspace, the answer to a prompt, or a variable that the host withholds from servers.
func handOn(host, name string) string {
	switch {
	case name == "workspaceFolder":
		if host == "cursor" || host == "vscode" {
			return "${workspaceFolder}"
		}
	case strings.Contains(name, ":"):
		if host == "vscode" {
			return "${" + name + "}"
		}
	case host == "cursor", host == "windsurf", host == "cline":
		return "${env:" + name + "}"
	case host == "gemini", host == "hermes", host == "kiro":
		return "${" + name + "}"
	}
	return ""
}

func environmentNames(variables []string) []string {
	return slices.DeleteFunc(slices.Clone(variables), func(name string) bool {
		return name == "workspaceFolder" || strings.Contains(name, ":")
	})
}

// searchPath adds the shell's PATH, which desktop apps do not have, to the one that an entry holds.
func searchPath(existing string) string {
	shell := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	return strings.Join(union(filepath.SplitList(existing), shell), string(filepath.ListSeparator))
}

// withoutOwnVariables hides, for printing, the values that the user has added to the entry, such as a token.
func withoutOwnVariables(data []byte) []byte {
	entry := parseObject(data)
	for _, key := range []string{"env", "environment"} {
		env := parseObject(entry.values[key])
		for _, name := range env.keys {
			if name != "PATH" && !bytes.HasPrefix(env.values[name], []byte(`"${`)) {
				env.set(name, "(as it is)")
			}
			entry.set(key, env.json())
		}
	}
	return entry.json()
}

// render writes an entry as a file that holds nothing else.
func render(format string, keys []string, entry []byte) (string, error) {
	document, err := edit.Open(format, nil)
	if err != nil {
		return "", err
	}
	if err := document.Set(keys, entry); err != nil {
		return "", err
	}
	text, err := document.Bytes()
	return string(text), err
}
