// Package manual compiles and tests the code that the reference pages of docs show, in a file for each page.
package manual
