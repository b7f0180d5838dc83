package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/toolsift/toolsift/router/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scratchHome(t *testing.T) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	return home
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// load reads text as the file at a path below a new home folder.
func load(t *testing.T, path, text string) (*config.Config, error) {
	t.Helper()
	return config.Load(write(t, filepath.Join(scratchHome(t), path), text))
}

func server(t *testing.T, cfg *config.Config, name string) config.Server {
	t.Helper()
	for _, s := range cfg.Servers {
		if s.Name == name {
			return s
		}
	}
	t.Fatalf("no server %q; the problems are %+v", name, cfg.Problems)
	return config.Server{}
}
