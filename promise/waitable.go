package promise

import (
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
)

func init() {
	type future interface{ waitable() goroutine.Waitable }
	goroutine.WaitableOf = func(f interface{ IsDone() bool }) goroutine.Waitable {
		own, _ := f.(future)
		return own.waitable()
	}
}

func (f *Future[T]) waitable() goroutine.Waitable { return (*vertex[T])(f) }

func (v *vertex[T]) AddWaiter(node *list.Node[goroutine.Waker], quiet bool) {
	(*Future[T])(v).addWaiter(node, quiet)
}

func (v *vertex[T]) RemoveWaiter(node *list.Node[goroutine.Waker]) { (*Future[T])(v).forget(node) }
