package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/toolsift/toolsift/catalogs/lint"
)

func (s *site) grades(args ...string) (report lint.Report) {
	s.t.Helper()
	must(0, json.Unmarshal([]byte(s.output(append([]string{"lint", "--json"}, args...)...)), &report))
	return report
}

func rulesOf(tool lint.Tool) (rules string) {
	for _, finding := range tool.Findings {
		rules += finding.Rule + " "
	}
	return rules
}

func TestLintGradesTheWorkspaceAndAWorseCopy(t *testing.T) {
	t.Parallel()
	s := newSite(t, object{"mcpServers": object{"ws": object{"builtin": "workspace", "root": ".", "exec": true}}})
	good := s.grades("--config", s.configPath, "--data-dir", s.dataDir, "--min-score", "90").Servers[0]
	for _, tool := range good.Tools {
		if tool.Grade != "A" || len(good.Tools) != 8 {
			t.Errorf("of %d tools, %+v", len(good.Tools), tool)
		}
	}

	var copied struct{ Tools []object }
	listed := s.stdio(dial{}).request("tools/list", "{}").Result
	must(0, json.Unmarshal(regexp.MustCompile(`RE2 regular expression[^"]*`).ReplaceAll(listed, []byte("What to find.")), &copied))
	for _, tool := range copied.Tools {
		delete(tool, "outputSchema")
		delete(tool, "annotations")
	}
	worse := s.grades(s.write("copy.json", string(must(json.Marshal(copied.Tools))))).Servers[0]
	for _, tool := range worse.Tools {
		wantIn(t, rulesOf(tool), "output-schema", "annotations-missing")
		if strings.HasSuffix(tool.Name, "_search") {
			wantIn(t, rulesOf(tool), "pattern-syntax")
		}
		if strings.Contains(tool.Name, "batch_") {
			wantIn(t, rulesOf(tool), "batch-item-failure")
		}
		if tool.Grade < "C" || worse.Grade < "C" || len(worse.Tools) != 8 {
			t.Errorf("in a copy of %d tools with the grade %s, %+v", len(worse.Tools), worse.Grade, tool)
		}
	}
}

func TestLintReadsRecordedErrorsAndCountsAServerThatIsDown(t *testing.T) {
	t.Parallel()
	s := newSite(t, object{"mcpServers": object{"t": testServer(), "dead": testServer("-exit", "3")}})
	s.run("call", "t__raw", `{"result": {"isError": true, "content": [{"type": "text", "text": "Error 500"}]}}`)
	stdout, stderr, status := s.run("lint", "--config", s.configPath, "--data-dir", s.dataDir, "--min-score", "1")
	wantIn(t, stdout, `error-next-step: 1 of 1 recorded errors give no next step, such as "Error 500"`)
	wantIn(t, stderr, `Server "dead" is down`, "cannot be graded: 1")
	if status != 1 {
		t.Errorf("the status is %d", status)
	}
}
