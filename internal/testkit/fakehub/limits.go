package fakehub

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// GitHub's limits for a person's token.
const (
	callsPerHour    = 5000
	pointsPerMinute = 900
	writesPerMinute = 80
)

// Clock is real time plus whatever was slept, so that waiting costs a test nothing.
type Clock struct{ slept atomic.Int64 }

// Now returns the hub's time.
func (c *Clock) Now() time.Time { return time.Now().Add(c.Slept()) }

// Sleep moves the hub's time on.
func (c *Clock) Sleep(_ context.Context, d time.Duration) error {
	c.slept.Add(int64(d))
	return nil
}

// Slept returns the sum of all sleeps.
func (c *Clock) Slept() time.Duration { return time.Duration(c.slept.Load()) }

// Fault is one way for a call to go wrong.
type Fault int

// Only LostAnswer lets the call take effect.
const (
	NoFault Fault = iota
	ServerError
	TooManyRequests
	SecondaryLimit
	PrimaryLimit
	LostAnswer
)

// Throttled is listed among the calls each time that a caller runs into a limit.
const Throttled = "throttled"

type token struct {
	login       string
	permissions []string
	reset       time.Time
	used        int
	recent      []spend
}

type spend struct {
	at    time.Time
	write bool
}

// charge counts a call against both limits.
func (t *token) charge(now time.Time, write bool) Fault {
	if now.After(t.reset) {
		t.reset, t.used = now.Add(time.Hour), 0
	}
	t.used++
	t.recent = append(slices.DeleteFunc(t.recent, func(s spend) bool { return now.Sub(s.at) >= time.Minute }), spend{now, write})
	writes := 0
	for _, s := range t.recent {
		if s.write {
			writes++
		}
	}
	switch {
	case t.used > callsPerHour:
		return PrimaryLimit
	case writes > writesPerMinute || len(t.recent)+4*writes > pointsPerMinute:
		return SecondaryLimit
	}
	return NoFault
}

func (h *Hub) withFaults(call string, x *exchange, handle func() answer) answer {
	h.calls = append(h.calls, call)
	if x.caller = h.tokens[strings.TrimPrefix(x.Header.Get("Authorization"), "Bearer ")]; x.caller == nil {
		return refuse(http.StatusUnauthorized, "Bad credentials")
	}
	fault := x.caller.charge(h.Clock.Now(), x.Method != http.MethodGet)
	if fault != NoFault {
		h.calls = append(h.calls, Throttled)
	} else if h.fault != nil {
		fault = h.fault(call)
	}
	x.header.Set("X-RateLimit-Remaining", strconv.Itoa(max(callsPerHour-x.caller.used, 0)))
	x.header.Set("X-RateLimit-Reset", strconv.FormatInt(x.caller.reset.Unix(), 10))
	switch fault {
	case ServerError:
		return refuse(http.StatusInternalServerError, "Server Error")
	case TooManyRequests:
		x.header.Set("Retry-After", strconv.Itoa(h.RetryAfter))
		return refuse(http.StatusTooManyRequests, "You have exceeded a secondary rate limit")
	case SecondaryLimit:
		return refuse(http.StatusForbidden, "You have exceeded a secondary rate limit")
	case PrimaryLimit:
		x.header.Set("X-RateLimit-Remaining", "0")
		return refuse(http.StatusForbidden, "API rate limit exceeded")
	case LostAnswer:
		handle()
		panic(http.ErrAbortHandler)
	default:
		return handle()
	}
}
