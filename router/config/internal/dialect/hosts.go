package dialect

import (
	"cmp"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/toolsift/toolsift/router/config/internal/tree"
)

var (
	bareVariable     = regexp.MustCompile(`\$[A-Za-z_]\w*`)
	commandLine      = regexp.MustCompile(`^[\w.-]+( +[^\s"'|&;<>]+)+$`)
	openCodeVariable = regexp.MustCompile(`\{(env|file):([^}]+)\}`)
)

func (f File) translate(e *Entry) {
	switch f.Host {
	case ClaudeCode:
		if e.Node.Has("url") && !e.Node.Has("type", "command") {
			e.Skip = e.Node.Errorf(`it has a "url" but no "type", so Claude Code does not use it; add "type": "http"`)
		}
	case ClaudeDesktop:
		e.Node.Respell(literal)
	case Cline:
		e.rename("transportType", "type")
		e.timeout("timeout", "callTimeout", "s")
	case Codex:
		e.codex()
	case Gemini:
		e.Node.Respell(braced)
		allowed := f.Root.Get("mcp", "allowed")
		e.disableIf(f.Root.Get("mcp", "excluded").Lists(e.Name) || allowed.Is(tree.List) && !allowed.Lists(e.Name))
	case Hermes:
		e.hermes()
	case OpenCode:
		e.openCode(f.Root)
	case VSCode:
		e.inputDefaults(cmp.Or(f.Root.Get("inputs"), f.Root.Get("mcp", "inputs")))
		// VS Code falls back to SSE.
		if e.Node.Get("type").Says("http") {
			e.Node.Get("type").Text = "auto"
		}
	case Zed:
		e.zed()
	}
	e.common()
}

// literal protects the text of a host that expands no variables.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// braced respells Gemini's $NAME. A lower-case name that is not set is likelier part of a password.
func braced(text string) string {
	return bareVariable.ReplaceAllStringFunc(text, func(written string) string {
		if _, set := os.LookupEnv(written[1:]); set || written == strings.ToUpper(written) {
			return "${" + written[1:] + "}"
		}
		return written
	})
}

// common takes the spellings that mean the same wherever they appear.
func (e *Entry) common() {
	if e.Node.Has("httpUrl") {
		e.Node.Take("url")
		e.rename("httpUrl", "url")
		e.defaultToHTTP()
	}
	e.rename("serverUrl", "url")
	e.rename("transport", "type")
	e.rename("includeTools", "allowTools")
	e.rename("excludeTools", "denyTools")
	e.rename("disabledTools", "denyTools")
	e.rename("alwaysAllow", "autoApprove")
	if trust := e.Node.Take("trust"); trust.Says("true") {
		e.extend("autoApprove", trust.New(tree.String, "*"))
	}
	if enabled := e.Node.Take("enabled"); enabled != nil {
		on := e.boolean("enabled", enabled)
		e.disableIf(!on)
	}
	if auth := e.Node.Get("auth"); auth.Is(tree.Object) {
		inner := Entry{Node: auth}
		inner.rename("CLIENT_ID", "clientId")
		inner.rename("CLIENT_SECRET", "clientSecret")
		e.rename("auth", "oauth")
	}
	if oauth := e.Node.Get("oauth"); oauth.Is(tree.Object) {
		inner := Entry{Node: oauth}
		inner.rename("client_id", "clientId")
		inner.rename("client_secret", "clientSecret")
		if scope := oauth.Take("scope"); scope != nil {
			for word := range strings.FieldsSeq(scope.Text) {
				inner.extend("scopes", scope.New(tree.String, word))
			}
		}
		if oauth.Take("enabled").Says("false") {
			e.Node.Set("oauth", oauth.New(tree.Bool, "false"))
		}
	}
	if kind := e.Node.Get("type"); kind != nil {
		switch strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(kind.Text)) {
		case "streamablehttp":
			kind.Text = "http"
		case "websocket":
			kind.Text = "ws"
		}
	}
	for _, key := range []string{"headersHelper", "authProviderType"} {
		if value := e.Node.Get(key); value != nil {
			e.Skip = value.Errorf(`only its host can sign in by %q; give it "headers" or "oauth" instead`, key)
		}
	}
	e.splitCommand()
	e.timeout("timeout", "callTimeout", "ms")
	e.Node.Respell(func(text string) string { return strings.ReplaceAll(text, "${env:", "${") })
}

// splitCommand takes a plain command line, such as "npx -y notes", in "command", as Cursor does. A path with spaces stays whole.
func (e *Entry) splitCommand() {
	command := e.Node.Get("command")
	if !command.Is(tree.String) {
		return
	}
	if command.Text = strings.TrimSpace(command.Text); !commandLine.MatchString(command.Text) {
		return
	}
	if _, err := exec.LookPath(command.Text); err == nil {
		return
	}
	words, args := strings.Fields(command.Text), e.Node.Take("args")
	command.Text = words[0]
	for _, word := range words[1:] {
		e.extend("args", command.New(tree.String, word))
	}
	if args.Is(tree.List) {
		e.extend("args", args.Items...)
	} else {
		e.Node.Set("args", args)
	}
}

