package main

import (
	"fmt"
	"strconv"
	"strings"
)

// replies are encoded in RESP 2, one after another.
type replies []byte

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (r *replies) status(text string) { *r = append(append(append(*r, '+'), text...), "\r\n"...) }
func (r *replies) integer(n int64)    { r.header(':', n) }
func (r *replies) array(n int)        { r.header('*', int64(n)) }
func (r *replies) null()              { r.header('$', -1) }

func (r *replies) bulk(value []byte) {
	r.header('$', int64(len(value)))
	*r = append(append(*r, value...), "\r\n"...)
}

// errorf may quote the client, whose line ends must not become the reply's.
func (r *replies) errorf(format string, args ...any) {
	*r = fmt.Appendf(*r, "-ERR %s\r\n", oneLine.Replace(fmt.Sprintf(format, args...)))
}

func (r *replies) header(kind byte, n int64) {
	*r = append(strconv.AppendInt(append(*r, kind), n, 10), "\r\n"...)
}
