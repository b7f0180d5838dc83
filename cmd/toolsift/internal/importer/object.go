package importer

import (
	"encoding/json"
	"slices"

	"github.com/tailscale/hujson"
)

// object is a JSON object that keeps the order of its keys, so that an entry reads as it was written.
type object struct {
	keys   []string
	values map[string]json.RawMessage
}

// parseObject takes anything but an object for an empty one.
func parseObject(data json.RawMessage) *object {
	o := &object{values: map[string]json.RawMessage{}}
	value, _ := hujson.Parse(data)
	if parsed, ok := value.Value.(*hujson.Object); ok {
		for _, member := range parsed.Members {
			o.set(member.Name.Value.(hujson.Literal).String(), json.RawMessage(member.Value.Pack()))
		}
	}
	return o
}

func (o *object) has(key string) bool { return o.values[key] != nil }

// set takes only values that JSON can hold.
func (o *object) set(key string, value any) {
	if !o.has(key) {
		o.keys = append(o.keys, key)
	}
	if raw, ok := value.(json.RawMessage); ok {
		o.values[key] = raw
	} else {
		o.values[key], _ = json.Marshal(value)
	}
}

func (o *object) remove(key string) {
	o.keys = slices.DeleteFunc(o.keys, func(k string) bool { return k == key })
	delete(o.values, key)
}

func (o *object) json() json.RawMessage {
	var out hujson.Object
	for _, key := range o.keys {
		out.Members = append(out.Members, hujson.ObjectMember{
			Name:  hujson.Value{Value: hujson.String(key)},
			Value: hujson.Value{Value: hujson.Literal(o.values[key])},
		})
	}
	return hujson.Value{Value: &out}.Pack()
}

// field returns a key's value, or the zero value if it is absent or of another type.
func field[T any](o *object, key string) T {
	var value T
	_ = json.Unmarshal(o.values[key], &value)
	return value
}

func union(a, b []string) []string {
	out := []string{}
	for _, item := range slices.Concat(a, b) {
		if !slices.Contains(out, item) {
			out = append(out, item)
		}
	}
	return out
}
