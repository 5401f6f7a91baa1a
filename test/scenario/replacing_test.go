package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"oneper/internal/cli/audit"
	"oneper/internal/service/order"
	"oneper/internal/service/token"
	"oneper/internal/testkit/testshop"
)

// replaceWith orders the items in "sale" in place of the buyer's order.
func replaceWith(buyer testshop.Client, sn string, items ...object) reply {
	return buyer.Place(tokenFor(buyer, object{"replaces": sn, "items": items}))
}

// changeOfSize is a sale of one S and one M, in which ann has ordered the S and has a token for the M in its place.
type changeOfSize struct {
	*testshop.Shop
	ann        testshop.Client
	old, token string
}

func newChangeOfSize(t *testing.T) changeOfSize {
	t.Helper()
	c := changeOfSize{Shop: start(t)}
	c.Open("sale", object{"variants": stocked("S", 1, "M", 1)})
	c.ann = c.Buyer("ann")
	c.old = buyItems(c.ann, unitsOf("S", 1)).Want(201).SN()
	c.token = tokenFor(c.ann, object{"replaces": c.old, "items": []object{unitsOf("M", 1)}})
	return c
}

// sizesIn returns the variant of each live order in a list.
func sizesIn(orders []object) (sizes []string) {
	for _, o := range orders {
		if status := o.Text("status"); status == "pending" || status == "paid" {
			sizes = append(sizes, o.List("items")[0].Text("variant_id"))
		}
	}
	return sizes
}

// wantOnly wants the sale to end up with one live order, for the size given, and the other size on sale.
func (c changeOfSize) wantOnly(t *testing.T, size string) {
	t.Helper()
	wantBalanced(t, c.Shop, "held", "1", "remaining", "1")
	wantEqual(t, "live orders", fmt.Sprint(sizesIn(c.Admin().All("/admin/orders?activity_id=sale"))), "["+size+"]")
	buyItems(c.Buyer("bob"), unitsOf(size, 1)).Refused(409, "sold_out")
}

func TestAReplacementClosesTheOldOrderAndKeepsItsDeadline(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		c := newChangeOfSize(t)
		payBy := c.ann.Get("/orders/" + c.old).Text("pay_by")
		c.Advance(10 * time.Minute)
		next := c.ann.Place(c.token).Want(201, "replaces", c.old, "pay_by", payBy, "version", "1").SN()
		c.ann.Place(c.token).Want(200, "order_sn", next)
		c.ann.Get("/orders/"+c.old).Want(200, "status", "cancelled", "closed_by", "replacement", "replaced_by", next)
		c.wantOnly(t, "M")
		c.Advance(pastPayBy - 10*time.Minute)
		wantEqual(t, "expired", c.Expire(), 1)
	})
}

func TestAReplacementGainsNoTimeFromAHold(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		c := newChangeOfSize(t)
		c.Patch("sale", object{"hold_expiry": true, "pay_within_seconds": 86400}).Want(200)
		c.Patch("sale", object{"hold_expiry": false}).Want(200)
		c.Advance(pastCaches)
		c.ann.Place(c.token).Want(201)
		c.Advance(pastPayBy)
		wantEqual(t, "expired", c.Expire(), 1)
	})
}

func TestASmallerCartNeedsNoSpareStock(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := start(t)
		shop.Open("sale", object{"max_quantity": 4, "stock": 4})
		ann := shop.Buyer("ann")
		four := buyItems(ann, units(4)...).Want(201).SN()
		replaceWith(ann, four, units(3)...).Want(201, "total_amount", "297.00")
		wantBalanced(t, shop, "held", "3", "remaining", "1")
		shop.Buyer("bob").Buy("sale").Want(201)
	})
}

func TestARefusedReplacementLeavesTheOldOrder(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		c := newChangeOfSize(t)
		// The last M goes between the look at the stock and the draw.
		resume := c.PauseBefore(testshop.Draw, func() reply { return c.ann.On(0).Place(c.token) })
		bobs := buyItems(c.Buyer("bob").On(1), unitsOf("M", 1)).Want(201).SN()
		resume().Refused(409, "sold_out")
		c.ann.Place(c.token).Refused(409, "sold_out")
		c.ann.Get("/orders/"+c.old).Want(200, "status", "pending", "version", "1")

		replaceWith(c.ann, bobs, unitsOf("S", 1)).Refused(409, "already_ordered")
		replaceWith(c.Buyer("cy"), c.old, unitsOf("S", 1)).Refused(404, "not_found")
		c.Buyer("bob").Cancel(bobs).Want(200)
		replaceWith(c.Buyer("bob"), bobs, unitsOf("M", 1)).Refused(409, "order_closed")
		c.Pay(c.old, "p1", "99").Want(200, "outcome", "applied")
		c.Settle()
		c.ann.Place(c.token).Refused(409, "order_paid")
		c.wantOnly(t, "S")
	})
}

