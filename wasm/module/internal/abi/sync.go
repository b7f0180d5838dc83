package abi

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine"
	"github.com/toolsift/toolsift/wasm/internal/jsonio"
)

// remote is a relay's server. Its hash is empty until its tools have come.
type remote struct {
	server catalogs.Server
	hash   string
	health engine.Health
}

// Sync applies the result of toolsift/catalog.
func Sync(c *Catalog, r *Request) error {
	r.heap.reserveFor(len(r.body))
	message, err := jsonio.CheckSyntax(r.body)
	if err != nil {
		return fmt.Errorf("the relay's catalog: %w", err)
	}
	result := message.Object()
	if inner := result.Get("result"); inner != nil {
		result = inner.Object()
	}
	if !result.Get("servers").Is('[') {
		return errors.New(`the relay's catalog has no "servers" array; pass the result of toolsift/catalog`)
	}
	next := *c
	next.relaySettings, next.remote = bytes.Clone(result.Get("settings")), map[string]remote{}
	var changed []catalogs.Server
	for _, item := range result.Get("servers").Items() {
		server, fresh, err := c.readRemote(item)
		if err != nil {
			return fmt.Errorf("the relay's catalog: %w", err)
		}
		if next.remote[server.server.Name] = server; fresh && !c.local[server.server.Name] {
			changed = append(changed, server.server)
		}
	}
	var gone []string
	for name := range c.remote {
		if _, listed := next.remote[name]; !listed && !c.local[name] {
			gone = append(gone, name)
		}
	}
	next.engine = c.engine.WithoutServer(gone...).WithServer(changed...)

	r.reply.Open('{').Key("have").Open('{')
	for _, name := range slices.Sorted(maps.Keys(next.remote)) {
		r.reply.Optional(name, next.remote[name].hash)
	}
	r.reply.Close('}').Key("more").Bool(result.Get("more").True()).Close('}')
	return c.become(next)
}

// readRemote reports as fresh a server that the engine has to be given.
func (c *Catalog) readRemote(item jsonio.Value) (server remote, fresh bool, err error) {
	// A copy of its own lets the rest of the message be freed.
	object := jsonio.Value(bytes.Clone(item)).Object()
	server, known := c.remote[object.Get("name").Text()]
	server.health = readHealth(object)
	if object.Get("tools") != nil {
		server.hash = object.Get("hash").Text()
	} else if known {
		return server, false, nil
	}
	server.server, err = object.Server()
	return server, true, err
}

// Snapshot replies with a message that brings an empty catalog to where Sync has brought this one.
func Snapshot(c *Catalog, r *Request) error {
	w := r.reply.Open('{')
	if c.relaySettings != nil {
		w.Key("settings").Raw(c.relaySettings)
	}
	w.Key("servers").Open('[')
	for _, name := range slices.Sorted(maps.Keys(c.remote)) {
		server := c.remote[name]
		w.Open('{').Server(server.server).Key("hash").Text(server.hash)
		w.Optional("status", server.health.Status).Optional("reason", server.health.Reason).Close('}')
	}
	w.Close(']').Close('}')
	return nil
}
