// Package stress tries to break eddy as a whole, on real threads and sockets. It has only tests.
//
//	go test ./internal/checks/stress -race -stress 15m -backend epoll -timeout 0  # random work, then an audit
//	go test ./internal/checks/stress -tags eddy_faults                            # with system calls that fail
//	go test ./internal/checks/stress -run Crowd -crowd 15000 -v                   # many badly behaved clients
package stress
