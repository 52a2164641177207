package executor

import "sync/atomic"

// A mailbox counts an actor's messages of Tell, Ask and AskAsync that have not started. The messages themselves are in the
// executor's queue. It is one word, so that a message takes no lock: the count, and two flags.
type mailbox struct{ word atomic.Uint64 }

const (
	// mailboxClosed is set for good when the actor begins to refuse sends. From then on the count only falls.
	mailboxClosed = 1 << 63
	// mailboxSlot is set by the sender that puts its message in Actor.slot, and cleared by whoever takes that out.
	mailboxSlot = 1 << 62
)

// A ticket is what one message added to the word.
type ticket uint64

const (
	noTicket    ticket = 0
	plainTicket ticket = 1
	slotTicket  ticket = 1 | mailboxSlot
)

// enter counts a message, unless the mailbox is closed or has limit of them. It gives the ticket that is wanted, or
// else a plain one.
func (m *mailbox) enter(wanted ticket, limit int32) ticket {
	for {
		word, t := m.word.Load(), wanted
		if word&mailboxClosed != 0 || limit > 0 && word&^mailboxSlot >= uint64(limit) {
			return noTicket
		}
		if word&mailboxSlot != 0 {
			t = plainTicket
		}
		if m.word.CompareAndSwap(word, word+uint64(t)) {
			return t
		}
	}
}

// leave reports whether it has drained the mailbox.
func (m *mailbox) leave(t ticket) bool { return m.word.Add(-uint64(t)) == mailboxClosed }

func (m *mailbox) len() int     { return int(m.word.Load() &^ (mailboxClosed | mailboxSlot)) } //nolint:gosec // it counts tasks
func (m *mailbox) close()       { m.word.Or(mailboxClosed) }
func (m *mailbox) closed() bool { return m.word.Load()&mailboxClosed != 0 }

// closeIfEmpty reports whether it did.
func (m *mailbox) closeIfEmpty() bool { return m.word.CompareAndSwap(0, mailboxClosed) }

// drained reports whether the mailbox is closed and empty.
func (m *mailbox) drained() bool { return m.word.Load() == mailboxClosed }
