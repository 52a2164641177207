package transport

// A Name is the address of an endpoint that is no socket.
type Name struct{ Net, Name string }

// Network implements [net.Addr].
func (n Name) Network() string { return n.Net }
func (n Name) String() string  { return n.Name }
