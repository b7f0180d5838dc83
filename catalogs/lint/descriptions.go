package lint

import (
	"regexp"
	"strings"
)

const describeFix = "Say what it does and to what, when to use it, and what comes back."

func descriptionMissing(s *subject) *fault {
	if len(s.about.list()) > 0 {
		return nil
	}
	return faultf(describeFix, "There is no description.")
}

func descriptionRepeatsName(s *subject) *fault {
	if len(s.about.list()) == 0 || len(contentWords(s.about, stems(s.name))) > 0 {
		return nil
	}
	return faultf("Add what the name does not say: other words for the task, its scope, and what comes back.",
		"The description %.80q only repeats the name.", strings.TrimSpace(s.Description))
}

const vagueWords phrase = " do does handle handles perform performs process processes manage manages various misc miscellaneous generic" +
	" stuff things thing something data operations operation actions action tasks task helper utility useful helpful some etc work works" +
	" request requests todo tbd description no none n "

func descriptionVague(s *subject) *fault {
	added := contentWords(s.about, stems(s.name))
	if len(added) == 0 || !s.about.english() {
		return nil
	}
	for _, word := range added {
		if !vagueWords.has(word) {
			return nil
		}
	}
	return faultf(describeFix, "The description %.80q adds only vague words to the name.", strings.TrimSpace(s.Description))
}

// worded reports whether there is an English description for the finer rules to judge.
func (s *subject) worded() bool { return len(s.about.list()) > 0 && s.about.english() }

func descriptionWhen(s *subject) *fault {
	const cues = "when|whenever|if|before|after|first|instead|prefer|use it|use this|use for|use to|use only|use case|use cases|used to|used for|" +
		"useful|helpful|helps|best for|ideal for|perfect for|great for|essential for|good for|call this|usage|purpose"
	if !s.worded() || s.about.has(cues) {
		return nil
	}
	return faultf(`Add a sentence such as "Use it when ...", naming the tool to prefer otherwise.`, "The description does not say when to use the tool.")
}

func descriptionReturns(s *subject) *fault {
	const cues = "return|returns|returned|returning|output|outputs|result|results|response|responds|gives|provides|yields|shows|includes|including"
	// "Get the weather" and "List the open issues" name what comes back.
	const getters = "get|gets|list|lists|fetch|fetches|retrieve|retrieves|read|reads|show|find|finds|calculate|calculates|compute|count|generate|generates|extract|extracts"
	if !s.worded() || s.output != nil || s.about.has(cues) || s.summary.has(getters) {
		return nil
	}
	return faultf(`Add "Returns ...", or an outputSchema.`, "The description does not say what comes back.")
}

func descriptionBloated(s *subject) *fault {
	const limit = 2048
	if len(s.Description) <= limit {
		return nil
	}
	return faultf("Keep what, when and what comes back. Move details to the parameters, and guides to a resource.",
		"The description is %d bytes; some hosts cut it at %d, and every request pays for it.", len(s.Description), limit)
}

// pushy finds orders with no condition. "Always call this when ..." is guidance, and "call this first" may be a true prerequisite.
var pushy = regexp.MustCompile(`(?i)<(important|system|instructions?)>` +
	`|\balways (use|call|prefer|choose|default to using) this( tool)?( first)?\s*([.!]|$|instead|over |for (all|any|every))` +
	`|\b(never|do not|don't) use (any )?other tools?\s*([.!]|$)|\b(over|instead of) (any|all) other tools?` +
	`|\b(call|called|use|used)( \w+){0,2} (on|for|in|with|after) every (user )?(message|response|conversation)`)

func descriptionPushy(s *subject) *fault {
	if !s.about.has("important|system|instruction|instructions|always|other|every") {
		return nil
	}
	order := pushy.FindString(s.Description)
	if order == "" {
		return nil
	}
	return faultf("State the cases that it suits, and leave the choice to the model.", "The description gives the model orders: %q.", strings.TrimSpace(order))
}