func TestACrashAfterEachWriteOfAReplacement(t *testing.T) {
	for writes, c := range []struct {
		after, has string
		retry      int
	}{{"the lock", "S", 201}, {"the draw", "S", 201}, {"the commit", "M", 200}, {"the copy", "M", 200}} {
		crashed := func(t *testing.T) changeOfSize {
			change := newChangeOfSize(t)
			crashAfterWrites(change.Shop, writes+1, change.ann, change.token)
			change.Advance(pastLease)
			return change
		}
		subtest(t, c.after+", and a retry", func(t *testing.T) {
			change := crashed(t)
			change.Settle()
			change.ann.On(1).Place(change.token).Want(c.retry, "replaces", change.old)
			change.wantOnly(t, "M")
		})
		subtest(t, c.after+", and the buyer looks", func(t *testing.T) {
			change := crashed(t)
			wantEqual(t, "live orders", fmt.Sprint(sizesIn(change.ann.On(1).All("/orders?limit=10"))), "["+c.has+"]")
		})
		subtest(t, c.after+", and the buyer never returns", func(t *testing.T) { crashed(t).wantOnly(t, c.has) })
	}
}

// crashAfterWrites places the token on instance 0, whose calls stop reaching the engine after so many writes.
func crashAfterWrites(shop *testshop.Shop, writes int, buyer testshop.Client, token string) {
	var made atomic.Int64
	shop.Intercept(func(c call, send send) (*http.Response, error) {
		switch {
		case made.Load() == int64(writes):
			return nil, testshop.ErrNoReply
		case c.Writes() && made.Add(1) == int64(writes):
			return testshop.LoseReply(send)
		}
		return send()
	})
	buyer.On(0).Place(token).Refused(503, "unavailable")
	shop.Intercept(nil)
}

func TestWhoeverMeetsAReplacedOrderFindsTheNewOne(t *testing.T) {
	for name, meet := range map[string]func(changeOfSize) (next string){
		"another token": func(c changeOfSize) string {
			return buyItems(c.ann.On(1), unitsOf("S", 1)).Refused(409, "already_ordered").SN()
		},
		"a read": func(c changeOfSize) string { return c.ann.On(1).Get("/orders/" + c.old).Text("replaced_by") },
		"a payment": func(c changeOfSize) string {
			return c.Pay(c.old, "p0", "99").Want(200, "outcome", "refund_due").Text("replaced_by")
		},
	} {
		subtest(t, name, func(t *testing.T) {
			c := newChangeOfSize(t)
			crashAfter(c.Shop, testshop.Commit, c.ann, c.token)
			c.Pay(meet(c), "p1", "99").Want(200, "outcome", "applied", "replaces", c.old)
			c.wantOnly(t, "M")
		})
	}
}

func TestWhatHappensToAnOrderWhileItIsBeingReplacedWins(t *testing.T) {
	for name, race := range map[string]struct {
		happen     func(changeOfSize)
		code, held string
	}{
		"payment":      {func(c changeOfSize) { c.Pay(c.old, "p1", "99").Want(200, "outcome", "applied") }, "order_paid", "1"},
		"cancellation": {func(c changeOfSize) { c.ann.On(1).Cancel(c.old).Want(200, "closed_by", "buyer") }, "order_closed", "0"},
		"expiry":       {func(c changeOfSize) { c.Advance(pastPayBy); c.Expire() }, "order_closed", "0"},
	} {
		for _, step := range []testshop.Step{testshop.Lock, testshop.Commit} {
			subtest(t, fmt.Sprint(name, " before the ", step), func(t *testing.T) {
				c := newChangeOfSize(t)
				resume := c.PauseBefore(step, func() reply { return c.ann.On(0).Place(c.token) })
				race.happen(c)
				resume().Refused(409, race.code)
				wantBalanced(t, c.Shop, "held", race.held)
			})
		}
	}
}

func TestARefusalRevokesAReplacementThatCouldStillCommit(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		c := newChangeOfSize(t)
		land := holdBack(c.Shop, `"successor"`, true)
		c.ann.On(0).Place(c.token).Refused(503, "unavailable")
		c.Intercept(nil)
		c.Advance(token.Lifetime)
		c.ann.On(1).Place(c.token).Refused(410, "token_expired")
		land()
		c.wantOnly(t, "S")
	})
}

