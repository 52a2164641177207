package loop

// A Key names a value of type T that each connection may have. Declare one as a variable, and do not copy it:
//
//	var user loop.Key[string]
type Key[T any] struct {
	_ byte // variables of size zero may share an address
}

// A binding is one of a connection's values.
type binding struct {
	entry interface{ isEntry() }
	next  *binding
}

type entry[T any] struct {
	key   *Key[T]
	value T
}

func (*entry[T]) isEntry() {}

// Get returns c's value, or the zero T if it has none. Values outlast the connection's close.
func (k *Key[T]) Get(c *Conn) (value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := k.find(c); e != nil {
		return e.value
	}
	return value
}

// Set gives c a value.
func (k *Key[T]) Set(c *Conn, value T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := k.find(c); e != nil {
		e.value = value
		return
	}
	c.values = &binding{&entry[T]{k, value}, c.values}
}

func (k *Key[T]) find(c *Conn) *entry[T] {
	for b := c.values; b != nil; b = b.next {
		if e, ok := b.entry.(*entry[T]); ok && e.key == k {
			return e
		}
	}
	return nil
}
