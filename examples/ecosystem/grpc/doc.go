// Package grpc has only a test: a grpc-go service and its client, unchanged, under a partition and a crash.
package grpc
