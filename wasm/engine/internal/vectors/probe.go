package vectors

import "encoding/binary"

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
	for i := range uint(Dims) {
		// The signs are random, so they are spread into masks, not branched on.
		value := int64(v[i])
		p.lanes[i/8*2+i%2] += uint64(value) << (48 - i%8/2*16)
		p.negative[i/64] |= signBit(i) & uint64(value>>63)
		p.strong[i/64] |= signBit(i) & uint64((median*median-1-value*value)>>63)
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
