//go:build !(linux || darwin || freebsd) || eddy_portable

package blocking

import (
	"io"

	"github.com/eddy/eddy/internal/transport"
)

func askKernel(io.Closer, bool) (transport.Delivery, int, error) { return transport.Unknown, 0, nil }
