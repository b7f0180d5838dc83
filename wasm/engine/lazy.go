package engine

import (
	"sync"
	"sync/atomic"
)

// lazy is a value that is built when it is first needed. Those made by next
// form a family, and each is built with the family's latest at hand, so that it
// can take over what has not changed.
type lazy[T any] struct {
	once   sync.Once
	value  *T
	latest *atomic.Pointer[T]
}

func newLazy[T any]() *lazy[T] { return &lazy[T]{latest: new(atomic.Pointer[T])} }

func (l *lazy[T]) next() *lazy[T] { return &lazy[T]{latest: l.latest} }

// get calls build at most once. previous is nil for the first of a family.
func (l *lazy[T]) get(build func(previous *T) *T) *T {
	l.once.Do(func() {
		l.value = build(l.latest.Load())
		l.latest.Store(l.value)
	})
	return l.value
}
