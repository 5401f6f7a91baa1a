package browser

import (
	"net/http"
	"strings"
	"testing"
)

// movableClock lets a test skip the page's waits between two lookups.
const movableClock = `{ const now = Date.now; Date.now = () => now() + (globalThis.laterMs ?? 0) }`

// throttleLookups is API Gateway in a rush, when few of a crowd's lookups get through.
func throttleLookups(w http.ResponseWriter, r *http.Request, api http.Handler) {
	if r.Method == http.MethodGet && (r.URL.Path == "/orders" || strings.HasPrefix(r.URL.Path, "/entries/")) {
		http.Error(w, `{"message":"Too Many Requests"}`, http.StatusTooManyRequests)
		return
	}
	api.ServeHTTP(w, r)
}

// wantNoMoreLookups gives the page the time and the polls for any lookup that it still means to make.
func (s *shop) wantNoMoreLookups(tb *tab) {
	s.t.Helper()
	tb.eval("lookups.length = 0; globalThis.laterMs = 60_000")
	for range 3 {
		polls := s.polls.Load()
		tb.poll()
		eventually(s.t, "the page to poll", func() bool { return s.polls.Load() > polls })
	}
	tb.want("lookups.length === 0")
}

func TestAPageThatHasEnteredLeavesTheThrottledLookupsToTheWinners(t *testing.T) {
	t.Parallel()
	s := newShop(t, queued(object{"stock": 1}))
	s.intercept(throttleLookups)
	tb := s.visit(noteLookups, movableClock)
	tb.click("#buy")
	tb.awaitText("#entry-status", "Waiting")
	s.wantNoMoreLookups(tb)

	// The polls of earlier winners keep the list of orders throttled.
	s.intercept(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.URL.Path == "/orders" {
			throttleLookups(w, r, api)
		} else {
			api.ServeHTTP(w, r)
		}
	})
	s.draw(tb)
	tb.awaitText("#message", "You won")
}

func TestAPageThatMetSoldOutLeavesTheThrottledLookupsToTheWinners(t *testing.T) {
	t.Parallel()
	s := newShop(t, object{"stock": 1})
	s.intercept(throttleLookups)
	tb := s.visit(noteLookups, movableClock)
	s.spoil(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		s.api.Buyer("bob").Buy(activityID)
		s.outlastCaches()
		api.ServeHTTP(w, r)
	})
	tb.click("#buy")
	tb.awaitText("#sale-state", "Sold out")
	// A poll can show that before the click has its answer, which the kept token notes.
	tb.await(`Object.values(sessionStorage).some((kept) => kept.includes('"sent":false'))`)
	s.wantNoMoreLookups(tb)
}

func TestAThrottledLookupIsMadeAgainUntilThePageKnowsItsBuyer(t *testing.T) {
	t.Parallel()
	s := newShop(t, object{"stock": 2})
	sn := s.api.Buyer("ann").Buy(activityID).Want(http.StatusCreated).Text("order_sn")
	s.intercept(throttleLookups)
	tb := s.visit(movableClock)
	s.intercept(pass)
	tb.eval("globalThis.laterMs = 60_000")
	tb.awaitText("#order-sn", sn)
}
