package seam

// Members is the executors of a group, which embeds it as an executor does a [Door]. E is *executor.Executor.
type Members[E executor] struct{ executors []E }

func (m *Members[E]) all() *[]E { return &m.executors }

// MembersOf returns the place of a group's executors, or nil for any other service.
func MembersOf[E executor](service Clock) *[]E {
	if group, ok := service.(interface{ all() *[]E }); ok {
		return group.all()
	}
	return nil
}

func (m *Members[E]) firstHost() Host {
	if len(m.executors) == 0 {
		return nil
	}
	return HostOf(m.executors[0])
}

// HostOfService returns the Host whose clock is an executor's or a group's, or nil for any other service.
func HostOfService(service Clock) Host {
	if group, ok := service.(interface{ firstHost() Host }); ok {
		return group.firstHost()
	}
	ex, _ := service.(executor)
	return HostOf(ex)
}

// OwnerOf returns which of n members owns key. Programs may store the result, so it must never change.
func OwnerOf(key string, n int) int {
	const offset, prime = 14695981039346656037, 1099511628211 // of FNV-1a
	sum := uint64(offset)
	for i := range len(key) {
		sum = (sum ^ uint64(key[i])) * prime
	}
	return int((sum ^ sum>>32) % uint64(n)) // FNV's low bits alone ignore the high bits of each byte
}
