//go:build linux

package agent

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/airlock-action/airlock/internal/run/remote"
)

const (
	bytesPerToken = 4
	// longestAnswer is the most tokens that today's models write in one call.
	longestAnswer = 128_000
)

// budget holds a step to its max-tokens, however many calls it makes at once.
type budget struct {
	// limit is 0 for a step that sets none.
	limit int64

	mu            sync.Mutex
	input, output int64
	// unreported estimates the tokens of answers that were cut before their usage came.
	unreported int64
	// reserved is what the calls in flight may yet use. Settled closes when one of them ends.
	reserved int64
	settled  chan struct{}
}

func newBudget(limit int64) *budget { return &budget{limit: limit, settled: make(chan struct{})} }

func reservationFor(requestBytes int) int64 { return int64(requestBytes/bytesPerToken) + longestAnswer }

// reserve makes a call wait for as long as those in flight might use up the budget.
func (b *budget) reserve(ctx context.Context, requestBytes int) *remote.Refusal {
	for {
		b.mu.Lock()
		spent, settled := b.input+b.output+b.unreported, b.settled
		fits := b.limit == 0 || spent+b.reserved < b.limit
		if fits {
			b.reserved += reservationFor(requestBytes)
		}
		b.mu.Unlock()
		if fits {
			return nil
		}
		if spent >= b.limit {
			return &remote.Refusal{Status: http.StatusPaymentRequired, Reason: fmt.Sprintf("the step has used %d tokens, and its max-tokens is %d", spent, b.limit)}
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return runEnding()
		}
	}
}

func (b *budget) report(input, output int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.input, b.output = b.input+input, b.output+output
}

func (b *budget) reported() (input, output int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.input, b.output
}

// settle ends a call that reserve has admitted.
func (b *budget) settle(requestBytes int, unreported int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserved -= reservationFor(requestBytes)
	b.unreported += unreported
	close(b.settled)
	b.settled = make(chan struct{})
}

func runEnding() *remote.Refusal {
	return &remote.Refusal{Status: http.StatusServiceUnavailable, Reason: "the run is ending"}
}
