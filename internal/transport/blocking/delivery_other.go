//go:build !(linux || darwin || freebsd) || eddy_portable

package blocking

import "github.com/eddy/eddy/internal/transport"

func (*stream) askKernel() (transport.Delivery, int, error) { return transport.Unknown, 0, nil }
