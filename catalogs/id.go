package catalogs

import (
	"hash/fnv"
	"strconv"
	"strings"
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
	id := server + separator + tool
	if len(id) <= maxID && server != "" && tool != "" && readsOneWay(id) {
		return id
	}
	const room = maxID - 2*len(separator) - hashDigits
	serverPart, toolPart := clean(server, "server"), clean(tool, "tool")
	serverPart = cut(serverPart, max(minServerPart, room-len(toolPart)))
	toolPart = cut(toolPart, room-len(serverPart))
	return serverPart + separator + toolPart + separator + hashPair(server, tool)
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

// clean joins a name's runs of letters, digits and hyphens with "_". It stops at more than an ID could hold.
func clean(name, fallback string) string {
	cleaned := make([]byte, 0, maxID)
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
		return fallback
	}
	return string(cleaned)
}

func cut(name string, size int) string {
	return strings.TrimRight(name[:min(len(name), size)], "_")
}

func hashPair(server, tool string) string {
	hash := fnv.New64a()
	hash.Write([]byte(strconv.Itoa(len(server)) + ":" + server + tool))
	// Adding the range fixes the number of digits; its own leading 1 is dropped.
	return strconv.FormatUint(hash.Sum64()%hashRange+hashRange, 36)[1:]
}
