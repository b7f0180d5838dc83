package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/toolsift/toolsift/router/internal/gate"
	"github.com/toolsift/toolsift/router/internal/store"
	"github.com/toolsift/toolsift/router/internal/wire"
	"github.com/toolsift/toolsift/wasm/engine"
)

// maskMargin is how far past the cap a body is masked, so that the cut does not leave half a secret.
const maskMargin = 8 << 10

func newRecord(c *Caller) store.Record {
	return store.Record{ID: store.NewID(), Time: time.Now(), Status: store.StatusOK, Caller: c.Token, Client: c.Client, Face: c.Face}
}

func nameTarget(record *store.Record, target engine.Entry) {
	record.Server, record.Tool, record.Risk = target.Server, target.Tool.Name, string(target.Risk)
}

// keep returns what the record holds of a body: masked, then capped.
func (s *state) keep(body []byte) string {
	limit := s.config.Record.BodyBytes
	if limit == 0 || len(body) == 0 {
		return ""
	}
	if len(body) <= limit+maskMargin {
		return gate.Cut(s.masker.Mask(string(body)), limit)
	}
	masked := s.masker.Mask(string(body[:limit+maskMargin]))
	return gate.Cut(masked, max(0, min(limit, len(masked)-maskMargin)))
}

// write queues the last word on a record.
func (r *Relay) write(s *state, record store.Record) {
	record.Error = gate.Cut(s.masker.Mask(gate.Cut(record.Error, 2*maskMargin)), maskMargin/4)
	r.store.PutLater(record)
	r.metrics.Record(record.Kind, record.Server, record.Tool, record.Status, record.Duration)
}

func (r *Relay) recordLookup(v *view, c *Caller, record store.Record) {
	if record.Kind == store.KindSearch {
		c.use.rememberSearch(record.ID, record.Hits)
	} else if len(record.Hits) > 0 {
		record.SearchID = c.use.searchFor(record.Hits...)
		if first, err := v.engine.Resolve(record.Hits[0]); err == nil {
			nameTarget(&record, first)
		}
	}
	record.Query = v.state.masker.Mask(gate.Cut(record.Query, v.state.config.Limits.QueryBytes))
	record.Result = v.state.keep([]byte(record.Result))
	r.write(v.state, record)
}

// put writes the call's record and waits for it. Cancelling the call does not
// cut the write short, or it could land after the one that finishes the record.
func (c *call) put(ctx context.Context, status string) bool {
	c.record.Status, c.record.Arguments, c.record.ArgumentBytes = status, c.view.state.keep(c.arguments), len(c.arguments)
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTime)
	defer cancel()
	record := c.record
	if err := c.relay.store.Put(bounded, &record); err != nil {
		c.failStore(ctx, err)
	}
	return !c.ended
}

func (c *call) recordStart(ctx context.Context) {
	c.put(ctx, store.StatusRunning)
}

func (c *call) recordEnd() {
	if c.recorded {
		return
	}
	s, record := c.view.state, c.record
	if record.Arguments == "" {
		record.Arguments, record.ArgumentBytes = s.keep(c.arguments), len(c.arguments)
	}
	if !c.ended {
		record.Status, record.Result = store.StatusOK, s.keep(c.result)
		if text, failed := failureOf(c.result); failed {
			record.Status, record.Error = store.StatusError, text
		}
	}
	record.ResultBytes = len(c.result)
	for _, stage := range record.Stages {
		// The time that a person takes is not latency.
		if stage.Name != "approval" {
			record.Duration += stage.Duration
		}
	}
	c.relay.write(s, record)
}

// failureOf returns the first text of a result that is marked as an error.
func failureOf(raw json.RawMessage) (text string, failed bool) {
	if !bytes.Contains(raw, []byte(`"isError"`)) {
		return "", false
	}
	result, _ := wire.ParseObject(raw)
	if string(result.Get("isError")) != "true" {
		return "", false
	}
	var content []struct{ Text string }
	if json.Unmarshal(result.Get("content"), &content) == nil && len(content) > 0 {
		text = content[0].Text
	}
	return text, true
}
