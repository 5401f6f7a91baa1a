package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// skipWaits fixes the client's jitter at a half. It notes each wait before a retry, and what the page said meanwhile, and skips it.
const skipWaits = `{
	const wait = setTimeout;
	globalThis.waits = [];
	addEventListener("click", () => { Math.random = () => 0.5 }, true);
	globalThis.setTimeout = (task, ms) => {
		if (!/new Promise.*\n.*Client.request/.test(new Error().stack)) return wait(task, ms);
		waits.push(ms);
		globalThis.saidWhileWaiting = document.querySelector("#message").textContent;
		return wait(task);
	};
}`

func (tb *tab) wantWaits(want ...int) {
	tb.t.Helper()
	if got := run(tb, chromedp.Evaluate[[]int]("waits")); !slices.Equal(got, want) {
		tb.t.Errorf("waited %v ms, want %v", got, want)
	}
}

func TestDoubleClickSendsOneRequest(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	release := make(chan struct{})
	s.spoil(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		select {
		case <-release:
			api.ServeHTTP(w, r)
		case <-t.Context().Done():
		}
	})
	tb := s.open()
	tb.click("#buy")
	tb.do(chromedp.Click(chromedp.CSS("#buy")))
	tb.await("!" + isLive("#buy"))
	tb.inspect("sending")
	close(release)
	s.wantOneOrder(tb)
	s.wantSends(1, 1)
}

func TestTokenIsFetchedOnEntryAndKeptAcrossReloads(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	tb := s.open()
	tb.do(chromedp.Reload())
	tb.click("#buy")
	s.wantOneOrder(tb)
	tb.do(chromedp.Reload())
	s.wantOneOrder(tb)
	s.wantSends(1, 1)
	if got := s.tokens.Load(); got != 1 {
		t.Errorf("%d tokens were fetched, want 1", got)
	}
}

func TestReloadInMidRequestFinishesTheOrder(t *testing.T) {
	t.Parallel()
	for name, reachesAPI := range map[string]bool{"before the order is made": false, "after the order is made": true} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, nil)
			stalled := make(chan struct{})
			s.spoil(func(_ http.ResponseWriter, r *http.Request, api http.Handler) {
				if reachesAPI {
					api.ServeHTTP(httptest.NewRecorder(), r)
				}
				close(stalled)
				<-t.Context().Done()
			})
			// The longest backoff keeps the page that is going away from retrying first.
			tb := s.open(`addEventListener("click", () => { Math.random = () => 1000 }, true)`)
			tb.click("#buy")
			<-stalled
			tb.do(chromedp.Reload())
			s.wantOneOrder(tb)
			s.wantSends(2, 1)
		})
	}
}

func TestTwoTabsShowOneOrder(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	// Neither request reaches the API until both have been sent, so neither tab knows of the other's order.
	meet := make(chan struct{})
	together := func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		select {
		case meet <- struct{}{}:
		case <-meet:
		case <-t.Context().Done():
		}
		api.ServeHTTP(w, r)
	}
	s.spoil(together, together)
	first, second := s.open(), s.open()
	first.click("#buy")
	second.click("#buy")
	s.wantOneOrder(first, second)

	second.click("#cancel")
	first.awaitText("#order-status", "Cancelled")
}

func TestDroppedReplyIsAskedForAgain(t *testing.T) {
	t.Parallel()
	cutReply := func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		api.ServeHTTP(httptest.NewRecorder(), r)
		_, _ = w.Write([]byte(`{"order_sn":`))
	}
	// With one unit, a second token would hear sold_out or already_ordered.
	s := newShop(t, object{"stock": 1})
	s.spoil(dropReply, cutReply)
	tb := s.open()
	tb.click("#buy")
	s.wantOneOrder(tb)
	s.wantSends(3, 1)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	s.spoil(
		refuse(http.StatusTooManyRequests, `{"message":"Too Many Requests"}`, "1"),
		refuse(http.StatusConflict, `{"code":"in_progress"}`, "1"),
	)
	tb := s.open(skipWaits)
	tb.click("#buy")
	s.wantOneOrder(tb)
	s.wantSends(3, 1)
	tb.wantWaits(1000+125, 1000+250)
	tb.await(`saidWhileWaiting.includes("Asking again")`)
}

