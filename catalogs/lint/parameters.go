package lint

import (
	"regexp"
	"slices"
	"strings"
)

func inputSchema(s *subject) *fault {
	if text(s.input, "type") != "object" {
		return faultf(`Give it {"type": "object", "properties": {...}}; strict clients refuse the whole list without it.`, "There is no inputSchema of type object.")
	}
	var undefined []string
	for _, required := range list(s.input, "required") {
		name, _ := required.(string)
		if !slices.ContainsFunc(s.parameters, func(p parameter) bool { return p.path == name }) && len(s.parameters) < mostParameters {
			undefined = append(undefined, name)
		}
	}
	if undefined == nil {
		return nil
	}
	return faultf(`Add it to "properties", or take it out of "required".`, "Required, but not defined: %s.", quoted(undefined))
}

// blame names the parameters that are at fault.
func (s *subject) blame(fix, message string, atFault func(parameter) bool) *fault {
	var paths []string
	for _, p := range s.parameters {
		if atFault(p) {
			paths = append(paths, p.path)
		}
	}
	if paths == nil {
		return nil
	}
	f := faultf(fix, "%s: %s.", message, quoted(paths))
	f.count = len(paths)
	return f
}

// blameShare judges only the top level, and weighs a fault by how much of it is affected.
func (s *subject) blameShare(fix, message string, atFault func(parameter) bool) *fault {
	f := s.blame(fix, message, func(p parameter) bool { return !p.nested && atFault(p) })
	for _, p := range s.parameters {
		if f != nil && !p.nested {
			f.of++
		}
	}
	return f
}

func parameterType(s *subject) *fault {
	return s.blameShare(`Give each a "type", and each array its "items".`, "No type", func(p parameter) bool {
		anything := p.name.last().has("value") && p.about != ""
		return p.get("type", "enum", "const", "properties") == nil && !anything || p.is("array") && p.get("items", "prefixItems") == nil
	})
}

func parameterDescription(s *subject) *fault {
	return s.blameShare(`Give each a "description" with its meaning, unit and an example.`, "No description", func(p parameter) bool {
		return strings.TrimSpace(p.about) == "" && p.get("enum", "const") == nil
	})
}

// isFreeText reports whether a parameter is a string that its schema does not narrow.
func (p parameter) isFreeText() bool {
	return p.is("string") && p.get("enum", "const", "pattern", "format", "examples") == nil
}

const (
	exampleCues = "e g|eg|i e|example|examples|such as|like|etc|for instance|ex"
	choice      = "[`'\"]?[\\w.-]+[`'\"]?"
	quotedWord  = "[`'\"][\\w.-]+[`'\"]"
)

var listedChoices = regexp.MustCompile(`(?i)(one of|(valid|allowed|possible|supported|accepted|available) (values|options)( are)?|options:|choices:):?\s*[(\[]?` +
	choice + `(,| or |\s*\|)|` + quotedWord + `,? or ` + quotedWord + `|[(:]\s*\w+, \w+(, \w+)*,? or \w+(\)|\.?$)`)

func parameterEnum(s *subject) *fault {
	return s.blame(`Move the choices to an "enum", so that a wrong one is refused before the call.`, "The text lists choices, but there is no enum", func(p parameter) bool {
		if !p.isFreeText() {
			return false
		}
		said := words(p.about)
		return said.has("or|one of|values|options|choices") && !said.has(exampleCues+"|comma|separated|format|such|including|other|custom") &&
			len(p.about) < 400 && !p.name.last().has("id|query|name|path|url|value|text") && listedChoices.MatchString(p.about)
	})
}

// unexplained reports whether neither a parameter's text, nor its default, nor the tool's description gives its syntax.
func (s *subject) unexplained(p parameter, syntaxCues string) bool {
	example, _ := p.get("default").(string)
	said := words(p.about)
	return example == "" && said.english() && !said.has(syntaxCues) && !s.about.has(syntaxCues) && s.about.english()
}

func patternSyntax(s *subject) *fault {
	const cues = "regex|regexp|regexes|regular expression|regular expressions|re2|pcre|glob|globs|wildcard|wildcards|substring|literal|gitignore|xpath|jsonpath|strftime"
	return s.blame("Say whether it is a glob, a regex (and which kind) or plain text, with an example.", "The pattern's syntax is not stated", func(p parameter) bool {
		takesText := p.isFreeText() || p.is("array") && p.name.last().has("patterns")
		return takesText && p.name.last().has("pattern|patterns") && !p.name.has(cues) && !strings.Contains(p.about, "*") && s.unexplained(p, cues)
	})
}

func dateSyntax(s *subject) *fault {
	const cues = "iso|iso8601|8601|rfc|rfc3339|yyyy|yy|dd|hh|unix|epoch|natural language"
	return s.blame(`Add "format": "date" or "date-time", or give the form, as in YYYY-MM-DD.`, "The date's format is not stated", func(p parameter) bool {
		isDate := p.name.last().has("date|datetime|since|until|deadline") || p.name.has("start time|end time|created at|updated at")
		return isDate && p.isFreeText() && !strings.ContainsAny(p.about, "0123456789") && !strings.Contains(p.about, "YYYY") &&
			!words(p.about).has(exampleCues+"|id") && s.unexplained(p, cues)
	})
}

func idSyntax(s *subject) *fault {
	const cues = "uuid|guid|ulid|arn|format|numeric|digits|digit|hex|slug|url|prefix|starts with|from|returned|obtained|found|call|use|via|see|" + exampleCues
	return s.blame("Give an example, or name the tool that returns it.", "Neither the form of the ID nor its source is stated", func(p parameter) bool {
		said := words(p.about)
		// A parameter with no text at all is parameter-description's.
		return p.name.last().has("id") && !p.nested && p.isFreeText() && len(said) > 1 && !said.has(cues) &&
			!strings.ContainsAny(p.about, "0123456789_(") && s.unexplained(p, "uuid|guid")
	})
}

// batchLists returns the parameters that hold a batch tool's items. It is empty for other tools.
func (s *subject) batchLists() []parameter {
	if !s.name.has("batch|bulk|multiple|many") {
		return nil
	}
	lists := slices.DeleteFunc(slices.Clone(s.parameters), func(p parameter) bool { return p.nested || !p.is("array") })
	return slices.DeleteFunc(lists, func(p parameter) bool {
		return !slices.Contains(list(s.input, "required"), any(p.path)) && len(lists) > 1
	})
}

func batchBounds(s *subject) *fault {
	for _, p := range s.batchLists() {
		if p.get("maxItems") == nil {
			return faultf(`Add "maxItems", so that the model splits a long list before it is refused.`, "The batch %q has no upper bound.", p.path)
		}
	}
	return nil
}
