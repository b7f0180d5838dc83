package pipe

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// remember keeps what a legacy host has set up, once the relay has accepted it.
func (s *session) remember(request pending, response message) {
	setting := "resource " + text(request.raw, "params", "uri")
	switch {
	case request.method == "tools/call", value(response.raw, "result") == nil:
	case request.method == "initialize":
		s.initialize, s.capabilities = request.raw, value(response.raw, "result", "capabilities")
	case request.method == "logging/setLevel":
		s.settings["level"] = request.raw
	case request.method == "resources/subscribe":
		s.settings[setting] = request.raw
	case request.method == "resources/unsubscribe":
		delete(s.settings, setting)
	}
}

// opened puts the replay ahead of what the host has sent in the meantime.
func (s *session) opened(toRelay chan<- []byte) {
	s.toRelay, s.cause = toRelay, nil
	if s.connections++; s.connections > 1 {
		s.logger.Info("reconnected to the relay", "relay", s.relay)
	}
	if s.initialize == nil {
		return
	}
	replay := [][]byte{s.initialize, notification("notifications/initialized", "{}")}
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		replay = append(replay, s.settings[name])
	}
	for i, raw := range replay {
		raw = replace(raw, quote(fmt.Sprint("toolsift-replay-", i)), "id")
		s.queue = slices.Insert(s.queue, i, pending{message: parse(raw), own: true})
	}
}

// replayed takes the answer to a replay. After the handshake's, the host is told that any list may have changed.
func (s *session) replayed(request pending, response message) {
	refusal := value(response.raw, "error")
	switch {
	case refusal != nil && request.method == "initialize":
		s.abandon(fmt.Errorf("the relay at %s now refuses the host's handshake: %s", s.relay, text(refusal, "message")))
	case refusal != nil:
		s.logger.Warn("the relay no longer takes a setting", "method", request.method, "cause", text(refusal, "message"))
	case request.method == "initialize":
		s.greeting = false
		for _, list := range []string{"tools", "prompts", "resources"} {
			if value(s.capabilities, list) != nil {
				s.toHost(notification("notifications/"+list+"/list_changed", "{}"))
			}
		}
	}
}

// announceToListener does the same for a modern host, which hears of changes through its listen request.
func (s *session) announceToListener(request pending) {
	for _, list := range []string{"tools", "prompts", "resources"} {
		var wanted bool
		if json.Unmarshal(value(request.raw, "params", "notifications", list+"ListChanged"), &wanted) == nil && wanted {
			s.toHost(notification("notifications/"+list+"/list_changed", fmt.Sprintf(`{"_meta":{%q:%s}}`, subscriptionKey, request.id)))
		}
	}
}
