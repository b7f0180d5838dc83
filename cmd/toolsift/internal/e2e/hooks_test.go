package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsHooksWork(t *testing.T) {
	t.Parallel()
	page := string(must(os.ReadFile(filepath.Join(repoRoot, "docs/hooks.md"))))
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)[1]
	}
	s := newSite(t, object{})
	s.write("guard.sh", block("sh"))
	s.write("config.json", strings.Replace(block("jsonc"), "{", `{"mcpServers": {"db": {"command": "`+testserverPath+`"}},`, 1))
	build := exec.Command("go", "build", "-o", filepath.Join(s.dir, "masksecrets.wasm"), "./router/hooks/masksecrets")
	build.Dir, build.Env = repoRoot, append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	c := s.serve().ws(dial{})
	wantIn(t, c.bridge("db__echo", `{"sql": "DROP TABLE users"}`).text(), "Ask for a migration")
	s.record(object{"server": "db", "tool": "echo", "status": "blocked"})
	answer := c.bridge("db__echo", `{"id": 9007199254740993, "url": "postgres://app:hunter22@db/main"}`).text()
	wantIn(t, answer, "9007199254740993", "postgres://app:[masked]@db/main")
}
