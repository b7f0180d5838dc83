package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/router/config/internal/dialect"
	"github.com/toolsift/toolsift/router/config/internal/secret"
	"github.com/toolsift/toolsift/router/config/internal/tree"
)

const maxFileBytes = 64 << 20

// DefaultPath returns the file that is read when none is named: toolsift/config.json in the
// user's config directory. It returns "" for a user who has no such directory.
func DefaultPath() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "toolsift", "config.json")
}

// Load reads toolsift's own file or a host's. An empty path stands for DefaultPath, which may be absent.
//
// A file that cannot be parsed is an error, and so is a fault in what guards calls: policy, profiles,
// hooks, approver and pinning. Any other fault is one of the config's Problems.
func Load(path string) (*Config, error) {
	if path == "" {
		path = DefaultPath()
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			cfg := Default()
			cfg.files = []string{path}
			return cfg, nil
		}
	}
	r, err := open(path)
	if err != nil {
		return nil, err
	}
	return r.read()
}

// reader holds what is known about one file while it is read.
type reader struct {
	cfg    *Config
	root   *tree.Node
	format string
	// host is the dialect; place says whether the path, too, is that host's.
	host  string
	place dialect.Place
	// base anchors relative paths, and workspace is ${workspaceFolder}.
	base, workspace, home string
	// roaming marks a user's file, whose workspace is the working directory.
	roaming bool
	// hostEnv holds the variables that a host keeps in a .env beside its file.
	hostEnv map[string]string
	secrets secret.Set
}

func open(path string) (*reader, error) {
	home, _ := os.UserHomeDir()
	path, err := filepath.Abs(underHome(path, home))
	if err != nil {
		return nil, err
	}
	r := &reader{cfg: Default(), home: home, secrets: secret.Set{}}
	r.cfg.Path = path
	text, err := r.readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	r.format = tree.Format(path, text)
	var fault *tree.Error
	if r.root, fault = tree.Parse(r.format, text); fault != nil {
		return nil, errors.New(r.locate(fault))
	}

	r.place = dialect.Locate(path, home)
	r.host = cmp.Or(r.place.Host, dialect.Detect(r.root, path, r.format))
	r.base = cmp.Or(r.place.Project, filepath.Dir(path))
	r.workspace = r.base
	// A user's file serves whichever project the host has open, and only the working directory tells which.
	r.roaming = r.place.Project == "" && (r.place.Host != "" || sameFile(path, DefaultPath()))
	if cwd, err := os.Getwd(); err == nil && r.roaming {
		if r.workspace = cwd; r.place.Host != "" {
			r.base = cwd
		}
	}
	if r.place.Host == dialect.Hermes || r.place.Host == dialect.Gemini {
		r.hostEnv, _ = r.readEnv(filepath.Join(filepath.Dir(path), ".env"))
	}
	return r, nil
}

func (r *reader) read() (*Config, error) {
	fault := r.readSettings()
	if fault == nil {
		fault = r.readServers()
	}
	if fault != nil {
		return nil, errors.New(r.locate(fault))
	}
	r.cfg.Secrets = r.secrets.Sorted()
	return r.cfg, nil
}

// readText reads a file that the config depends on, and has Watch follow it.
func (r *reader) readText(path string) ([]byte, error) {
	r.cfg.files = append(r.cfg.files, path)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	if data, err = catalogs.DecodeText(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func (r *reader) locate(fault *tree.Error) string {
	return fmt.Sprintf("%s:%d: %s", r.cfg.Path, fault.Line, fault.Message)
}

func (r *reader) report(fault *tree.Error) {
	r.cfg.Problems = append(r.cfg.Problems, Problem{Message: r.locate(fault)})
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
