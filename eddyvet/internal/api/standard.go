package api

import (
	"go/types"
	"slices"
	"strings"
)

// Names are names from the standard library, in the form that [Full] returns. A test checks that each exists.
type Names []string

// Has reports whether obj, which may be nil, is among the names.
func (n Names) Has(obj types.Object) bool { return slices.Contains(n, Full(obj)) }

// standard has all Names, for the test.
var standard []Names

// names takes lines such as "os.File: Sync Truncate".
func names(lines ...string) (all Names) {
	for _, line := range lines {
		owner, members, _ := strings.Cut(line, ":")
		for member := range strings.FieldsSeq(members) {
			all = append(all, owner+"."+member)
		}
	}
	standard = append(standard, all)
	return all
}

const sqlStatements = "Exec ExecContext Query QueryContext QueryRow QueryRowContext"

// These always block. A call that is not listed is taken not to.
var (
	Sleeps = names("time: Sleep")
	Joins  = names("sync.WaitGroup: Wait", "sync.Cond: Wait")

	FileCalls = names(
		"os: Chmod Chown Chtimes CopyFS Create CreateTemp Lchown Link Lstat Mkdir MkdirAll MkdirTemp Open OpenFile OpenInRoot",
		"os: OpenRoot ReadDir ReadFile Readlink Remove RemoveAll Rename Stat Symlink Truncate WriteFile",
		"os.Root: Create Lstat Mkdir MkdirAll Open OpenFile ReadFile Remove RemoveAll Rename Stat WriteFile",
		"io/ioutil: ReadDir ReadFile TempDir TempFile WriteFile",
		"path/filepath: EvalSymlinks Glob Walk WalkDir",
		"crypto/tls: LoadX509KeyPair")

	Dials = names(
		"net: Dial DialTimeout DialTCP DialUnix", "net.Dialer: Dial DialContext",
		"crypto/tls: Dial DialWithDialer", "crypto/tls.Dialer: Dial DialContext")

	OtherCalls = names(
		"net: LookupAddr LookupCNAME LookupHost LookupIP LookupMX LookupNS LookupSRV LookupTXT",
		"net.Resolver: LookupAddr LookupCNAME LookupHost LookupIP LookupIPAddr LookupMX LookupNS LookupNetIP LookupSRV LookupTXT",
		"net/http: Get Head Post PostForm ListenAndServe ListenAndServeTLS Serve ServeTLS",
		"net/http.Client: Do Get Head Post PostForm", "net/http.Transport: RoundTrip",
		"net/http.Server: ListenAndServe ListenAndServeTLS Serve ServeTLS Shutdown",
		"net/smtp: Dial SendMail",
		"os.Process: Wait", "os/exec: LookPath", "os/exec.Cmd: CombinedOutput Output Run Start Wait",
		"database/sql.DB: Begin BeginTx Conn Ping PingContext Prepare PrepareContext "+sqlStatements,
		"database/sql.Tx: Commit Rollback Prepare PrepareContext "+sqlStatements,
		"database/sql.Stmt: "+sqlStatements,
		"database/sql.Conn: BeginTx ExecContext PingContext PrepareContext QueryContext QueryRowContext",
		"database/sql.Rows: Next NextResultSet")
)

