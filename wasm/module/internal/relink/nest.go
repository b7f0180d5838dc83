package main

import "slices"

// region is a block, a loop or the whole function.
type region struct {
	// first is the block that it begins with.
	first  int
	loop   bool
	parent *region
	// parts are in an order in which every jump goes forwards, or back to the start of a loop. A block has none.
	parts []*region
	// label says that something branches to its start from before it.
	label bool
}

// nest finds a function's loops. It also returns each block's own region.
func nest(f *function) (whole *region, leaves []*region) {
	n := nester{f: f, leaves: make([]*region, len(f.blocks)), before: make([][]int, len(f.blocks))}
	all := make([]int, len(f.blocks))
	for i, b := range f.blocks {
		all[i] = i
		for _, next := range b.next {
			n.before[next] = append(n.before[next], i)
		}
	}
	whole = &region{}
	n.divide(whole, all)
	return whole, n.leaves
}

type nester struct {
	f      *function
	leaves []*region
	before [][]int
}

// divide makes a part of each strongly connected set of blocks, leaving out a loop's jumps to its start.
func (n *nester) divide(r *region, blocks []int) {
	follows := func(to int) bool {
		_, inside := slices.BinarySearch(blocks, to)
		return inside && (!r.loop || to != r.first)
	}
	for _, set := range n.inOrder(n.connected(blocks, follows), r.first, follows) {
		part := &region{first: set[0], parent: r}
		r.parts = append(r.parts, part)
		if len(set) == 1 && (!follows(set[0]) || !slices.Contains(n.f.blocks[set[0]].next, set[0])) {
			n.leaves[set[0]] = part
			continue
		}
		part.loop, part.first = true, n.enter(set)
		n.divide(part, set)
	}
}

// enter returns the block by which a loop is entered, and has PC_B lead to any others.
// Those come of goto, and of the compiler running on after a call that never returns.
func (n *nester) enter(loop []int) (first int) {
	outside := func(from int) bool { return !slices.Contains(loop, from) }
	entrances := slices.DeleteFunc(slices.Clone(loop), func(b int) bool { return !slices.ContainsFunc(n.before[b], outside) })
	if len(entrances) == 0 {
		return loop[0]
	}
	for _, b := range entrances[1:] {
		n.f.blocks[b].entered = true
	}
	return entrances[0]
}

// connected is Tarjan's algorithm. Each set is sorted.
func (n *nester) connected(blocks []int, follows func(int) bool) (sets [][]int) {
	var stack []int
	// low holds one more than the lowest place on the stack that a block reaches.
	low, done := map[int]int{}, len(blocks)+1
	var visit func(int)
	visit = func(b int) {
		stack = append(stack, b)
		place := len(stack)
		low[b] = place
		for _, next := range n.f.blocks[b].next {
			if follows(next) {
				if low[next] == 0 {
					visit(next)
				}
				low[b] = min(low[b], low[next])
			}
		}
		if low[b] == place {
			sets = append(sets, slices.Sorted(slices.Values(stack[place-1:])))
			for _, member := range stack[place-1:] {
				low[member] = done
			}
			stack = stack[:place-1]
		}
	}
	for _, b := range blocks {
		if low[b] == 0 {
			visit(b)
		}
	}
	return sets
}

// inOrder puts each set after all that lead to it, and otherwise keeps the compiler's order.
func (n *nester) inOrder(sets [][]int, first int, follows func(int) bool) (ordered [][]int) {
	slices.SortFunc(sets, func(a, b []int) int { return a[0] - b[0] })
	setOf, placed := map[int]int{}, make([]bool, len(sets))
	for i, set := range sets {
		for _, b := range set {
			setOf[b] = i
		}
	}
	var place func(int)
	place = func(i int) {
		if placed[i] {
			return
		}
		placed[i] = true
		for _, b := range sets[i] {
			for _, from := range n.before[b] {
				if earlier, inside := setOf[from]; inside && follows(b) {
					place(earlier)
				}
			}
		}
		ordered = append(ordered, sets[i])
	}
	place(setOf[first])
	for i := range sets {
		place(i)
	}
	return ordered
}

// partWith returns the part of r that holds a block's region, or nil.
func (r *region) partWith(leaf *region) *region {
	for leaf != nil && leaf.parent != r {
		leaf = leaf.parent
	}
	return leaf
}
