package vectors

import "math/bits"

// Bonus is what is added to each vector's cosine: Scores[at] * Weight / 65536, never negative.
type Bonus struct {
	Scores []int32
	Weight int64
}

// At returns a vector's bonus.
func (b Bonus) At(at int) int32 { return int32(int64(b.Scores[at]) * b.Weight >> 16) }

// A grade is a vector's cosine and bonus, in the number of signs in agreement that they stand for.
const (
	gradeStep = One / 44
	maxGrade  = 255
)

// grader grades some vectors against a probe.
type grader struct {
	strong, negative signs
	all              []signs
	bonus            []int32
	weight           uint64
}

// Shortlist returns at most count of the vectors from start to end, in order: those with
// the highest cosine and bonus, where the cosine is estimated from signs alone.
func (p *Probe) Shortlist(s Set, start, end, count int, bonus Bonus) []uint32 {
	g := grader{p.strong, p.negative, s.signs[start:end], bonus.Scores[start:end], uint64(bonus.Weight) << 8 / gradeStep}
	floor := g.likelyFloor(count)
	best := g.bestAbove(floor, count)
	if len(best) < count && floor >= 0 {
		best = g.bestAbove(-1, count)
	}
	for i := range best {
		best[i] += uint32(start)
	}
	return best
}

// likelyFloor is a grade that, going by a sample, at least twice count vectors are above. It is -1 for a short list.
func (g *grader) likelyFloor(count int) int {
	const stride = 16
	if len(g.all) < stride*count {
		return -1
	}
	var histogram [maxGrade + 1]int32
	for at := 0; at < len(g.all); at += stride {
		histogram[min(agreement(&g.all[at], &g.negative, &g.strong)+bonusGrade(g.bonus[at], g.weight), maxGrade)]++
	}
	floor := maxGrade
	for above := 0; above*stride < 2*count; floor-- {
		above += int(histogram[floor])
	}
	return floor
}

func (g *grader) bestAbove(floor, count int) []uint32 {
	// list holds, above its grade, each vector that was among the best when it was met.
	list := make([]uint32, 0, min(4*count, len(g.all)))
	var histogram [maxGrade + 1]int32
	// Fewer than count are above floor. Once it has risen, at least count are not below it.
	above := 0
	for at := 0; floor < maxGrade; at++ {
		passed, grade := g.nextAbove(g.all[at:], g.bonus[at:], floor)
		if at += passed; at == len(g.all) {
			break
		}
		list = append(list, uint32(at<<8|grade))
		histogram[grade]++
		for above++; above >= count; above -= int(histogram[floor]) {
			floor++
		}
	}
	best, ties := list[:0], count-above
	for _, entry := range list {
		grade := int(entry & maxGrade)
		if grade == floor {
			ties--
		}
		if grade > floor || grade == floor && ties >= 0 {
			best = append(best, entry>>8)
		}
	}
	return best
}

// nextAbove is where a search spends most time. Its loop calls and stores nothing. It spells out
// agreement on local variables, since reading the fields in the loop makes a search slower in V8.
func (g *grader) nextAbove(all []signs, bonus []int32, floor int) (at, grade int) {
	n0, n1, n2, m0, m1, m2, weight := g.negative[0], g.negative[1], g.negative[2], g.strong[0], g.strong[1], g.strong[2], g.weight
	bonus = bonus[:len(all)]
	for i := range all {
		own := &all[i]
		if grade := agreeing(own[0], n0, m0) + agreeing(own[1], n1, m1) + agreeing(own[2], n2, m2) + bonusGrade(bonus[i], weight); grade > floor {
			return i, min(grade, maxGrade)
		}
	}
	return len(all), 0
}

func agreement(own, negative, strong *signs) int {
	return agreeing(own[0], negative[0], strong[0]) + agreeing(own[1], negative[1], strong[1]) + agreeing(own[2], negative[2], strong[2])
}

func agreeing(own, negative, strong uint64) int { return bits.OnesCount64((own ^ negative) & strong) }

func bonusGrade(score int32, weight uint64) int { return int(uint64(score) * weight >> 24) }
