// Package replay checks that a tape gives the run that it gave in earlier releases. It has only tests.
//
// Each seed plays a random scenario of connections, moves, faults and a shutdown in simulation, and testdata/digests.txt
// has a digest of everything that the run did. A digest may change only where a corrected fault changes that run:
//
//	go test ./internal/checks/replay -run 'Release/^17$' -show  # print one run, to compare two versions
//	go test ./internal/checks/replay -update                    # record the digests again
package replay
