package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolsift/toolsift/router/config/internal/dialect"
	"github.com/toolsift/toolsift/router/config/internal/tree"
)

func (r *reader) readServers() *tree.Error {
	cwd, _ := os.Getwd()
	entries, fault := r.entries([]string{r.workspace, cwd})
	if fault != nil {
		return fault
	}
	byName := map[string]dialect.Entry{}
	for _, entry := range entries {
		if guards(entry.Name) && !entry.Node.Has("command", "url", "builtin") {
			return entry.Node.Errorf("%q stands among the servers; move it to the top level", entry.Name)
		}
		byName[entry.Name] = entry
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := r.readServer(byName[name])
		if s.skip != nil {
			r.reportServer(Problem{Server: name, Skipped: true, Self: s.selfConfig != ""}, s.skip)
			continue
		}
		for _, warning := range s.warnings {
			r.reportServer(Problem{Server: name}, warning)
		}
		r.cfg.Servers = append(r.cfg.Servers, s.Server)
	}
	return nil
}

func (r *reader) reportServer(problem Problem, fault *tree.Error) {
	subject := fmt.Sprintf("server %q", problem.Server)
	if problem.Skipped {
		subject += " is skipped"
	}
	problem.Message = r.locate(&tree.Error{Line: fault.Line, Message: subject + ": " + fault.Message})
	r.cfg.Problems = append(r.cfg.Problems, problem)
}

// entries returns the file's servers in toolsift's own form.
func (r *reader) entries(projects []string) ([]dialect.Entry, *tree.Error) {
	file := dialect.File{Root: r.root, Host: r.host, Projects: projects}
	if r.place.Host == dialect.ClaudeCode && r.place.Project != "" {
		file.Off = r.rejectedInClaudeCode()
	}
	return file.Entries()
}

// rejectedInClaudeCode lists the servers of a project's .mcp.json that the project's settings switch off.
func (r *reader) rejectedInClaudeCode() []string {
	var names []string
	for _, name := range []string{"settings.json", "settings.local.json"} {
		text, err := r.readText(filepath.Join(r.place.Project, ".claude", name))
		if err != nil {
			continue
		}
		settings, _ := tree.Parse("json", text)
		if list := settings.Get("disabledMcpjsonServers"); list != nil {
			for _, item := range list.Items {
				names = append(names, item.Text)
			}
		}
	}
	return names
}
