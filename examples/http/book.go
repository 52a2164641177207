package main

import (
	"fmt"
	"net/http"
	"strings"
)

const maxEntries = 100

// A book is shared by all the connections. Their routines run on one loop, so it needs no lock.
type book struct {
	signed  int
	entries []string // the last maxEntries
}

func (b *book) handle(req *http.Request, body []byte) *http.Response {
	if req.URL.Path != "/" {
		return refusal(http.StatusNotFound)
	}
	switch req.Method {
	case http.MethodGet, http.MethodHead:
		return text(http.StatusOK, strings.Join(b.entries, ""))
	case http.MethodPost:
		b.signed++
		b.entries = append(b.entries, fmt.Sprintf("%d: %q\n", b.signed, body))
		b.entries = b.entries[max(len(b.entries)-maxEntries, 0):]
		return text(http.StatusOK, fmt.Sprintf("you are guest %d\n", b.signed))
	}
	resp := refusal(http.StatusMethodNotAllowed)
	resp.Header.Set("Allow", "GET, HEAD, POST")
	return resp
}
