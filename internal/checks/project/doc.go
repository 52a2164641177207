// Package project checks the project against its own records: the exported API, and the manual. It has only tests.
//
// After adding to the API, record the additions:
//
//	go test ./internal/checks/project -update
package project
