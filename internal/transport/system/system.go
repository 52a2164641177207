// Package system picks the transports of a real loop, by platform and by what there is to carry.
package system
