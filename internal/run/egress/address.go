//go:build linux

package egress

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/airlock-action/airlock/internal/netrule"
)

// addressError says that a name leads somewhere that its rule does not permit.
type addressError struct {
	address netip.Addr
	class   netrule.Class
}

func (e *addressError) Error() string {
	if e.class == netrule.Forbidden {
		return fmt.Sprintf("%s is a link-local or metadata address, which can never be allowed", e.address)
	}
	return fmt.Sprintf("%s is a private address", e.address)
}

// vet refuses a name if any of its addresses lies beyond the permitted reach. The machine's own count as private.
func vet(addresses, own []netip.Addr, permitted netrule.Class) error {
	for _, address := range addresses {
		found := netrule.Classify(address)
		if slices.Contains(own, address.Unmap()) {
			found = min(found, netrule.Private)
		}
		if found < permitted {
			return &addressError{address: address.Unmap(), class: found}
		}
	}
	return nil
}
