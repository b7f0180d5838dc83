package snippet

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolsift/toolsift/router/config"
)

func TestTheConfigReaderUnderstandsEachSnippet(t *testing.T) {
	const program, address = `C:\Program Files\tool "sift".exe`, "https://tools.example.com/mcp"
	args := []string{"stdio", "--data-dir", "/home/ada's data & more"}
	for _, host := range Hosts() {
		if host.Name == "Claude Code" {
			continue // its snippets are commands
		}
		read := func(text string) config.Server {
			path := filepath.Join(t.TempDir(), cmp.Or(map[string]string{"Codex": "config.toml", "Hermes": "config.yaml"}[host.Name], "mcp.json"))
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			cfg, err := config.Load(path)
			if err != nil || len(cfg.Servers) != 1 {
				t.Fatalf("%s: %v, %+v from\n%s", host.Name, err, cfg, text)
			}
			return cfg.Servers[0]
		}
		if got := read(host.Stdio(program, args)); got.Command != program || !slices.Equal(got.Args, args) {
			t.Errorf("%s starts %q %q", host.Name, got.Command, got.Args)
		}
		if host.HTTP == nil {
			continue
		}
		if got := read(host.HTTP(address, "secret")); got.URL != address || got.Headers["Authorization"] != "Bearer secret" {
			t.Errorf("%s dials %q with %q", host.Name, got.URL, got.Headers)
		}
	}
}

func TestAShellReadsACommandsWordsBack(t *testing.T) {
	words := []string{"plain", "two words", "ada's", `$HOME; "x" \`, "`id`", "*", ""}
	out, err := exec.Command("sh", "-c", Command(append([]string{"printf", `%s|`}, words...)...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("the shell read %q, %v; want %q", out, err, want)
	}
}
