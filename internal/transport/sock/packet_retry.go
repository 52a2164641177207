//go:build (linux || darwin || freebsd) && !eddy_portable

package sock

import (
	"errors"

	"github.com/eddy/eddy/netpoll"
)

// A datagram is given up once its send has failed this many more times.
const maxResends = 3

// resend is for a datagram whose send has failed with first. A kernel keeps an ICMP error for the socket's next call,
// so the failure may be news of an earlier datagram, to any address. That call has cleared it, and so only a failure
// that repeats is this datagram's own. n is 1 if the datagram is done with, and err is what there is to report.
func resend(first error, send func() error) (n int, err error) {
	for range maxResends {
		switch err = send(); {
		case err == nil:
			return 1, first
		case errors.Is(err, netpoll.ErrAgain):
			return 0, first
		}
	}
	return 1, err
}
