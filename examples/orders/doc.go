// Package orders is the test that the README shows: a retry that charges twice when a bank crashes.
package orders
