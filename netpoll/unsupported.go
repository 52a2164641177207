//go:build !(linux || darwin || freebsd) || eddy_portable

package netpoll

import "errors"

func (*Poller[T]) choose() error { return errors.ErrUnsupported }

func (t *Transfer) run() { t.Err = errors.ErrUnsupported }
