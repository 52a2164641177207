package loop_test

import (
	"context"
	"errors"
	"net"
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// Guarantee C11.
func TestABadLoopConfigIsNamed(t *testing.T) {
	for want, cfg := range map[string]loop.Config{
		"IORatio -1":    {IORatio: -1},
		"IORatio 101":   {IORatio: 101},
		`"select"`:      {Backend: "select"},
		"MaxHandshakes": {MaxHandshakes: -1},
		"MaxPending":    {Executor: executor.Config{MaxPending: -1}},
	} {
		assert.ErrorContains(t, errOf(loop.New(cfg)), want)
	}
	assert.ErrorContains(t, newRig(t).Home.SetIORatio(0), "IORatio 0")
}

func TestABadConnConfigIsNamedByEveryCallThatTakesOne(t *testing.T) {
	r := newRig(t)
	bad := map[string]loop.ConnConfig{
		"LowWater 2 is above HighWater 1": {LowWater: 2, HighWater: 1},
		"WhileUnwritable 9":               {WhileUnwritable: 9},
		"Socket.ReadBuffer":               {Socket: netpoll.Options{ReadBuffer: -1}},
		"Socket.WriteBuffer":              {Socket: netpoll.Options{WriteBuffer: -1}},
	}
	for field := range reflect.TypeFor[loop.ConnConfig]().Fields() {
		var cfg loop.ConnConfig
		if v := reflect.ValueOf(&cfg).Elem().FieldByIndex(field.Index); v.CanInt() {
			v.SetInt(-1)
			bad["ConnConfig."+field.Name] = cfg
		}
	}
	delete(bad, "ConnConfig.FallbackDelay") // which may be negative
	nl := plainListen(t, "tcp")
	defer nl.Close()
	nc := plainDial(t, nl.Addr())
	for want, cfg := range bad {
		assert.ErrorContains(t, errOf(r.Home.Listen("tcp", anyPort, nil, cfg)), want)
		assert.ErrorContains(t, conformance.Failure(r, r.Home.Dial(t.Context(), "tcp", nl.Addr().String(), nil, cfg)), want)
		assert.ErrorContains(t, errOf(loop.Adopt(nc, nil, cfg)), want)
		assert.ErrorContains(t, errOf(loop.AdoptListener(nl, loop.ListenConfig{Conn: cfg})), want)
	}
	say(t, nc, "a failed Adopt leaves it to the caller")
}

func TestOtherBadArgumentsAreNamed(t *testing.T) {
	r := newRig(t)
	l, nl := r.Home, plainListen(t, "tcp")
	defer nl.Close()
	dialPacket := func(ctx context.Context, cfg loop.PacketConfig) error {
		return conformance.Failure(r, l.DialPacket(ctx, "udp", anyPort, nil, cfg))
	}
	for want, err := range map[string]error{
		"nc is nil":                 errOf(loop.Adopt(nil, nil, loop.ConnConfig{})),
		"nl is nil":                 errOf(loop.AdoptListener(nil, loop.ListenConfig{})),
		"f is nil":                  errOf(loop.AdoptFile(nil, nil, loop.ConnConfig{})),
		"loop: f is nil":            errOf(loop.Watch(nil, 0, nil)),
		"OnReady is nil":            errOf(loop.Watch(new(os.File), 0, nil)),
		"ch is nil":                 conformance.Failure(r, l.Register(nil)),
		"loop: ch is nil":           conformance.Failure(r, l.Register((*loop.Conn)(nil))),
		"ctx is nil":                dialPacket(nil, loop.PacketConfig{}),
		"is for ListenPacket":       dialPacket(t.Context(), loop.PacketConfig{ReusePort: true}),
		"PacketConfig.CloseTimeout": dialPacket(t.Context(), loop.PacketConfig{CloseTimeout: -1}),
		"PacketConfig.MaxOutput":    errOf(l.ListenPacket("udp", anyPort, nil, loop.PacketConfig{MaxOutput: -1})),
		"unknown network tcp":       errOf(l.ListenPacket("tcp", anyPort, nil, loop.PacketConfig{})),
		"bound already":             errOf(loop.AdoptListener(nl, loop.ListenConfig{ReusePort: true})),
		"ReusePort needs TCP":       errOf(l.ListenWith("local", "", loop.ListenConfig{ReusePort: true})),
	} {
		assert.ErrorContains(t, err, want)
	}
}

// Guarantee C5.
func TestTheHighWaterMarkDefaultsToTwiceTheLow(t *testing.T) {
	r := newRig(t)
	for high, cfg := range map[int]loop.ConnConfig{64 << 10: {}, 200: {LowWater: 100}} {
		c, _ := adopted(r, "tcp", &end{Config: cfg})
		require.NoError(t, errOf(c.Write(make([]byte, high))))
		assert.True(t, c.Writable())
		r.Write(c, "!")
		assert.False(t, c.Writable())
		c.Abort(nil)
	}
}

// Guarantees C10, E5.
func TestAControlThatFailsOrPanicsFailsItsSocket(t *testing.T) {
	r, refusal := newRig(t), errors.New("refused")
	addr := listenEcho(t, r.Home).String()
	for _, control := range []func(uintptr) error{func(uintptr) error { return refusal }, func(uintptr) error { panic(refusal) }} {
		o := netpoll.Options{Control: control}
		for _, err := range []error{
			errOf(r.Home.Listen("tcp", anyPort, nil, loop.ConnConfig{Socket: o})),
			errOf(r.Home.ListenPacket("udp", anyPort, nil, loop.PacketConfig{Socket: o})),
			conformance.Failure(r, r.Away.Dial(t.Context(), "tcp", addr, nil, loop.ConnConfig{Socket: o})),
			conformance.Failure(r, r.Away.DialPacket(t.Context(), "udp", addr, nil, loop.PacketConfig{Socket: o})),
		} {
			assert.ErrorAs(t, err, new(*net.OpError))
			if fault, ok := errors.AsType[*promise.PanicError](err); ok {
				assert.Equal(t, refusal, fault.Value)
			} else {
				assert.ErrorIs(t, err, refusal)
			}
		}
	}
}