func TestReplacementsHaveALimitOfTheirOwn(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := start(t)
		shop.Open("sale", object{"stock": 1, "max_rounds": 2})
		ann := shop.Buyer("ann")
		sn := ann.Buy("sale").Want(201).SN()
		for range order.MaxReplacements {
			sn = replaceWith(ann, sn, units(1)...).Want(201).SN()
		}
		replaceWith(ann, sn, units(1)...).Refused(409, "too_many_rounds")
		ann.Cancel(sn).Want(200, "closed_by", "buyer")
		shop.Settle()

		// All of those were one round, so the buyer has another.
		sn = ann.Buy("sale").Want(201).SN()
		wantBalanced(t, shop, "held", "1")
		ann.Cancel(sn).Want(200)
		shop.Settle()
		ann.Buy("sale").Refused(409, "too_many_rounds")
	})
}

func TestAnOrderIsReplacedByOneInAnotherSaleOfItsGroup(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := start(t)
		shop.Open("sale", object{"stock": 1, "limit_group": "day"})
		shop.Open("other", object{"stock": 1, "limit_group": "day", "price": "5"})
		shop.Open("apart", object{"stock": 1})
		ann := shop.Buyer("ann")
		old := ann.Buy("sale").Want(201).SN()
		ann.Place(tokenFor(ann, object{"activity_id": "apart", "replaces": old})).Refused(404, "not_found")
		ann.Place(tokenFor(ann, object{"activity_id": "other", "replaces": old})).Want(201, "activity_id", "other", "total_amount", "5.00")
		wantBalanced(t, shop, "held", "0", "remaining", "1")
		shop.WantBooks("other", 1)
	})
}

func TestAPlainCheckoutIsReplacedThoughItsRequestDies(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := start(t)
		old := placeAsShop(shop, checkoutToken(shop, "ann", "cart")).Want(201).SN()
		changed := checkoutToken(shop, "ann", "cart", object{"replaces": old, "total_amount": "12.00"})
		crashAfter(shop, testshop.Commit, shop.Buyer("ann"), changed)
		// Only an order in its own slot is in the index that the sweep reads.
		shop.Settle()
		shop.Advance(pastPayBy)
		wantEqual(t, "expired", shop.Expire(), 1)
		shop.Buyer("ann").On(1).Place(changed).Want(200, "total_amount", "12.00", "status", "expired", "replaces", old)
	})
}

func TestARepairFinishesACheckoutsReplacementThatTheSettlerNeverSaw(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := start(t)
		old := placeAsShop(shop, checkoutToken(shop, "ann", "cart")).Want(201).SN()
		crashAfter(shop, testshop.Commit, shop.Buyer("ann"), checkoutToken(shop, "ann", "cart", object{"replaces": old, "total_amount": "12.00"}))
		shop.Advance(pastPayBy)
		wantEqual(t, "expired before the repair", shop.Expire(), 0)
		if _, err := audit.RunCheckouts(t.Context(), shop.Store, shop.Now, audit.Options{Repair: true}); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, "expired after it", shop.Expire(), 1)
	})
}

func TestAReplacementIsTwoEvents(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		c := newChangeOfSize(t)
		next := c.ann.Place(c.token).Want(201).SN()
		c.Settle()
		var got []string
		for _, event := range c.Events() {
			o := object(event["order"].(map[string]any))
			line := fmt.Sprintln(o.Text("order_sn"), event.Text("version"), event.Text("type"), o.Text("closed_by"), o.Text("replaces"), o.Text("replaced_by"))
			got = append(got, strings.NewReplacer(c.old, "old", next, "new", "<nil>", "-").Replace(line))
		}
		slices.Sort(got)
		wantEqual(t, "events", strings.Join(got, ""), `new 1 order.created - old -
old 1 order.created - - -
old 2 order.cancelled replacement - new
`)
	})
}

func TestAnOrderSaysWhenItClosedAndByWhom(t *testing.T) {
	for closer, closeIt := range map[string]func(changeOfSize){
		"buyer":       func(c changeOfSize) { c.ann.Cancel(c.old).Want(200) },
		"shop":        func(c changeOfSize) { cancelWithRefund(c.Shop, c.old).Want(200) },
		"expiry":      func(c changeOfSize) { c.Advance(pastPayBy); c.Expire() },
		"replacement": func(c changeOfSize) { c.ann.Place(c.token).Want(201) },
	} {
		subtest(t, closer, func(t *testing.T) {
			c := newChangeOfSize(t)
			c.ann.Get("/orders/"+c.old).Want(200, "closed_by", "<nil>", "closed_at", "<nil>")
			c.Advance(time.Minute)
			closeIt(c)
			closedAt := c.Now().UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
			// A second closer changes nothing.
			c.Advance(time.Minute)
			c.ann.Cancel(c.old).Want(200, "closed_by", closer, "closed_at", closedAt)
		})
	}
}
