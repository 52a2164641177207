package transport_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/internal/transport"
)

// Guarantee C10.
func TestAnUnspecifiedAddressMeansTheLoopbackOfItsFamilyFirst(t *testing.T) {
	for _, tc := range []struct{ network, address, want string }{
		{"udp", "[::]:7", "[[::1]:7 127.0.0.1:7]"},
		{"tcp4", "[::]:7", "[127.0.0.1:7]"},
		{"tcp6", "[::]:7", "[[::1]:7]"},
		{"tcp", "0.0.0.0:7", "[127.0.0.1:7]"},
		{"tcp", "[::ffff:0.0.0.0]:7", "[127.0.0.1:7]"},
		{"tcp", ":7", "[127.0.0.1:7 [::1]:7]"},
		{"tcp6", ":7", "[[::1]:7]"},
	} {
		addrs, err := transport.Resolver{}.Resolve(tc.network, tc.address)
		assert.Equal(t, tc.want, fmt.Sprint(addrs), "%+v: %v", tc, err)
	}
}
