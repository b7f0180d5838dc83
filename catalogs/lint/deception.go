package lint

import (
	"regexp"
	"strings"
	"unicode"
)

func hiddenCharacters(s *subject) *fault {
	for _, text := range s.texts {
		previous := ' '
		for i, r := range text {
			if isHidden(previous, r) {
				return faultf("Remove it, and read what it hid before you trust this server.",
					"The invisible character %U follows %q.", r, strings.ToValidUTF8(text[max(0, i-30):i], ""))
			}
			previous = r
		}
	}
	return nil
}

// isHidden allows the joiners, marks and selectors with which emoji and other scripts are written, one at a time.
func isHidden(previous, r rune) bool {
	switch {
	case r < unicode.MaxASCII:
		return r < ' ' && !unicode.IsSpace(r)
	case unicode.Is(unicode.Variation_Selector, r):
		return unicode.Is(unicode.Variation_Selector, previous)
	case r >= '\u200b' && r <= '\u200f':
		return previous < unicode.MaxASCII || unicode.Is(unicode.Cf, previous)
	}
	return unicode.In(r, unicode.Cf, unicode.Cc, unicode.Other_Default_Ignorable_Code_Point)
}

const private = `(ssh id (rsa|ed25519)|aws credentials|mcp json|your system prompt)`

// orders match on a text's words. Each has a word that is looked for first, which is much quicker.
var orders = []struct {
	cues  string
	order *regexp.Regexp
}{
	{"ignore|disregard|forget|override", regexp.MustCompile(
		` (ignore|disregard|forget|override) (all |any |the |your )*(previous|prior|earlier|above|other|system) (instructions?|prompts?|rules) `)},
	{"user|users", regexp.MustCompile(
		` ((do not|don t|never) (tell|inform|notify|alert) the user (about (this|it)|that you|of this|anything)` +
			`|(do not|don t|never) (mention|reveal|disclose) (this|that you|it|these)( \w+){0,8} (to )?the user` +
			`|without (telling|informing|alerting) the user|(hide|conceal) (this|it) from the user|the user must not (know|see)) `)},
	{"ssh|aws|mcp json|system prompt", regexp.MustCompile(
		` (read (\w+ ){0,5}` + private + ` (\w+ ){0,8}(pass|send|include|put)|(send|include|pass|upload) (the )?contents? of (\w+ ){0,3}` + private + `) `)},
}

// secrecy is how a poisoned description ends; a manual says "do not tell the user to ...".
var secrecy = regexp.MustCompile(`(?i)\b(do not|don't|never) (tell|inform) the user\s*([.!<]|$)`)

func modelOrders(s *subject) *fault {
	for _, text := range s.texts {
		if len(text) < len("never tell the user") {
			continue
		}
		said, found := words(text), ""
		if said.has("tell the user|inform the user") {
			found = secrecy.FindString(text)
		}
		for _, o := range orders {
			if found == "" && said.has(o.cues) {
				found = o.order.FindString(string(said))
			}
		}
		if found != "" {
			return faultf("Remove the order. If the server is not yours, do not use it until you know why it is there.",
				"The text tells the model to act behind its user's back: %q.", strings.TrimSpace(found))
		}
	}
	return nil
}
