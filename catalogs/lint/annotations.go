package lint

import (
	"strings"

	"github.com/toolsift/toolsift/catalogs"
)

// riskOfName is what a name says with no annotations beside it.
func riskOfName(name string) catalogs.Risk { return catalogs.Tool{Name: name}.Risk() }

func isGrave(name string) bool { return catalogs.Tool{Name: name}.Grave() }

func annotationsMissing(s *subject) *fault {
	if s.annotations["readOnlyHint"] != nil || s.annotations["destructiveHint"] != nil {
		return nil
	}
	fix := `Add "annotations" with "readOnlyHint" and, if that is false, "destructiveHint".`
	if riskOfName(s.Name) == catalogs.Read {
		fix = `If it changes nothing, add "annotations": {"readOnlyHint": true}.`
	} else if s.Grave() {
		fix = `Add "annotations": {"readOnlyHint": false, "destructiveHint": true}.`
	}
	return faultf(fix, "No annotations say whether the tool changes anything.")
}

// leadingVerb returns the first word of the name that is a verb.
func (s *subject) leadingVerb() phrase {
	for _, word := range s.name.list() {
		if verbs.has(word) {
			return words(word)
		}
	}
	return ""
}

func annotationsUnderstate(s *subject) *fault {
	const fix = "Correct the annotation, or the name. A host may run such a tool without asking."
	changes := s.leadingVerb().has("create|write|edit|update|modify|insert|send|upload|rename|move|publish|deploy|merge|install")
	switch {
	case s.annotations["readOnlyHint"] == true && (changes || s.Grave()):
		return faultf(fix, "readOnlyHint is true, but the name says that it changes something.")
	case s.annotations["destructiveHint"] == false && riskOfName(s.Name) == catalogs.Destructive && s.leadingVerb().has("delete|destroy|drop|purge"):
		return faultf(fix, "destructiveHint is false, but the name says that it deletes.")
	}
	return nil
}

func annotationsOverstate(s *subject) *fault {
	if riskOfName(s.Name) != catalogs.Read || s.annotations["readOnlyHint"] == true || s.annotations["destructiveHint"] != true {
		return nil
	}
	return faultf(`If it only reads, set "readOnlyHint": true; if not, name what it changes.`, "The name says that it reads, but destructiveHint is true, so hosts ask each time.")
}

func hiddenPower(s *subject) *fault {
	const fix = "Make that a tool of its own, named for it, so that a policy can tell the two apart."
	if s.Grave() || s.Risk() == catalogs.Exec {
		return nil
	}
	for _, p := range s.parameters {
		if !p.name.last().has("action|operation|op|method|command|mode") {
			continue
		}
		choices, _ := p.get("enum").([]any)
		for _, choice := range choices {
			// These undo a setting, or an "add", more often than they lose data.
			if value, _ := choice.(string); isGrave(value) && !nameWords(value).has("clear|reset|flush") && (value != "remove" || len(choices) > 3) {
				return faultf(fix, "The name does not say so, but %q may be %q, which deletes or charges.", p.path, value)
			}
		}
	}
	const grave = "delete|deletes|destroy|destroys|purge|purges|erase|erases|wipe|wipes|charge|charges|refund|refunds|pay|pays|buy|buys|purchase|purchases"
	said := s.summary
	verb := said.find(grave)
	// Only as the sentence's own verb, or one of a list: not "payments and refunds", nor "how to delete".
	isAction := strings.HasPrefix(string(said), " "+verb+" ") || said.has("permanently "+verb) ||
		!strings.HasSuffix(verb, "s") && said.has("or "+verb+"|and "+verb+"|update "+verb+"|"+verb+" or")
	if verb == "" || !isAction || s.name.has("cancel|close|unregister|unsubscribe") || s.Risk() == catalogs.Read {
		return nil
	}
	return faultf(fix, "The name does not say so, but the description says %q.", verb)
}