func TestBackoffDoublesThenGivesUpAndKeepsTheToken(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	s.spoil(slices.Repeat([]fault{refuse(http.StatusBadGateway, "<h1>Bad gateway</h1>", "")}, 8)...)
	tb := s.open(skipWaits)
	tb.click("#buy")
	tb.awaitText("#message", "not answering")
	tb.inspect("no answer")
	tb.wantWaits(125, 250, 500, 1000, 2000, 4000, 4000)
	tb.click("#buy")
	s.wantOneOrder(tb)
	s.wantSends(9, 1)
}

func TestExpiredTokenIsReplacedWithinTheClick(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	tb := s.open()
	s.api.Advance(tokenLifetime)
	tb.do(chromedp.Reload())
	tb.click("#buy")
	s.wantOneOrder(tb)
	s.wantSends(2, 2)
}

func TestTokenIsRenewedWhileTheBuyerWaits(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	// The first long timer fires at once, with the clock moved on by its length.
	tb := s.open(`{
		const wait = setTimeout, now = Date.now;
		globalThis.timers = [];
		globalThis.setTimeout = (task, ms) => {
			if (ms < 300_000 || timers.push(ms) > 1) return wait(task, ms);
			Date.now = () => now() + ms;
			return wait(task);
		};
	}`)
	tb.await("timers.length >= 2")
	if first := run(tb, chromedp.Evaluate[int64]("timers[0]")); first >= (15 * time.Minute).Milliseconds() {
		t.Errorf("the token was renewed after %d ms, when it had expired", first)
	}
	tb.click("#buy")
	s.wantOneOrder(tb)
	if got := s.tokens.Load(); got != 2 {
		t.Errorf("%d tokens were fetched, want 2", got)
	}
}

func TestClosedPurchaseLeavesItsButtonToTheNext(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	const changeSize = `async () => {
		const { Client, Purchase } = await import("/oneper.js");
		const { signIn } = await import("/demo/backend.js");
		const client = new Client({ authorization: () => signIn("ann") });
		const sale = { activityId: "sale", buyerId: "ann", button: document.createElement("button") };
		new Purchase(client, { ...sale, metadata: { size: "S" } }).close();
		return new Promise((resolve) => {
			new Purchase(client, { ...sale, metadata: { size: "M" }, onChange: ({ order }) => order && resolve(order.metadata) });
			sale.button.click();
		});
	}`
	if got := run(s.open(), chromedp.PollFunction[object](changeSize)); got["size"] != "M" {
		t.Errorf("the order has the metadata %v, want size M", got)
	}
	s.wantSends(1, 1)
}

func TestReloadAfterARefusalOrdersNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	s.spoil(refuse(http.StatusConflict, `{"code":"sold_out"}`, ""))
	tb := s.open()
	tb.click("#buy")
	// A chart's legend says "Sold out" from the start, so this waits for the refusal's own words.
	tb.await(said("Sold out. Cancelled and unpaid orders"))
	tb.do(chromedp.Reload())
	tb.awaitText("#message", "you get one order")
	s.wantSends(1, 1)
}

