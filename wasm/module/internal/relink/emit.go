package main

import "slices"

// emitter writes a function with a branch for each jump and a loop for each loop.
//
// PC_B still leads a resumed goroutine to its place. WebAssembly cannot branch into a loop,
// so the function and each loop that has such places begin with a br_table of their own.
// Any other value of PC_B leads to the first block.
type emitter struct {
	*function
	leaves []*region
	out    []byte
	// labels are those that are open, innermost last.
	labels []label
}

// label leads forwards to a region's start, or back to it.
type label struct {
	to   *region
	back bool
}

func (f *function) structured() []byte {
	whole, leaves := nest(f)
	e := emitter{function: f, leaves: leaves}
	// The first pass only finds the regions that need labels.
	for range 2 {
		if e.out = slices.Clone(f.head); f.unwinds {
			e.out = append(e.out, opBlock, noResult)
		}
		e.region(whole, nil)
	}
	return append(e.out, f.tail()...)
}

// region writes r. Running off its end reaches following.
func (e *emitter) region(r, following *region) {
	if r.parts == nil {
		e.block(r, following)
		return
	}
	if r.loop {
		e.open(opLoop, label{to: r, back: true})
	}
	for _, part := range slices.Backward(r.parts) {
		if part.label {
			e.open(opBlock, label{to: part})
		}
	}
	e.dispatch(r)
	for i, part := range r.parts {
		if len(e.labels) > 0 && e.labels[len(e.labels)-1] == (label{to: part}) {
			e.close()
		}
		if i+1 < len(r.parts) {
			e.region(part, r.parts[i+1])
		} else {
			e.region(part, following)
		}
	}
	if r.loop {
		e.close()
	}
}

func (e *emitter) open(op byte, l label) {
	e.out, e.labels = append(e.out, op, noResult), append(e.labels, l)
}

func (e *emitter) close() {
	e.out, e.labels = append(e.out, opEnd), e.labels[:len(e.labels)-1]
}

// depth returns a label's number from under some more labels, and notes for the second pass that it is needed.
func (e *emitter) depth(l label, under int) int {
	l.to.label = l.to.label || !l.back
	return under + len(e.labels) - 1 - slices.Index(e.labels, l)
}

func (e *emitter) dispatch(r *region) {
	var table []*region
	lowest := 0
	for pc, number := range e.blockAt {
		part := r.partWith(e.leaves[number])
		if part == nil || !e.blocks[number].entered || number == r.first {
			continue
		}
		if table == nil {
			lowest = pc
		}
		for len(table) < pc-lowest {
			table = append(table, r.parts[0])
		}
		table = append(table, part)
	}
	if table == nil {
		return
	}
	e.out = append(appendConst(append(e.out, opLocalGet, 0), opConst32, int64(lowest)), opSub32, opBrTable)
	e.out = appendNumber(e.out, len(table))
	for _, part := range append(table, r.parts[0]) {
		e.out = appendNumber(e.out, e.depth(label{to: part}, 0))
	}
}

func (e *emitter) block(leaf, following *region) {
	b := &e.blocks[leaf.first]
	if b.entered && leaf.parent.loop {
		e.setPC(0)
	}
	for _, s := range b.steps {
		e.out = append(e.out, s.code...)
		switch {
		case s.branch == 0:
		case s.target == unwind:
			e.out = appendNumber(append(e.out, s.branch), s.depth+len(e.labels))
		default:
			e.jump(leaf, s, following)
		}
	}
	if b.falls {
		e.jump(leaf, step{branch: opBr, target: leaf.first + 1}, following)
	}
}

func (e *emitter) jump(from *region, s step, following *region) {
	to := e.leaves[s.target]
	common := from.parent
	for common.partWith(to) == nil {
		common = common.parent
	}
	l := label{to: common.partWith(to)}
	if common.loop && common.first == s.target {
		l = label{to: common, back: true}
	}
	switch {
	case l.to.first != s.target:
		// This goes into the middle of a loop.
		if s.branch == opBrIf {
			e.out = append(e.out, opIf, noResult)
			s.depth++
		}
		e.setPC(slices.Index(e.blockAt, s.target))
		if e.out = appendNumber(append(e.out, opBr), e.depth(l, s.depth)); s.branch == opBrIf {
			e.out = append(e.out, opEnd)
		}
	case s.branch == opBrIf || s.depth > 0 || l != label{to: following}:
		e.out = appendNumber(append(e.out, s.branch), e.depth(l, s.depth))
	}
}

func (e *emitter) setPC(pc int) {
	e.out = append(appendConst(e.out, opConst32, int64(pc)), opLocalSet, 0)
}
