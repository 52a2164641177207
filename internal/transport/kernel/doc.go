// Package kernel is the transport of descriptors that a poller watches. It is empty where netpoll has no back end.
package kernel
