package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/cmd/toolsift/internal/importer/edit"
	"github.com/toolsift/toolsift/router/config"
)

const schemaFile = "config.schema.json"

// target is toolsift's config, with what is being merged into it.
type target struct {
	path     string
	document *edit.Document
	servers  []*merged
	// variables are the placeholders that its servers need filled.
	variables []string
}

type merged struct {
	name  string
	entry *object
	// kept marks a server that the config already had; narrowed holds the filters that were tightened on it.
	kept     bool
	narrowed []string
	// given is the entry that was last merged into it, and file is where that came from.
	file  *config.HostFile
	given json.RawMessage
}

func openTarget(path string) (*target, error) {
	t := &target{path: path}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		t.document, err = edit.Open("json", []byte("{\n  \"$schema\": \"./"+schemaFile+"\"\n}\n"))
		return t, err
	} else if err != nil {
		return nil, err
	}
	file, err := config.ReadHostFile(path)
	if err == nil {
		_, err = config.Load(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (nothing was imported)", err)
	}
	if file.Format != "json" || file.Section[0] != "mcpServers" {
		return nil, fmt.Errorf(`%s is not a JSON file with "mcpServers"; give --config a file of toolsift's own`, path)
	}
	for _, entry := range file.Entries {
		t.servers = append(t.servers, &merged{name: entry.Name, entry: parseObject(entry.JSON), kept: true})
		t.variables = union(t.variables, entry.Variables)
	}
	t.document, err = edit.Open("json", data)
	return t, err
}

// merge adds an entry, or joins it with the one that reaches the same server.
func (t *target) merge(file *config.HostFile, from config.HostEntry) Server {
	entry := parseObject(from.JSON)
	t.variables = union(t.variables, from.Variables)
	outcome := Server{Name: from.Name, Variables: from.Variables}
	var remarks []string
	into := t.twin(file, from)
	switch {
	case into == nil:
		into = &merged{name: t.freeName(from.Name, cmp.Or(file.Host, "imported")), entry: entry}
		t.servers, outcome.Status = append(t.servers, into), Added
		if into.name != from.Name {
			remarks = []string{"another server has that name"}
		}
	case into.kept:
		outcome.Status, remarks = Present, into.narrow(entry)
	default:
		outcome.Status, remarks = Joined, into.join(entry)
	}
	if len(from.Dropped) > 0 {
		remarks = append(remarks, "not carried over: "+strings.Join(from.Dropped, ", "))
	}
	into.file, into.given = file, from.JSON
	outcome.As, outcome.Disabled, outcome.Reason = into.name, field[bool](into.entry, "disabled"), strings.Join(remarks, "; ")
	return outcome
}

// twin finds the server that an entry duplicates. Where one file lists a server twice with
// different settings, such as a read-only view of it, both are meant.
func (t *target) twin(file *config.HostFile, from config.HostEntry) *merged {
	var found *merged
	wanted := identity(parseObject(from.JSON))
	for _, m := range t.servers {
		if (found == nil || m.name == from.Name) && identity(m.entry) == wanted && (m.file != file || edit.Equal(m.given, from.JSON)) {
			found = m
		}
	}
	return found
}

// identity is the same for two entries that reach one server with one set of credentials.
func identity(entry *object) string {
	parts := map[string]any{}
	for _, key := range []string{"command", "args", "cwd", "env", "envFile", "inheritEnv", "url", "headers", "oauth", "builtin", "root", "exec"} {
		if value := field[any](entry, key); !slices.Contains([]string{"", "[]", "{}"}, string(entry.values[key])) {
			parts[key] = value
		}
	}
	text, _ := json.Marshal(parts)
	return string(text)
}

func (t *target) freeName(name, host string) string {
	candidate := name
	for n := 1; slices.ContainsFunc(t.servers, func(m *merged) bool { return m.name == candidate }); n++ {
		if candidate = name + "-" + host; n > 1 {
			candidate += fmt.Sprint("-", n)
		}
	}
	return candidate
}

// join combines two hosts' settings for one server, and says what that changes for either.
func (m *merged) join(other *object) []string {
	off, otherOff := field[bool](m.entry, "disabled"), field[bool](other, "disabled")
	agreed := edit.Equal(m.entry.values["autoApprove"], other.values["autoApprove"])
	// What a host allows for a server that it has switched off was never in force.
	if off && !otherOff {
		m.entry.remove("disabled")
		m.entry.remove("autoApprove")
	}
	if other.has("autoApprove") && (off || !otherOff) {
		m.entry.set("autoApprove", union(field[[]string](m.entry, "autoApprove"), field[[]string](other, "autoApprove")))
	}
	for _, key := range other.keys {
		if !m.entry.has(key) && !slices.Contains([]string{"disabled", "autoApprove", "allowTools", "denyTools", "type"}, key) {
			m.entry.set(key, other.values[key])
		}
	}
	remarks := m.narrow(other)
	if off != otherOff {
		remarks = append(remarks, "one host has it on and another off, so it is on")
	}
	if len(field[[]string](m.entry, "autoApprove")) > 0 && !agreed {
		remarks = append(remarks, "the tools that one host approves automatically are now approved for every host")
	}
	return remarks
}

// narrow keeps off every tool that either entry has off. It never opens anything, so it is safe on a user's own entry.
func (m *merged) narrow(other *object) []string {
	var remarks []string
	update := func(key string, list []string) {
		if !m.entry.has(key) || !slices.Equal(field[[]string](m.entry, key), list) {
			m.entry.set(key, list)
			m.narrowed, remarks = union(m.narrowed, []string{key}), []string{"the tools that it switches off are now off for every host"}
		}
	}
	if theirs := field[[]string](other, "denyTools"); len(theirs) > 0 {
		update("denyTools", union(field[[]string](m.entry, "denyTools"), theirs))
	}
	if ours, theirs := field[[]string](m.entry, "allowTools"), field[[]string](other, "allowTools"); ours != nil && theirs != nil {
		update("allowTools", union(covered(ours, theirs), covered(theirs, ours)))
	} else if theirs != nil {
		update("allowTools", theirs)
	}
	approved := field[[]string](other, "autoApprove")
	if m.kept && !field[bool](other, "disabled") && len(covered(approved, field[[]string](m.entry, "autoApprove"))) < len(approved) {
		remarks = append(remarks, `the config's own "autoApprove" stays as it is`)
	}
	return remarks
}

// covered returns the names that one of the patterns matches.
func covered(names, patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return catalogs.MatchName(pattern, name) })
	})
}

func (t *target) save(dryRun bool) error {
	changed := false
	for _, m := range t.servers {
		var err error
		if !m.kept {
			changed, err = true, t.document.Set([]string{"mcpServers", m.name}, m.entry.json())
		}
		for _, key := range m.narrowed {
			changed, err = true, errors.Join(err, t.document.Set([]string{"mcpServers", m.name, key}, m.entry.values[key]))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.path, err)
		}
	}
	if dryRun {
		return nil
	}
	if _, err := os.Stat(t.path); changed || err != nil {
		data, err := t.document.Bytes()
		if err != nil {
			return err
		}
		if err := replaceFile(t.path, data, private); err != nil {
			return err
		}
	}
	if edit.Equal(t.document.Get("$schema"), json.RawMessage(`"./`+schemaFile+`"`)) {
		return replaceFile(filepath.Join(filepath.Dir(t.path), schemaFile), config.Schema(), asBefore)
	}
	return nil
}
