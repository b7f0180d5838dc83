package lint

import "slices"

func RulePoints() map[string]int {
	points := map[string]int{}
	for _, r := range slices.Concat(deceptionRules, rules) {
		points[r.name] = r.points
	}
	return points
}
