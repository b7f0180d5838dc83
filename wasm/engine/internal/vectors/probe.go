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
func (s *Sum) Probe() *Probe {
	// The median size of a value, were they normally distributed.
	const median = 7
	p := new(Probe)
	for i, value := range s.Take() {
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

// product is unrolled, since in WebAssembly Go pays a table jump for each turn of a loop.
func product(lanes *[Dims / 4]uint64, values *[Dims]byte) uint64 {
	return product64((*[16]uint64)(lanes[:]), (*[64]byte)(values[:])) +
		product64((*[16]uint64)(lanes[16:]), (*[64]byte)(values[64:])) +
		product64((*[16]uint64)(lanes[32:]), (*[64]byte)(values[128:]))
}

func product64(l *[16]uint64, v *[64]byte) uint64 {
	return product8(l[0], l[1], v[0:]) + product8(l[2], l[3], v[8:]) + product8(l[4], l[5], v[16:]) + product8(l[6], l[7], v[24:]) +
		product8(l[8], l[9], v[32:]) + product8(l[10], l[11], v[40:]) + product8(l[12], l[13], v[48:]) + product8(l[14], l[15], v[56:])
}

func product8(even, odd uint64, values []byte) uint64 {
	eight := binary.LittleEndian.Uint64(values)
	return eight&evenBytes*even + eight>>8&evenBytes*odd
}

// Bonus is what is added to each vector's cosine: Scores[at] * Weight / 65536, never negative.
type Bonus struct {
	Scores []int32
	Weight int64
}

// At returns a vector's bonus.
func (b Bonus) At(at int) int32 { return int32(int64(b.Scores[at]) * b.Weight >> 16) }

// Shortlist returns at most count of the vectors from start to end, in order: those with the highest
// cosine and bonus, where the cosine is estimated from signs alone. scratch has room for end-start bytes.
func (p *Probe) Shortlist(s Set, start, end, count int, bonus Bonus, scratch []byte) []int32 {
	// One more sign in agreement stands for about this much cosine.
	const step = One / 44
	grades := scratch[:end-start]
	var histogram [256]int32
	p.grade(grades, &histogram, s.signs[start:end], bonus.Scores[start:end], uint64(bonus.Weight)<<8/step)
	floor, above := len(histogram)-1, 0
	for ; floor > 0 && above+int(histogram[floor]) < count; floor-- {
		above += int(histogram[floor])
	}
	list := make([]int32, 0, count)
	for at, ties := nextFrom(grades, 0, byte(floor)), count-above; at < len(grades); at = nextFrom(grades, at+1, byte(floor)) {
		if int(grades[at]) == floor {
			if ties--; ties < 0 {
				continue
			}
		}
		list = append(list, int32(start+at))
	}
	return list
}

func (p *Probe) grade(grades []byte, histogram *[256]int32, all []signs, bonus []int32, weight uint64) {
	n0, n1, n2, m0, m1, m2 := p.negative[0], p.negative[1], p.negative[2], p.strong[0], p.strong[1], p.strong[2]
	grades, bonus = grades[:len(all)], bonus[:len(all)]
	for at := range all {
		own := &all[at]
		agreed := bits.OnesCount64((own[0]^n0)&m0) + bits.OnesCount64((own[1]^n1)&m1) + bits.OnesCount64((own[2]^n2)&m2)
		grade := byte(min(uint64(agreed)+uint64(bonus[at])*weight>>24, 255))
		grades[at] = grade
		histogram[grade]++
	}
}

// nextFrom finds the next grade that is at least floor.
func nextFrom(grades []byte, at int, floor byte) int {
	// Halved, eight grades are compared at once: a sum has its top bit set if its grade may do.
	lift := (128 - uint64(floor>>1)) * eachByte
	for ; at+8 <= len(grades); at++ {
		if high := (binary.LittleEndian.Uint64(grades[at:])>>1&(127*eachByte) + lift) & (128 * eachByte); high == 0 {
			at += 7
		} else if at += bits.TrailingZeros64(high) / 8; grades[at] >= floor {
			return at
		}
	}
	for at < len(grades) && grades[at] < floor {
		at++
	}
	return at
}
