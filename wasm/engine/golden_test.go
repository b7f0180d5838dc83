package engine_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine"
)

var update = flag.Bool("update", false, "write the golden files")

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := "testdata/" + name
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want := must(os.ReadFile(path)); !bytes.Equal(got, want) {
		t.Errorf("what a model reads has changed; if that is meant, run go test -update\n%s", udiff.Unified(path, "now", string(want), string(got)))
	}
}

func TestGoldenTools(t *testing.T) {
	golden(t, "bridge.golden", must(json.MarshalIndent(sample(func(s *catalogs.Settings) { s.ListingTokens = 0 }).Tools(), "", "  ")))
}

func TestGoldenListings(t *testing.T) {
	var text []byte
	for _, budget := range []int{15, 90, 200, 1500} {
		text = fmt.Appendf(text, "== %d tokens\n%s\n\n", budget, sample(func(s *catalogs.Settings) { s.ListingTokens = budget }).Listing())
	}
	golden(t, "listings.golden", text)
}

func TestGoldenAnswers(t *testing.T) {
	var text []byte
	ask := func(e *engine.Engine, name, arguments string) {
		text = fmt.Appendf(text, "== %s %s\n%s\n\n", name, arguments, e.Handle(name, []byte(arguments)).Text)
	}
	e := sample()
	ask(e, "tool_search", `{"query":"*"}`)
	ask(e, "tool_search", `{"query":"*","server":"github"}`)
	ask(e, "tool_search", `{"query":"*","server":"board","limit":4}`)
	ask(e, "tool_search", `{"query":"take a screenshot"}`)
	ask(e, "tool_search", `{"query":"搜索"}`)
	ask(e, "tool_search", `{"query":"send gmail email"}`)
	ask(e, "tool_search", `{"query":"order pizza, salad and lemonade for dinner tonight"}`)
	ask(e, "tool_describe", `{"names":["create_issue_comment","serch"]}`)
	ask(e, "tool_call", `{"name":"read_file","arguments":"{path: 1}"}`)
	ask(e.WithHealth(map[string]engine.Health{"mail": {Status: "starting"}, "files": {Status: "down", Reason: "exit\nstatus 1"}}), "tool_search", `{"query":"read"}`)
	golden(t, "answers.golden", text)
}
