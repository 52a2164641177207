package grpc

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func boot(t testing.TB, h *testkit.Host) {
	ln, err := h.Listen("tcp", ":50051")
	require.NoError(t, err)
	server := grpc.NewServer()
	healthpb.RegisterHealthServer(server, health.NewServer())
	h.Go(func(context.Context) {
		defer server.Stop()
		_ = server.Serve(ln) // It ends with the host.
	})
}

// Guarantee D7.
func TestAClientOutlastsAPartitionAndACrash(t *testing.T) {
	cfg := testkit.Config{Bubble: true, Runs: 50, Network: testkit.Network{Latency: 10 * time.Millisecond}}
	testkit.Explore(t, cfg, func(t testing.TB, s *testkit.Sim) {
		boot(t, s.Host("server"))
		h := s.Host("client")
		conn, err := grpc.NewClient("passthrough:///server:50051", grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) { return h.DialContext(ctx, "tcp", addr) }))
		require.NoError(t, err)
		defer conn.Close()
		check := func(options ...grpc.CallOption) codes.Code {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			_, err := healthpb.NewHealthClient(conn).Check(ctx, new(healthpb.HealthCheckRequest), options...)
			return status.Code(err)
		}
		require.Equal(t, codes.OK, check())

		s.Partition("client", "server")
		require.Equal(t, codes.DeadlineExceeded, check())
		s.Heal("client", "server")
		require.Equal(t, codes.OK, check())

		s.Crash("server")
		down := check()
		require.NotEqual(t, codes.OK, down)
		s.Sometimes("a killed process refuses", down == codes.Unavailable)
		s.Sometimes("a power cut is silent", down == codes.DeadlineExceeded)
		boot(t, s.Host("server"))
		s.Advance(time.Second)
		require.Equal(t, codes.OK, check(grpc.WaitForReady(true)))
	})
}