func (e *Entry) codex() {
	e.Node.Respell(literal)
	e.rename("http_headers", "headers")
	e.rename("enabled_tools", "allowTools")
	e.rename("disabled_tools", "denyTools")
	e.timeout("startup_timeout_ms", "startTimeout", "ms")
	e.timeout("startup_timeout_sec", "startTimeout", "s")
	e.timeout("tool_timeout_sec", "callTimeout", "s")
	if names := e.Node.Take("env_vars"); names != nil {
		for _, name := range names.Items {
			if name.Has("name") {
				name = name.Get("name")
			}
			if !e.Node.Get("env").Has(name.Text) {
				e.put("env", name.Text, name.New(tree.String, "${"+name.Text+"}"))
			}
		}
	}
	if name := e.Node.Take("bearer_token_env_var"); name != nil {
		e.put("headers", "Authorization", name.New(tree.String, "Bearer ${"+name.Text+"}"))
	}
	for _, header := range e.Node.Take("env_http_headers").All() {
		e.put("headers", header.Key, header.Value.New(tree.String, "${"+header.Value.Text+"}"))
	}
	if scopes := e.Node.Take("scopes"); scopes != nil {
		e.put("oauth", "scopes", scopes)
	}
	tools := e.Node.Take("tools")
	for _, tool := range tools.All() {
		if tool.Value.Get("approval_mode").Says("approve") {
			e.extend("autoApprove", tool.Value.New(tree.String, tool.Key))
		}
	}
	excepted := tools.Any(func(tool *tree.Node) bool { return !tool.Get("approval_mode").Says("approve") })
	if mode := e.Node.Take("default_tools_approval_mode"); mode.Says("approve") && !excepted {
		e.extend("autoApprove", mode.New(tree.String, "*"))
	}
	e.defaultToHTTP()
}

func (e *Entry) hermes() {
	e.rename("transport", "type")
	e.timeout("timeout", "callTimeout", "s")
	e.timeout("connect_timeout", "startTimeout", "s")
	if e.Node.Get("auth").Says("oauth") {
		e.Node.Take("auth")
	}
	tools := e.Node.Take("tools")
	for _, filter := range tools.All() {
		if name := *filter.Value; name.Kind == tree.String {
			filter.Value.Kind, filter.Value.Items = tree.List, []*tree.Node{&name}
		}
	}
	if include := tools.Get("include"); include != nil && !include.Is(tree.Null) {
		e.Node.Set("allowTools", include)
	} else {
		e.Node.Set("denyTools", tools.Get("exclude"))
	}
	e.defaultToHTTP()
}

func (e *Entry) openCode(root *tree.Node) {
	e.Node.Respell(func(text string) string { return openCodeVariable.ReplaceAllString(literal(text), "$${$1:$2}") })
	if kind := e.Node.Get("type"); kind.Says("local") || kind.Says("remote") {
		e.Node.Take("type")
	}
	if command := e.Node.Get("command"); command.Is(tree.List) && len(command.Items) > 0 {
		e.Node.Set("command", command.Items[0])
		e.extend("args", command.Items[1:]...)
	}
	e.rename("environment", "env")
	e.timeout("timeout", "startTimeout", "ms")
	// These two sections name a tool as server_tool.
	for _, rule := range slices.Concat(root.Get("tools").All(), root.Get("permission").All()) {
		tool, ours := strings.CutPrefix(rule.Key, e.Name+"_")
		if rule.Key == e.Name+"*" {
			tool, ours = "*", true
		}
		switch {
		case !ours:
		case rule.Value.Says("false"), rule.Value.Says("deny"):
			e.extend("denyTools", rule.Value.New(tree.String, tool))
		case rule.Value.Says("allow") && !strings.Contains(tool, "*"):
			e.extend("autoApprove", rule.Value.New(tree.String, tool))
		}
	}
}

// inputDefaults writes the defaults of VS Code's prompts into their placeholders.
func (e *Entry) inputDefaults(inputs *tree.Node) {
	if inputs == nil {
		return
	}
	for _, input := range inputs.Items {
		if id, fallback := input.Get("id"), input.Get("default"); id != nil && fallback != nil && !strings.Contains(fallback.Text, "}") {
			name := "${input:" + id.Text
			e.Node.Respell(func(text string) string { return strings.ReplaceAll(text, name+"}", name+":-"+fallback.Text+"}") })
		}
	}
}

func (e *Entry) zed() {
	if command := e.Node.Get("command"); command.Is(tree.Object) {
		e.Node.Set("args", command.Get("args"))
		e.Node.Set("env", command.Get("env"))
		e.Node.Set("timeout", command.Get("timeout"))
		e.Node.Set("command", command.Get("path"))
	}
	if !e.Node.Has("command", "url") {
		e.Skip = e.Node.Errorf(`a Zed extension starts it, and the file holds no "command"`)
	}
	e.Node.Take("source")
	e.Node.Take("settings")
	e.Node.Respell(literal)
	e.timeout("timeout", "callTimeout", "s")
	e.defaultToHTTP()
}
