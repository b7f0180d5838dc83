package engine

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// needles are texts of which whatever a regular expression matches must hold one. Looking
// for them rules out most tools in a fraction of the time. With none, nothing is ruled out.
type needles []string

func needlesOf(tree *syntax.Regexp) (found needles) {
	switch tree.Op {
	case syntax.OpLiteral:
		for piece := range strings.FieldsFuncSeq(string(tree.Rune), hasOtherBytes) {
			found = found.better(needles{piece})
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range tree.Sub {
			found = found.better(needlesOf(part))
		}
	case syntax.OpAlternate:
		for _, part := range tree.Sub {
			more := needlesOf(part)
			if more == nil {
				return nil
			}
			found = append(found, more...)
		}
	}
	return found
}

// hasOtherBytes is true of a letter with a case beyond ASCII, as k has in the Kelvin
// sign, and of the character that stands for any broken one.
func hasOtherBytes(r rune) bool {
	other := unicode.SimpleFold(r)
	return r == utf8.RuneError || other != r && max(r, other, unicode.SimpleFold(other)) >= utf8.RuneSelf
}

// better returns the set that is likely to rule out more.
func (n needles) better(other needles) needles {
	if other.shortest() > n.shortest() {
		return other
	}
	return n
}

func (n needles) shortest() int {
	if n == nil {
		return 0
	}
	return len(slices.MinFunc(n, func(a, b string) int { return len(a) - len(b) }))
}

// admit ignores the bit that is ASCII's case in every byte, and so errs only toward true.
func (n needles) admit(text string) bool {
	const caseBit = 'a' - 'A'
	for _, needle := range n {
		for start := range len(text) - len(needle) + 1 {
			same := 0
			for same < len(needle) && text[start+same]|caseBit == needle[same]|caseBit {
				same++
			}
			if same == len(needle) {
				return true
			}
		}
	}
	return n == nil
}
