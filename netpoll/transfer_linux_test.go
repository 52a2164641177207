//go:build !eddy_portable

package netpoll

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestTransfersOfSeveralBatchesEachGetTheirOwnResult(t *testing.T) {
	onLinuxBackends(t, func(t *testing.T, p *Poller[string]) {
		var sends, receives []Transfer
		for i := range 2*MaxTransfers + 1 {
			a, b := streamPair(t)
			sends = append(sends, Transfer{FD: a, Send: true, Data: fmt.Append(nil, i)})
			receives = append(receives, Transfer{FD: b, Data: make([]byte, 8)})
		}
		p.Transfer(sends)
		p.Transfer(receives)
		for i, r := range receives {
			require.NoError(t, r.Err)
			assert.Equal(t, fmt.Sprint(i), string(r.Data[:r.N]))
			assert.Equal(t, r.N, sends[i].N)
		}
		assert.Zero(t, testing.AllocsPerRun(10, func() { p.Transfer(receives) }))
	})
}

func TestATransferFailsAsItsOwnCallWould(t *testing.T) {
	onLinuxBackends(t, func(t *testing.T, p *Poller[string]) {
		silent, _ := streamPair(t)
		ended, peer := loosePair(t)
		reset, rude := loosePair(t)
		require.NoError(t, errorOf(closeLater(t, reset).Send([]byte("unread"))))
		require.NoError(t, rude.Close())
		require.NoError(t, peer.Close())
		closeLater(t, ended)
		huge := make([]byte, 16<<20)
		batch := []Transfer{
			{FD: silent, Data: huge}, {FD: ended, Data: huge}, {FD: reset, Data: huge}, {FD: ended, Send: true, Data: huge},
			{FD: silent, Send: true, Data: huge}, {FD: silent, Send: true, Data: huge},
		}
		p.Transfer(batch)
		for i, want := range []error{ErrAgain, io.EOF, unix.ECONNRESET, unix.EPIPE, nil, ErrAgain} {
			assert.ErrorIs(t, batch[i].Err, want, i)
			assert.Equal(t, want == nil, batch[i].N > 0, i)
		}
		assert.Less(t, batch[4].N, len(huge))
	})
}
