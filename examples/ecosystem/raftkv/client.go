package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
)

type request struct {
	ID         string // is never used twice
	Put        bool
	Key, Value string
}

// A client makes one request at a time, from a routine or a goroutine.
type client struct {
	loop    *loop.Loop
	addr    string
	timeout time.Duration

	nc net.Conn // or nil
}

// do returns the key's value. After an error, a put may yet take effect.
func (k *client) do(ctx context.Context, r request) (value string, err error) {
	body, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	if len(r.Key)+len(r.Value) > maxValue {
		return "", fmt.Errorf("the key and the value have more than %d bytes", maxValue)
	}
	if k.nc == nil {
		ctx, cancel := scheduled.WithTimeout(ctx, k.loop, k.timeout)
		defer cancel()
		if k.nc, err = k.loop.DialContext(ctx, "tcp", k.addr); err != nil {
			return "", err
		}
	}
	if value, err = k.exchange(body); err != nil {
		loop.ConnOf(k.nc).Abort(err) // a late answer must not be taken for the next one's
		k.nc = nil
	}
	return value, err
}

func (k *client) exchange(body []byte) (string, error) {
	if err := k.nc.SetDeadline(k.loop.Now().Add(k.timeout)); err != nil {
		return "", err
	}
	if _, err := k.nc.Write(frame(fromClient, body)); err != nil {
		return "", err
	}
	var header [5]byte
	if _, err := io.ReadFull(k.nc, header[:]); err != nil {
		return "", err
	}
	value := make([]byte, min(binary.BigEndian.Uint32(header[1:]), maxFrame))
	_, err := io.ReadFull(k.nc, value)
	return string(value), err
}
