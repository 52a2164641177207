//go:build !unix && !windows

package blocking

import (
	"errors"
	"fmt"

	"github.com/eddy/eddy/netpoll"
)

func sizeBuffers(_ uintptr, o netpoll.Options) error {
	if o.ReadBuffer > 0 || o.WriteBuffer > 0 {
		return fmt.Errorf("ReadBuffer and WriteBuffer need Unix or Windows: %w", errors.ErrUnsupported)
	}
	return nil
}
