package vectors

import (
	"encoding/binary"
	"math/bits"
)

const signBytes = Dims / 8

// Set is a list of vectors, numbered from 0. It keeps their signs apart from
// their values, so that a first look at all of them reads little memory.
type Set struct {
	data, signs, values []byte
}

// NewSet makes room for count vectors, each of which must then be put or copied in.
func NewSet(count int) Set {
	set, _ := OpenSet(make([]byte, count*(signBytes+Dims)), count)
	return set
}

// OpenSet reads what Bytes gave, in place. It reports false if that is not count vectors.
func OpenSet(data []byte, count int) (Set, bool) {
	if len(data) != count*(signBytes+Dims) {
		return Set{}, false
	}
	return Set{data: data, signs: data[:count*signBytes], values: data[count*signBytes:]}, true
}

// Bytes returns the set's own memory.
func (s Set) Bytes() []byte { return s.data }

// Put stores a vector.
func (s Set) Put(at int, v *Vector) {
	values := (*[Dims]byte)(s.values[at*Dims:])
	for word := range Dims / 64 {
		var signs uint64
		for i, value := range v[64*word:][:64] {
			values[64*word+i] = byte(value) + bias
			signs |= uint64(byte(value)>>7) << i
		}
		binary.LittleEndian.PutUint64(s.signs[at*signBytes+8*word:], signs)
	}
}

// Copy stores another set's vectors from start to end, beginning at a place.
func (s Set) Copy(at int, from Set, start, end int) {
	copy(s.signs[at*signBytes:], from.signs[start*signBytes:end*signBytes])
	copy(s.values[at*Dims:], from.values[start*Dims:end*Dims])
}

// Probe is a vector made ready to be compared with many.
//
// Each of its lanes is four values, 16 bits apart and in reverse order. Multiplied by
// four stored values laid out forwards, its top 16 bits are the sum of the four products.
type Probe struct {
	lanes [Dims / 4]uint64
	// excess is what the stored values' bias adds to such products.
	excess uint64
	// strong marks the half of the dimensions with the largest values. The signs of the rest are mostly noise.
	signs, strong [Dims / 64]uint64
}

const evenBytes = 0x00ff_00ff_00ff_00ff

// Probe empties the sum and returns its direction.
func (s *Sum) Probe() *Probe {
	// The median size of a value, were they normally distributed.
	const median = 7
	p := new(Probe)
	for i, value := range s.Take() {
		p.lanes[i/8*2+i%2] += uint64(value) << (48 - i%8/2*16)
		p.signs[i/64] |= uint64(byte(value)>>7) << (i % 64)
		if value >= median || value <= -median {
			p.strong[i/64] |= 1 << (i % 64)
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
	return int32(int64(product(&p.lanes, (*[Dims]byte)(s.values[at*Dims:]))-p.excess+1<<47) >> 48)
}

func product(lanes *[Dims / 4]uint64, values *[Dims]byte) (sum uint64) {
	for i := range Dims / 16 {
		a, b := binary.LittleEndian.Uint64(values[16*i:]), binary.LittleEndian.Uint64(values[16*i+8:])
		sum += a&evenBytes*lanes[4*i] + a>>8&evenBytes*lanes[4*i+1] + b&evenBytes*lanes[4*i+2] + b>>8&evenBytes*lanes[4*i+3]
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

// Shortlist returns at most count of the vectors from start to end, in order: those with the highest
// cosine and bonus, where the cosine is estimated from signs alone. scratch has room for end-start bytes.
func (p *Probe) Shortlist(s Set, start, end, count int, bonus Bonus, scratch []byte) []int32 {
	// One more sign in agreement stands for about this much cosine.
	const step = One / 44
	grades := scratch[:end-start]
	var histogram [256]int32
	p.grade(grades, &histogram, s.signs[start*signBytes:], bonus.Scores[start:end], uint64(bonus.Weight)<<8/step)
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

func (p *Probe) grade(grades []byte, histogram *[256]int32, signs []byte, bonus []int32, weight uint64) {
	s0, s1, s2, m0, m1, m2 := ^p.signs[0], ^p.signs[1], ^p.signs[2], p.strong[0], p.strong[1], p.strong[2]
	grades = grades[:len(bonus)]
	for at, extra := range bonus {
		own := (*[signBytes]byte)(signs[at*signBytes:])
		agreed := bits.OnesCount64((binary.LittleEndian.Uint64(own[:])^s0)&m0) +
			bits.OnesCount64((binary.LittleEndian.Uint64(own[8:])^s1)&m1) +
			bits.OnesCount64((binary.LittleEndian.Uint64(own[16:])^s2)&m2)
		grade := byte(min(uint64(agreed)+uint64(extra)*weight>>24, 255))
		grades[at] = grade
		histogram[grade]++
	}
}

func nextFrom(grades []byte, at int, floor byte) int {
	for at < len(grades) && grades[at] < floor {
		at++
	}
	return at
}
