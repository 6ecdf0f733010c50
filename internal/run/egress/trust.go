//go:build linux

package egress

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"slices"
	"strconv"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/airlock-action/airlock/internal/fault"
)

const caFileVariable = "AIRLOCK_CA_FILE"

// Where a sandbox finds the certificates that it should trust.
const (
	bundlePath    = "/etc/airlock/ca-bundle.pem"
	javaStorePath = "/etc/airlock/ca-bundle.p12"
)

// certificates returns only the certificates of a PEM file, since such files often hold a key as well.
func certificates(data []byte) (blocks []*pem.Block) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			blocks = append(blocks, &pem.Block{Type: block.Type, Bytes: block.Bytes})
		}
	}
	return blocks
}

func readCertificates(path string) (bundle []byte, err error) {
	data, err := readText(path)
	for _, block := range certificates([]byte(data)) {
		bundle = append(bundle, pem.EncodeToMemory(block)...)
	}
	return bundle, err
}

// surveyCAs reads Airlock's own setting, and the bundle that the caller's other programs already use.
func (o *Outside) surveyCAs() error {
	if path := os.Getenv("SSL_CERT_FILE"); path != "" && path != systemBundle() {
		o.MachineCAs, _ = readCertificates(path) // as for other programs, a missing file adds nothing
	}
	path := os.Getenv(caFileVariable)
	if path == "" {
		return nil
	}
	var err error
	if o.ExtraCAs, err = readCertificates(path); err != nil {
		return fault.Misusef("%s: %w", caFileVariable, err)
	}
	if len(o.ExtraCAs) == 0 {
		return fault.Misusef("%s: %s holds no PEM certificate", caFileVariable, path).
			WithFix("Convert a DER file with: openssl x509 -inform der -in FILE -out ca.pem")
	}
	return nil
}

func systemBundle() string {
	for _, path := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return os.DevNull
}

// bundle is everything that the machine trusts.
func (o Outside) bundle() []byte {
	system, _ := os.ReadFile(systemBundle()) // a machine with no bundle trusts only what was added
	return slices.Concat(system, []byte("\n"), o.MachineCAs, o.ExtraCAs)
}

func (o Outside) roots() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(o.bundle())
	return pool
}

// addTrust points clients at a bundle when the image's own would not do.
func (n *Network) addTrust() error {
	config := n.config
	outside := config.Outside
	tunnels := len(config.Network.Hosts) > 0 || config.Learn
	if n.authority == nil && (!tunnels || len(outside.ExtraCAs)+len(outside.MachineCAs) == 0) {
		return nil
	}
	bundle := outside.bundle()
	if n.authority != nil {
		bundle = append(bundle, n.authority.pem()...)
	}
	n.files[bundlePath] = bundle
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
		n.env = append(n.env, name+"="+bundlePath)
	}
	// Every JVM announces JAVA_TOOL_OPTIONS on standard error, so it is set only when it is needed.
	if len(outside.ExtraCAs) == 0 && !slices.Contains(config.Network.Presets, "maven") {
		return nil
	}
	store, err := javaStore(bundle)
	n.files[javaStorePath] = store
	n.env = append(n.env, "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore="+javaStorePath)
	return err
}

func javaStore(bundle []byte) ([]byte, error) {
	var entries []pkcs12.TrustStoreEntry
	for i, block := range certificates(bundle) {
		// The encoder needs only the raw bytes, and Java needs distinct names.
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: &x509.Certificate{Raw: block.Bytes}, FriendlyName: "ca-" + strconv.Itoa(i)})
	}
	return pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
}