func TestPlainCheckoutTakesItsTokenFromTheShop(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	cart := object{"user_id": "ann", "reference": "cart-7", "total_amount": "12.50", "currency": "EUR"}
	issued := s.api.Admin().Post("/admin/tokens", cart).Want(http.StatusCreated).Object
	s.spoil(dropReply)

	const checkOut = `async (issued) => {
		const { Client, Purchase } = await import("/oneper.js");
		const { signIn } = await import("/demo/backend.js");
		const client = new Client({ authorization: () => signIn("ann") });
		const purchase = new Purchase(client, { buyerId: "ann", reference: "cart-7", issueToken: async () => issued });
		await Promise.all([purchase.submit(), purchase.submit()]);
		return purchase.state.order;
	}`
	order := run(s.open(), chromedp.PollFunction[object](checkOut, chromedp.WithPollingArgs(issued)))
	if order["reference"] != "cart-7" || order["total_amount"] != "12.50" {
		t.Errorf("got the order %v, want cart-7 for 12.50", order)
	}
	s.wantSends(2, 1)
}

func TestASignInThatExpiresIsRenewedWithinTheClick(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	tb := s.open()
	// The page's JWT has expired, until it signs in again.
	var expired atomic.Bool
	expired.Store(true)
	s.intercept(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.URL.Path == "/dev/login" {
			expired.Store(false)
		}
		if expired.Load() && r.URL.Path == "/orders" {
			r.Header.Set("Authorization", "Bearer expired")
		}
		api.ServeHTTP(w, r)
	})
	tb.click("#buy")
	s.wantOneOrder(tb)
	s.wantSends(2, 1)
	tb.want("!" + said("not signed in"))
}

// freezable lets a test stop the page's timers for good, and move its clock on.
const freezable = `{
	const { setTimeout: once, setInterval: often } = globalThis, now = Date.now;
	const unlessFrozen = (task) => () => globalThis.frozenForMs || task();
	globalThis.setTimeout = (task, ms) => once(unlessFrozen(task), ms);
	globalThis.setInterval = (task, ms) => often(unlessFrozen(task), ms);
	Date.now = () => now() + (globalThis.frozenForMs ?? 0);
}`

func TestAFrozenTabCatchesUpWhenTheBuyerComesBack(t *testing.T) {
	t.Parallel()
	s := newShop(t, object{"pay_within_seconds": 60})
	tb := s.open(freezable)
	first := tb.order()
	tb.eval("globalThis.frozenForMs = 3600_000")
	s.api.Advance(time.Hour)
	s.awaitExpiry(first)

	tb.eval(`document.dispatchEvent(new Event("visibilitychange"))`)
	tb.awaitText("#order-status", "Expired")
	if tb.order() == first {
		t.Error("the new order has the expired order's number")
	}
}

func TestAFrozenTabOrdersWithAFreshToken(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	tb := s.open(freezable)
	tb.eval("globalThis.frozenForMs = 3600_000")
	s.api.Advance(time.Hour)
	tb.click("#buy")
	s.wantOneOrder(tb)
	s.wantSends(1, 1)
}

func TestTheButtonComesAliveAtTheOpeningWithoutAPoll(t *testing.T) {
	t.Parallel()
	s := newShop(t, scheduled())
	tb := s.open(`{ const now = Date.now; Date.now = () => now() + (globalThis.laterMs ?? 0) }`)
	tb.awaitText("#message", "has not opened yet")
	s.intercept(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/activities/") {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		api.ServeHTTP(w, r)
	})
	s.api.Advance(untilOpening)
	tb.eval(fmt.Sprint("globalThis.laterMs = ", untilOpening.Milliseconds()))
	tb.click("#buy")
	s.wantOneOrder(tb)
}

func TestABuyerWithoutAnOrderIsLookedUpOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t, object{"stock": 0})
	tb := s.visit(noteLookups)
	tb.awaitText("#message", "Sold out")
	s.awaitPolls()
	tb.want("lookups.length === 1")
}

// noteLookups lists the page's reads of the buyer's own orders and entries, which reach the table.
const noteLookups = `{
	const send = fetch;
	globalThis.lookups = [];
	globalThis.fetch = (url, init) => {
		if (init.method === "GET" && /^\/(orders|entries)/.test(url)) lookups.push(url);
		return send(url, init);
	};
}`