// These block or not, depending on the stream that they are given.
var (
	// ReadMethods and WriteMethods use their receiver.
	ReadMethods = names(
		"io.Reader: Read", "os.File: Read ReadAt ReadDir Readdir Readdirnames WriteTo",
		"net.Conn: Read", "net.conn: Read", "net.PacketConn: ReadFrom", "net.Listener: Accept",
		"net.UDPConn: ReadFrom ReadFromUDP ReadFromUDPAddrPort ReadMsgUDP",
		"net.TCPListener: Accept AcceptTCP", "net.UnixListener: Accept AcceptUnix", "crypto/tls.Conn: Read Handshake HandshakeContext",
		"bufio.Reader: Peek Read ReadByte ReadBytes ReadLine ReadRune ReadSlice ReadString", "bufio.Scanner: Scan",
		"net/textproto.Reader: ReadLine ReadMIMEHeader", "encoding/json.Decoder: Decode Token", "encoding/gob.Decoder: Decode")
	WriteMethods = names(
		"io.Writer: Write", "os.File: ReadFrom Sync Truncate Write WriteAt WriteString",
		"net.Conn: Write", "net.conn: Write", "crypto/tls.Conn: Write",
		"encoding/json.Encoder: Encode", "encoding/gob.Encoder: Encode")

	// Reads and Writes use their first argument. Copies write to the first and read from the second.
	Reads  = names("io: ReadAll ReadAtLeast ReadFull", "fmt: Fscan Fscanf Fscanln", "net/http: ReadRequest ReadResponse", "encoding/binary: Read")
	Writes = names("io: WriteString", "fmt: Fprint Fprintf Fprintln", "encoding/binary: Write")
	Copies = names("io: Copy CopyBuffer CopyN")

	// Wrappers return a stream that is as slow as their first argument.
	Wrappers = names(
		"bufio: NewReader NewReaderSize NewScanner", "io: LimitReader", "net/textproto: NewReader", "crypto/tls: Client Server",
		"encoding/json: NewDecoder NewEncoder", "encoding/gob: NewDecoder NewEncoder")

	// Listens return a listener or a socket of package net, and Accepts a connection of their receiver's kind.
	Listens = names("net: Listen ListenPacket", "crypto/tls: Listen")
	Accepts = names("net.Listener: Accept")

	// Secures put TLS over their first argument.
	Secures = names("crypto/tls: Client Server")

	// Console is written to as a log is, and so are the files that Pipes return.
	Console = names("os: Stdout Stderr")
	Pipes   = names("os: Pipe NewFile")

	FileTypes     = names("os: File")
	SocketTypes   = names("net: TCPConn UnixConn TCPListener UnixListener")
	DatagramTypes = names("net: UDPConn")
)

// These are about locks, control flow and bytes.
var (
	Locks        = names("sync.Mutex: Lock", "sync.RWMutex: Lock RLock")
	Unlocks      = names("sync.Mutex: Unlock", "sync.RWMutex: Unlock RUnlock", "sync.Locker: Unlock")
	Once         = names("sync.Once: Do")
	LockThread   = names("runtime: LockOSThread")
	UnlockThread = names("runtime: UnlockOSThread")
	CloseView    = names("net.Conn: Close")
	StopTimer    = names("time.Timer: Stop")
	After        = names("time: After")
	ContextDone  = names("context.Context: Done")

	// Exits do not return.
	Exits = names("os: Exit", "runtime: Goexit", "log: Fatal Fatalf Fatalln Panic Panicf Panicln",
		"log.Logger: Fatal Fatalf Fatalln Panic Panicf Panicln",
		"testing.common: FailNow Fatal Fatalf Skip SkipNow Skipf", "testing.TB: FailNow Fatal Fatalf Skip SkipNow Skipf")

	// Aliases return parts of their first argument, with no copy.
	Aliases = names(
		"bytes: Cut CutPrefix CutSuffix Fields FieldsFunc FieldsFuncSeq FieldsSeq Lines NewBuffer NewReader",
		"bytes: Split SplitAfter SplitAfterN SplitAfterSeq SplitN SplitSeq",
		"bytes: Trim TrimFunc TrimLeft TrimLeftFunc TrimPrefix TrimRight TrimRightFunc TrimSpace TrimSuffix",
		"slices: Chunk Clip")
)

// standardPlaces says where the standard library runs the functions that it is given.
var standardPlaces = func() map[string]Place {
	found := map[string]Place{}
	for _, name := range names("sync.Once: Do", "sync.Map: Range", "sort: Search Slice SliceStable", "maps: DeleteFunc",
		"slices: ContainsFunc DeleteFunc IndexFunc SortFunc SortStableFunc") {
		found[name] = Inline
	}
	for _, name := range names("time: AfterFunc", "context: AfterFunc", "sync.WaitGroup: Go") {
		found[name] = Elsewhere
	}
	return found
}()
