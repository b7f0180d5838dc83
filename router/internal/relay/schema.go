package relay

import "encoding/json"

// InputSchema returns the schema of a tool that the caller may use, and whether tools/list shows it.
func (r *Relay) InputSchema(who Identity, name string) (schema json.RawMessage, listed bool) {
	v, err := r.state.Load().viewFor(who)
	if err != nil {
		return nil, false
	}
	e := v.engineFor(who)
	tool, err := e.Resolve(name)
	if err != nil {
		return nil, false
	}
	return tool.Tool.InputSchema, tool.Core || !e.Activation().Active
}
