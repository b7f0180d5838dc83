package snippet

import (
	"regexp"
	"runtime"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:=@-]+$`)

// Command joins words into a line for this machine's shell: PowerShell on Windows, and otherwise sh.
func Command(words ...string) string {
	escapedQuote := `'\''`
	if runtime.GOOS == "windows" {
		escapedQuote = `''`
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", escapedQuote) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
