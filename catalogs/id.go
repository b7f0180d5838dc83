package catalogs

import (
	"bytes"
	"hash/fnv"
	"strconv"
)

const (
	separator = "__"
	// maxID leaves room for a host's "mcp__toolsift__" in a model API's 64 characters.
	maxID      = 49
	hashDigits = 7
	hashRange  = 36 * 36 * 36 * 36 * 36 * 36 * 36
	// minServerPart is what a cut ID keeps of a long server name.
	minServerPart = 12
)

// ID returns the name by which clients know a server's tool. It matches
// ^[A-Za-z0-9_-]{1,49}$ and depends on nothing but the two names. It is
// server__tool where that is valid and can be read only one way. Otherwise the
// names are cleaned and cut, and followed by "__" and a hash of the true pair;
// the second separator keeps such an ID apart from every plain one.
func ID(server, tool string) string {
	if len(server)+len(separator)+len(tool) <= maxID && server != "" && tool != "" {
		if id := server + separator + tool; readsOneWay(id) {
			return id
		}
	}
	const room = maxID - 2*len(separator) - hashDigits
	serverPart, toolPart := clean(make([]byte, 0, 2*maxID), server, "server"), clean(make([]byte, 0, 2*maxID), tool, "tool")
	serverPart = cut(serverPart, max(minServerPart, room-len(toolPart)))
	id := append(append(serverPart, separator...), cut(toolPart, room-len(serverPart))...)
	return string(appendHash(append(id, separator...), server, tool))
}

// readsOneWay reports whether an ID is valid and has the separator in just one place.
func readsOneWay(id string) bool {
	separators := 0
	for i := range len(id) {
		if notIDRune(rune(id[i])) {
			return false
		}
		if i > 0 && id[i] == '_' && id[i-1] == '_' {
			separators++
		}
	}
	return separators == 1
}

func notIDRune(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// clean fills an empty buffer with a name's runs of letters, digits and hyphens, joined by "_".
// It stops at more than an ID could hold.
func clean(cleaned []byte, name, fallback string) []byte {
	for i := 0; i < len(name) && len(cleaned) < maxID; i++ {
		if name[i] == '_' || notIDRune(rune(name[i])) {
			continue
		}
		if len(cleaned) > 0 && cleaned[len(cleaned)-1] != name[i-1] {
			cleaned = append(cleaned, '_')
		}
		cleaned = append(cleaned, name[i])
	}
	if len(cleaned) == 0 {
		return append(cleaned, fallback...)
	}
	return cleaned
}

func cut(name []byte, size int) []byte {
	return bytes.TrimRight(name[:min(len(name), size)], "_")
}

func appendHash(id []byte, server, tool string) []byte {
	pair := append(strconv.AppendInt(make([]byte, 0, 128), int64(len(server)), 10), ':')
	hash := fnv.New64a()
	hash.Write(append(append(pair, server...), tool...))
	// Adding the range fixes the number of digits; its own leading 1 is dropped.
	return append(id, strconv.AppendUint(pair[:0], hash.Sum64()%hashRange+hashRange, 36)[1:]...)
}
