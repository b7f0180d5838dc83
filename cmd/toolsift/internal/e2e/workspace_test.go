package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestANewcomerGetsTheReadToolsAsCore(t *testing.T) {
	t.Parallel()
	s := newSite(t, object{"toolSearch": object{"mode": "on"}})
	s.write("hello.txt", "hello")
	c := s.serve("--workspace", ".").ws(dial{})
	if names := c.toolNames(); len(names) != 6 || !slices.Contains(names, "workspace__fast_read") {
		t.Errorf("the tools are %v", names)
	}
	wantIn(t, c.call("workspace__fast_read", `{"path": "hello.txt"}`).text(), "1\thello")
	s.record(object{"server": "workspace", "tool": "fast_read", "status": "ok"})
	wantIn(t, c.call("workspace__fast_tree", `{"path": "data"}`).text(), "private to toolsift")
}

func TestTheWorkspaceShellAsksAndBelongsToItsCaller(t *testing.T) {
	t.Parallel()
	config := object{"mcpServers": object{"ws": object{"builtin": "workspace", "root": ".", "exec": true}}}
	s := newSite(t, config)
	if stdout, _, status := s.run("call", "ws__warm_exec", `{"command": "echo ran"}`); status == 0 || !strings.Contains(stdout, "approv") {
		t.Errorf("a command that nobody approved gave %s", stdout)
	}

	config["policy"] = object{"allow": []string{"ws__*"}}
	s.writeConfig(config)
	token := strings.TrimSpace(s.output("token", "create", "other"))
	relay := s.serve()
	relay.ws(dial{}).call("ws__warm_exec", `{"command": "export OWNER=first"}`)
	const show = `{"name": "ws__warm_exec", "arguments": {"command": "echo \"<$OWNER$TOOLSIFT_TOKEN>\""}, "_meta": {"toolsift/caller": "default"}}`
	wantIn(t, relay.http(dial{}).request("tools/call", show).text(), "<first>")
	wantIn(t, relay.ws(dial{token: token}).request("tools/call", show).text(), "<>")
}

func TestTheWorkspaceCommandServesAnyClient(t *testing.T) {
	t.Parallel()
	s := newSite(t, object{})
	s.output("servers")
	cmd := exec.Command(toolsiftPath, "workspace", "--root", s.dir, "--data-dir", s.dataDir, "--exec")
	session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil))
	for tool, c := range map[string]struct {
		arguments object
		want      string
	}{
		"fast_tree": {object{}, "./\n  config.json\n"},
		"warm_exec": {object{"command": "ls"}, "config.json\ndata\n"},
	} {
		result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: c.arguments}))
		wantIn(t, result.Content[0].(*mcp.TextContent).Text, c.want)
	}
	if err := session.Close(); err != nil {
		t.Errorf("at the end of its input: %v", err)
	}
}
