package browser

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// queued makes a sale's terms those of a queue whose draw is still open.
func queued(terms object) object {
	terms["allocation"], terms["starts_at"] = "queue", time.Now().Add(untilOpening)
	terms["ends_at"], terms["pay_within_seconds"] = time.Now().Add(time.Hour), 7200
	return terms
}

// draw moves the shop's clock past the draw, and has the pages look at once.
func (s *shop) draw(tabs ...*tab) {
	s.api.Advance(untilOpening + time.Minute)
	for _, tb := range tabs {
		tb.poll()
	}
}

// poll spares a test the long wait of a page that is far from its turn.
func (tb *tab) poll() {
	tb.t.Helper()
	tb.eval(`dispatchEvent(new Event("online"))`)
}

func (s *shop) enter(buyer string) *tab {
	s.t.Helper()
	tb := s.load("activity="+activityID+"&buyer="+buyer, noteLookups)
	tb.click("#buy")
	tb.awaitText("#entry-status", "Waiting")
	tb.eval("lookups.length = 0")
	return tb
}

func TestTheLoserOfADrawAsksNothingUntilTheUnitComesBack(t *testing.T) {
	t.Parallel()
	s := newShop(t, queued(object{"stock": 1}))
	tabs := map[string]*tab{"ann": s.enter("ann"), "bob": s.enter("bob")}
	tabs["ann"].inspect("in the draw")
	s.draw(tabs["ann"], tabs["bob"])

	entry := func(buyer string) object { return s.api.Buyer(buyer).Get("/entries/" + activityID).Object }
	winner, loser := "ann", "bob"
	if entry(loser).Text("place") < entry(winner).Text("place") {
		winner, loser = loser, winner
	}
	tabs[winner].awaitText("#message", "You won")
	tabs[winner].awaitText("#order-sn", entry(winner).Text("order_sn"))
	tabs[winner].inspect("won")

	place, err := strconv.ParseUint(entry(loser).Text("place"), 16, 64)
	if err != nil {
		t.Fatal(err)
	}
	drawn := fmt.Sprintf("a place %.0f%% of the way back", math.Round(100*float64(place)/math.MaxUint64))
	reopened := s.load("activity="+activityID+"&buyer="+loser, noteLookups)
	for _, tb := range []*tab{tabs[loser], reopened} {
		tb.poll()
		tb.await(shows("#entry", drawn) + " && " + shows("#entry", "has checked the draw") + " && " + shows("#message", "Not this time"))
		tb.want("lookups.length === 0")
	}
	reopened.inspect("not reached")

	tabs[winner].click("#cancel")
	reopened.awaitText("#message", "You won")
	reopened.click("#pay")
	reopened.awaitText("#order-status", "Paid")
}

func TestAnEntryIsChangedWithdrawnAndMadeAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t, queued(sizes()))
	tb, other := s.visit(), s.visit()
	tb.choose("m", 1)
	tb.awaitText("#message", "no hurry")
	tb.inspect("draw open")
	tb.click("#buy")
	other.awaitText("#entry-items", "1 × M")
	tb.choose("s", 3)
	tb.awaitText("#buy", "Change my entry")
	tb.click("#buy")
	other.awaitText("#entry-items", "3 × S")

	other.click("#withdraw")
	tb.awaitText("#message", "left the queue")
	s.api.Buyer("ann").Get("/entries/"+activityID).Want(http.StatusOK, "status", "withdrawn")
	tb.inspect("withdrawn")

	s.draw(tb)
	tb.awaitText("#sale-state", "Queue open")
	tb.click("#buy")
	tb.awaitText("#order-items", "3 × S")
	s.api.Buyer("ann").Get("/entries/"+activityID).Want(http.StatusOK, "status", "served", "early", "false")

	tb.choose("m", 1)
	tb.awaitText("#message", "can only be made smaller")
	tb.choose("s", 1)
	tb.click("#buy")
	tb.awaitText("#order-items", "1 × S")
}

func TestAnEntryThatIsPassedOverStopsAskingAndIsToldOfTheEnd(t *testing.T) {
	t.Parallel()
	s := newShop(t, queued(object{"stock": 1, "max_quantity": 2}))
	// The page's clock is moved on before each poll, so that no wait between two looks holds one back.
	tb := s.visit(noteLookups, movableClock)
	tb.await(isLive("#buy"))
	tb.do(chromedp.SetValue(chromedp.CSS("#quantity"), "2"))
	tb.click("#buy")
	tb.awaitText("#entry-items", "2 units")
	tb.eval("lookups.length = 0; globalThis.laterMs = 0")

	s.draw()
	bob := s.api.Buyer("bob")
	bob.Post("/entries", object{"order_token": bob.Token(activityID)}).Want(http.StatusCreated)
	eventually(t, "bob's turn", func() bool { return bob.Get("/entries/"+activityID).Text("status") == "served" })
	s.outlastCaches()
	tb.await(`(laterMs += 10_000, dispatchEvent(new Event("online")), lookups.length >= 5)`)
	tb.eval("laterMs += 60_000")
	s.awaitPolls()
	tb.awaitText("#message", "too few are left")
	tb.want(`lookups.length === 5 && lookups.every((url) => url.startsWith("/entries/"))`)

	s.api.Advance(time.Hour)
	tb.awaitText("#message", "ended before your turn came")
	tb.awaitText("#entry-status", "Not served")
	tb.inspect("queue ended")
}

func TestASeedThatDoesNotMatchItsHashIsPointedOut(t *testing.T) {
	t.Parallel()
	s := newShop(t, queued(object{"stock": 0}))
	tb := s.enter("ann")
	seed := regexp.MustCompile(`"seed":"\w+"`)
	s.intercept(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.URL.Path != "/activities/"+activityID {
			api.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		api.ServeHTTP(answer, r)
		_, _ = w.Write(seed.ReplaceAll(answer.Body.Bytes(), []byte(`"seed":"another"`)))
	})
	s.draw(tb)
	tb.await(shows("#entry", "does not match its published hash"))
}

func TestTheCrowdEntersAQueue(t *testing.T) {
	t.Parallel()
	s := newShop(t, queued(sizes()))
	tb := s.visit()
	tb.click("#send-crowd")
	tb.await(tally("#tally-buyers") + " > 20")
	s.draw()
	tb.awaitText("#live-status", "4 unpaid, 0 left")
	s.api.Advance(time.Hour)
	tb.awaitText("#crowd-status", "buyers entered the queue")
}
