package doctor

import (
	"fmt"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine"
)

// Search sizes what a model is sent with each request. Tokens are estimates.
type Search struct {
	Mode          string `json:"mode"`
	ToolsWithout  int    `json:"toolsWithout"`
	TokensWithout int    `json:"tokensWithout"`
	ToolsWith     int    `json:"toolsWith"`
	TokensWith    int    `json:"tokensWith"`
	// Auto says whether auto mode turns search on, whichever mode is set, and Reason says why.
	Auto   bool   `json:"auto"`
	Reason string `json:"reason"`
}

func (o Options) checkSearch(current *engine.Engine, settings catalogs.Settings) error {
	// A server that is still starting would put the bridge in the list, whatever the sizes.
	current, mode := current.WithHealth(nil), settings.Mode
	settings.Mode = "on"
	on, err := current.WithSettings(settings)
	if err != nil {
		return err
	}
	settings.Mode = "auto"
	auto, err := current.WithSettings(settings)
	if err != nil {
		return err
	}
	with, decision := on.Activation(), auto.Activation()
	s := &Search{
		Mode: mode, ToolsWithout: with.Tools, TokensWithout: with.TokensAll, ToolsWith: len(on.Tools()), TokensWith: with.TokensListed,
		Auto: decision.Active, Reason: decision.Reason,
	}
	verdict := map[bool]string{true: "on", false: "off"}[s.Auto]
	if mode == "auto" {
		verdict = "auto mode turns search " + verdict
	} else {
		verdict = fmt.Sprintf("the mode is %q; auto would turn search %s", mode, verdict)
	}
	o.Found(Check{Status: OK, Subject: "search", Search: s, Detail: fmt.Sprintf(
		"%s: %s\nwithout search: %d tools, about %d tokens\nwith search:    %d tools, about %d tokens",
		verdict, s.Reason, s.ToolsWithout, s.TokensWithout, s.ToolsWith, s.TokensWith)})
	return nil
}
