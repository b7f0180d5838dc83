// Package importer moves the servers that hosts already have into toolsift's config.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/router/admin"
	"github.com/toolsift/toolsift/router/config"
)

// Options say what to import, and where to.
type Options struct {
	// Files are read in place of those that are found.
	Files []string
	// Project also takes the servers that belong to the working directory's project.
	Project bool
	// Config and DataDir, when empty, are the default ones.
	Config, DataDir string
	// DryRun writes nothing. Apply also edits the hosts' files.
	DryRun, Apply bool

	executable string
}

// complete makes every path that goes into a host's entry absolute, since hosts start toolsift anywhere.
func (o *Options) complete() (err error) {
	if o.Config = cmp.Or(o.Config, config.DefaultPath()); o.Config == "" {
		return errors.New("there is no config directory, since HOME is not set; set it, or name a file with --config")
	}
	if o.DataDir == "" {
		if o.DataDir, err = admin.DefaultDataDir(); err != nil {
			return err
		}
	}
	if o.executable, err = os.Executable(); err != nil {
		return err
	}
	// A package manager's link outlives the version that it points to.
	if link, err := exec.LookPath("toolsift"); err == nil && samePath(link, o.executable) {
		o.executable = link
	}
	for _, path := range []*string{&o.Config, &o.DataDir, &o.executable} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	return nil
}

// Report says what was done, or in a dry run what would be.
type Report struct {
	Config string   `json:"config"`
	Files  []*File  `json:"files"`
	Notes  []string `json:"notes"`
}

// File is the outcome for one host's file.
type File struct {
	Path    string   `json:"path"`
	Host    string   `json:"host"`
	Servers []Server `json:"servers"`
	// Entry is toolsift's entry, in the file's own syntax.
	Entry string `json:"entry,omitempty"`
	// Applied says that the file holds Entry and none of the imported servers; Backup, where it was saved if this run changed it.
	Applied bool   `json:"applied"`
	Backup  string `json:"backup,omitempty"`
	Error   string `json:"error,omitempty"`

	source *config.HostFile
	// moved holds the keys of the entries that toolsift takes over.
	moved [][]string
}

// The statuses of a Server.
const (
	Added   = "added"
	Joined  = "joined"
	Present = "present"
	Left    = "left"
)

// Server is the outcome for one entry.
type Server struct {
	Name string `json:"name"`
	// As is its name in toolsift's config.
	As        string   `json:"as,omitempty"`
	Status    string   `json:"status"`
	Reason    string   `json:"reason,omitempty"`
	Disabled  bool     `json:"disabled,omitempty"`
	Variables []string `json:"variables,omitempty"`
}

// Failed reports whether some file could not be read or edited.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Files, func(f *File) bool { return f.Error != "" })
}

// Run imports. A host's file that cannot be read or edited is noted in the report, and the others go on.
func Run(o Options) (*Report, error) {
	cwd, err := os.Getwd()
	if err = cmp.Or(err, o.complete()); err != nil {
		return nil, err
	}
	target, err := openTarget(o.Config)
	if err != nil {
		return nil, err
	}
	report := &Report{Config: o.Config, Files: []*File{}, Notes: []string{}}
	for _, path := range report.sources(o, cwd) {
		file := &File{Path: path, Servers: []Server{}}
		if file.source, err = config.ReadHostFile(path); err != nil {
			file.Error = err.Error()
		} else if report.take(file, target, cwd, o.Project); len(file.Servers) == 0 && len(o.Files) == 0 {
			continue
		} else if len(file.Servers) == 0 && !atHostsPlace(file.Path, cwd) {
			file.Error = "it lists no MCP servers, and is left alone; name a host's MCP file, or none to have them found"
		}
		report.Files = append(report.Files, file)
	}
	// The hosts give their servers up only once the config holds them.
	if err := target.save(o.DryRun); err != nil {
		return nil, err
	}
	for _, file := range report.Files {
		if file.Error == "" {
			if err := file.connect(o, target.variables); err != nil {
				file.Error = fmt.Sprintf("%s is left as it was: %v; make the change by hand", file.Path, err)
			}
		}
	}
	report.noteVariables(target.variables)
	return report, nil
}

func (r *Report) sources(o Options, cwd string) []string {
	paths := o.Files
	if len(paths) == 0 {
		home, _ := os.UserHomeDir()
		paths = existing(userFiles(runtime.GOOS, home, os.Getenv))
		for _, path := range existing(projectFiles(cwd)) {
			switch {
			case slices.Contains(paths, path):
			case o.Project || samePath(cwd, home):
				paths = append(paths, path)
			default:
				r.note("%s belongs to this project, and is not imported without --project.", path)
			}
		}
	}
	var distinct []string
	for _, path := range paths {
		if samePath(path, o.Config) {
			r.note("%s is the config itself, and is not imported.", path)
		} else if !slices.ContainsFunc(distinct, func(seen string) bool { return samePath(seen, path) }) {
			distinct = append(distinct, path)
		}
	}
	return distinct
}

// take merges one file's servers into the target.
func (r *Report) take(file *File, target *target, cwd string, project bool) {
	file.Path, file.Host = file.source.Path, file.source.Host
	if guards := file.source.Guards; len(guards) > 0 {
		r.note("Only servers are imported: copy %s from %s yourself.", strings.Join(guards, ", "), file.Path)
	}
	for _, entry := range file.source.Entries {
		server := Server{Name: entry.Name, Status: Left}
		switch within, _ := filepath.Rel(entry.Project, cwd); {
		case entry.SelfConfig != "":
			server.Reason = "it is toolsift itself"
		case entry.Project != "" && (!project || !filepath.IsLocal(within)):
			server.Reason = fmt.Sprintf("it belongs to %s; run import --project there", entry.Project)
		case entry.Skip != "":
			server.Reason = entry.Skip
		case entry.OffIn != "":
			server.Reason = fmt.Sprintf("it is switched off for %s, and behind toolsift it would be on there", entry.OffIn)
		default:
			server = target.merge(file.source, entry)
			file.moved = append(file.moved, entry.Keys)
		}
		file.Servers = append(file.Servers, server)
	}
}

// noteVariables warns of the one host that has no way to hand variables on.
func (r *Report) noteVariables(variables []string) {
	names := environmentNames(variables)
	if len(names) > 0 && slices.ContainsFunc(r.Files, func(f *File) bool { return f.Host == "claude-desktop" }) {
		r.note(`Claude Desktop does not pass on your shell's variables. For the servers that use %s to work there, add those to its entry's "env".`, strings.Join(names, ", "))
	}
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}
