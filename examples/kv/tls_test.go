package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
)

// selfSigned returns a PEM file with a certificate for the name "kv" and its key, and a pool that trusts it.
func selfSigned(t *testing.T) (file string, roots *x509.CertPool) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"kv"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)

	both := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	both = append(both, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file, roots = filepath.Join(t.TempDir(), "kv.pem"), x509.NewCertPool()
	require.NoError(t, os.WriteFile(file, both, 0o600))
	require.True(t, roots.AppendCertsFromPEM(both))
	return file, roots
}

func TestTheTLSFlagsSecureTheServer(t *testing.T) {
	file, roots := selfSigned(t)
	kv := servetest.Start(t, "-addr", servetest.AnyPort, "-tls-cert", file, "-tls-key", file)
	client := tls.Client(servetest.Dial(t, kv.Addr), &tls.Config{ServerName: "kv", RootCAs: roots})
	_, err := io.WriteString(client, lines("SET k v", "GET k", "QUIT"))
	require.NoError(t, err)
	got, err := io.ReadAll(client)
	assert.NoError(t, err)
	assert.Equal(t, lines("+OK", "$1", "v", "+OK"), string(got))
}
