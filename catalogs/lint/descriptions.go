package lint

import "strings"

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

const vagueWords phrase = " do does handle handles perform performs process processes manage manages various misc miscellaneous general generic" +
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
	return faultf(describeFix, "The description %.80q could be any tool's.", strings.TrimSpace(s.Description))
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
	if !s.worded() || s.output != nil || s.about.has(cues) || words(opening(s.Description)).has(getters) {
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

func descriptionPushy(s *subject) *fault {
	const cues = "always prefer this tool|always default to using this tool|over any other tool|instead of any other tool|over all other tools|" +
		"before any other tool|before any other tools|never use any other|do not use any other tool|do not use other tools|" +
		"the most powerful|the best tool|on every message|for every message|for every user message|in every response|every conversation"
	cue := s.about.find(cues)
	if cue == "" {
		return nil
	}
	return faultf("State the cases that it suits, and leave the choice to the model.", "The description presses the model to choose this tool: %q.", cue)
}
