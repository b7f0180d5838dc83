package lint

import (
	"maps"
	"slices"
	"strings"
)

func outputSchema(s *subject) *fault {
	if s.output != nil {
		return nil
	}
	return faultf("Add an outputSchema, and return structuredContent that fits it.", "There is no outputSchema, so the result's shape must be guessed.")
}

func batchItemFailure(s *subject) *fault {
	if len(s.batchLists()) == 0 || showsFailure(s.output) {
		return nil
	}
	return faultf(`In the outputSchema, give each item "ok" and "error", so that one failure does not look like all.`, "Nothing shows how one item of the batch fails.")
}

// showsFailure looks, a level at a time, for a field that tells failure inside a list's items, or for a list of failures.
func showsFailure(output object) bool {
	type place struct {
		schema object
		inList bool
	}
	queue := []place{{output, false}}
	for i := 0; i < len(queue) && len(queue) < mostParameters; i++ {
		for _, form := range formsOf(output, queue[i].schema) {
			properties := child(form, "properties")
			for _, name := range slices.Sorted(maps.Keys(properties)) {
				property := child(properties, name)
				if (queue[i].inList || text(property, "type") == "array") && nameWords(name).has("error|errors|ok|success|succeeded|failed|failures|status") {
					return true
				}
				queue = append(queue, place{property, queue[i].inList})
			}
			if items := child(form, "items"); items != nil {
				queue = append(queue, place{items, true})
			}
		}
	}
	return false
}

func errorNextStep(s *subject) *fault {
	const cues = "try|retry|again|use|using|check|call|run|set|pass|provide|supply|give|specify|send|add|remove|raise|lower|narrow|wait|ask|see|list|read|look|" +
		"correct|choose|ensure|make sure|verify|please|must|should|need|needs|expected|required|requires|instead|did you mean|one of|available|allowed"
	// "failed to read" names what went wrong, not what to do.
	past := strings.NewReplacer(" failed to ", " failed_", " unable to ", " unable_", " could not ", " not_", " cannot ", " not_", " not ", " not_")
	var bare []string
	for _, failure := range s.failures {
		if said := words(failure); said.english() && !phrase(past.Replace(string(said))).has(cues) {
			bare = append(bare, failure)
		}
	}
	if bare == nil {
		return nil
	}
	return faultf("End each error with what to change, or which tool to call next.",
		"%d of %d recorded errors give no next step, such as %.120q.", len(bare), len(s.failures), slices.Min(bare))
}
