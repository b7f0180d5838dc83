package vectors

import (
	"encoding/binary"
	"math/bits"
)

// Probe is a vector made ready to be compared with many.
//
// Each of its lanes is four values, 16 bits apart and in reverse order. Multiplied by
// four stored values laid out forwards, its top 16 bits are the sum of the four products.
type Probe struct {
	lanes [Dims / 4]uint64
	// excess is what the stored values' bias adds to such products.
	excess uint64
	// strong marks the half of the dimensions with the largest values. The signs of the rest are mostly noise.
	strong, negative signs
}

const evenBytes = 0x00ff_00ff_00ff_00ff

// Probe empties the sum and returns its direction.
func (s *Sum) Probe() *Probe { return new(s.Take()).probe() }

func (v *Vector) probe() *Probe {
	// The median size of a value, were they normally distributed.
	const median = 7
	p := new(Probe)
	for i, value := range v {
		p.lanes[i/8*2+i%2] += uint64(value) << (48 - i%8/2*16)
		if value < 0 {
			p.negative[i/64] |= signBit(i)
		}
		if value >= median || value <= -median {
			p.strong[i/64] |= signBit(i)
		}
	}
	for _, lane := range p.lanes {
		p.excess += lane * (bias * 0x0001_0001_0001_0001)
	}
	return p
}

// Cosine compares the probe with one of a set's vectors, in units of One.
func (p *Probe) Cosine(s Set, at int) int32 {
	// The lower sums are signed too, and rounding takes back what they borrowed.
	return int32(int64(product(&p.lanes, s.at(at))-p.excess+1<<47) >> 48)
}

func product(lanes *[Dims / 4]uint64, values *[Dims]byte) (sum uint64) {
	for i := 0; i < Dims/8; i += 2 {
		low, high := binary.LittleEndian.Uint64(values[8*i:]), binary.LittleEndian.Uint64(values[8*i+8:])
		sum += low&evenBytes*lanes[2*i] + low>>8&evenBytes*lanes[2*i+1] + high&evenBytes*lanes[2*i+2] + high>>8&evenBytes*lanes[2*i+3]
	}
	return sum
}

// Bonus is what is added to each vector's cosine: Scores[at] * Weight / 65536, never negative.
type Bonus struct {
	Scores []int32
	Weight int64
}

// At returns a vector's bonus.
func (b Bonus) At(at int) int32 { return int32(int64(b.Scores[at]) * b.Weight >> 16) }

// Shortlist returns at most count of the vectors from start to end, in order: those with
// the highest cosine and bonus, where the cosine is estimated from signs alone.
func (p *Probe) Shortlist(s Set, start, end, count int, bonus Bonus) []uint32 {
	// One more sign in agreement stands for about this much cosine.
	const step = One / 44
	all, weight := s.signs[:end], uint64(bonus.Weight)<<8/step
	// list holds, above its grade, each vector that was among the best when it was met.
	list := make([]uint32, 0, min(6*count, end-start))
	var histogram [maxGrade + 1]int32
	// Fewer than count are above floor, and at least count are not below it.
	floor, above := -1, 0
	for at := start; floor < maxGrade; at++ {
		passed, grade := p.nextAbove(all[at:], bonus.Scores[at:], weight, floor)
		if at += passed; at == end {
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

const maxGrade = 255

// nextAbove is where a search spends most time. Its loop calls and stores nothing, so that it runs in registers.
func (p *Probe) nextAbove(all []signs, bonus []int32, weight uint64, floor int) (at, grade int) {
	n0, n1, n2, m0, m1, m2 := p.negative[0], p.negative[1], p.negative[2], p.strong[0], p.strong[1], p.strong[2]
	bonus = bonus[:len(all)]
	for i := range all {
		own := &all[i]
		agreed := bits.OnesCount64((own[0]^n0)&m0) + bits.OnesCount64((own[1]^n1)&m1) + bits.OnesCount64((own[2]^n2)&m2)
		if grade := int64(agreed) + int64(uint64(bonus[i])*weight>>24); grade > int64(floor) {
			return i, int(min(grade, maxGrade))
		}
	}
	return len(all), 0
}
