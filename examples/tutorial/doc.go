// Package tutorial holds the steps of docs/tutorial.md. Each is a whole program, in a directory of its own.
package tutorial
