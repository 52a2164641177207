// Package fit tests the table "Which libraries fit" of docs/routines.md, against small servers on loopback.
package fit
