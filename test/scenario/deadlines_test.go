package scenario

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"oneper/internal/service/order"
	"oneper/internal/testkit/testshop"
)

const day = 24 * time.Hour

func movePayBy(shop *testshop.Shop, sn, payBy string) reply {
	return shop.Admin().Do(http.MethodPatch, "/admin/orders/"+sn, object{"pay_by": payBy})
}

func isExpiry(c call) bool { return c.Writes() && strings.Contains(c.Body, `"expired"`) }

func TestTheShopGivesOneOrderLongerToPay(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop, anns, bobs := twoOrders(t)
		payBy := shop.Now().UTC().Add(3 * day).Format(time.RFC3339)
		for _, version := range []string{"2", "3"} {
			movePayBy(shop, anns, payBy).Want(200, "pay_by", payBy, "version", version)
		}
		movePayBy(shop, anns, in(shop, -time.Second)).Refused(400, "invalid_request")
		movePayBy(shop, anns, in(shop, 91*day)).Refused(400, "invalid_request")
		shop.Admin().Do(http.MethodPatch, "/admin/orders/"+anns, object{}).Refused(400, "invalid_request")

		shop.Advance(3*day - time.Minute)
		wantEqual(t, "expired", shop.Expire(), 1)
		shop.WantBooks("sale", 1)
		movePayBy(shop, bobs, in(shop, day)).Refused(409, "order_closed")
		shop.Pay(anns, "transfer", "99").Want(200, "outcome", "applied")
		movePayBy(shop, anns, in(shop, day)).Refused(409, "order_paid")

		moves := 0
		for _, event := range shop.Events() {
			if event.Text("type") == "order.pay_by_changed" {
				moves++
			}
		}
		wantEqual(t, "events of a moved pay_by", moves, 1)
	})
}

func TestAnOrderWithAMovedPayByExpiresThen(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop, anns, bobs := twoOrders(t)
		// A hold that is over must not undo what the shop sets afterwards.
		shop.Patch("sale", object{"hold_expiry": true}).Want(200)
		shop.Patch("sale", object{"hold_expiry": false}).Want(200)
		shop.Advance(time.Second)
		movePayBy(shop, anns, in(shop, time.Minute)).Want(200)
		movePayBy(shop, bobs, in(shop, day)).Want(200)

		shop.Advance(2 * time.Minute)
		wantEqual(t, "expired early", shop.Expire(), 1)
		shop.Admin().Get("/admin/orders/"+anns).Want(200, "status", "expired")
		shop.Advance(day)
		wantEqual(t, "expired late", shop.Expire(), 1)
	})
}

func TestAHoldStopsASweepThatIsUnderWay(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		testshop.SkipUnlessEmbedded(t)
		const orders = 200
		shop := sale(t, orders)
		testshop.AtOnce(orders, func(i int) reply { return shop.Buyer(buyerName(i)).Buy("sale").Want(201) })
		shop.Advance(pastPayBy)

		var heldAt atomic.Pointer[time.Time]
		shop.Intercept(func(c call, send send) (*http.Response, error) {
			if !isExpiry(c) {
				return send()
			}
			if heldAt.CompareAndSwap(nil, new(time.Now())) {
				shop.Patch("sale", object{"hold_expiry": true}).Want(200)
			}
			if late := time.Since(*heldAt.Load()); late > 2*time.Second {
				t.Errorf("an order started to expire %s after the hold", late)
			}
			time.Sleep(1500 * time.Millisecond)
			return send()
		})
		if expired := shop.Expire(); expired == 0 || expired == orders {
			t.Errorf("%d of %d orders expired, so the hold did not come during the sweep", expired, orders)
		}
	})
}

func TestNoOrderExpiresOnTermsThatTookTooLongToRead(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := sale(t, 1)
		shop.Buyer("ann").Buy("sale").Want(201)
		shop.Advance(pastPayBy)
		// The sweeper is frozen after each read of the terms, and the hold comes after the last.
		var reads atomic.Int64
		shop.Intercept(func(c call, send send) (*http.Response, error) {
			response, err := send()
			if c.Function == "SweeperFunction" && strings.Contains(c.Body, "activity#sale") {
				shop.Patch("sale", object{"hold_expiry": reads.Add(1) == 2}).Want(200)
				shop.Advance(3 * time.Second)
			}
			return response, err
		})
		expired, _ := shop.Sweep(t.Context())
		wantEqual(t, "expired", expired, 0)
	})
}

func TestLiftingAHoldGivesEachOrderItsTimeAgain(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := sale(t, 3)
		anns, bobs := shop.Buyer("ann").Buy("sale").SN(), shop.Buyer("bob").Buy("sale").SN()
		// The second time too, an order gets the sale's 30 minutes, and not all the time that it has had.
		for range 2 {
			shop.Patch("sale", object{"hold_expiry": true}).Want(200)
			shop.Advance(2 * time.Hour)
			wantEqual(t, "expired on hold", shop.Expire(), 0)
			shop.Patch("sale", object{"hold_expiry": false}).Want(200)
			payBy := shop.Now().UTC().Add(30 * time.Minute).Format(time.RFC3339)
			shop.Advance(time.Minute)
			wantEqual(t, "expired as the hold was lifted", shop.Expire(), 0)
			shop.Buyer("ann").Get("/orders/"+anns).Want(200, "pay_by", payBy)
		}

		shop.Advance(28 * time.Minute)
		shop.Patch("sale", object{"hold_expiry": false}).Want(200)
		wantEqual(t, "expired early", shop.Expire(), 0)
		shop.Pay(anns, "p1", "99").Want(200, "outcome", "applied")
		shop.Advance(2 * time.Minute)
		wantEqual(t, "expired in the end", shop.Expire(), 1)
		shop.Admin().Get("/admin/orders/"+bobs).Want(200, "status", "expired")
	})
}

func TestOneThrottledShardHoldsUpNoOther(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		const orders = 24
		shop := sale(t, orders)
		var shards []string
		for i := range orders {
			item, err := shop.Store.Get(t.Context(), order.Key(shop.Buyer(buyerName(i)).Buy("sale").Want(201).SN()))
			wantEqual(t, "reading an order", err, nil)
			shards = append(shards, item.Text("due_pk"))
		}
		stuck := strings.Count(strings.Join(shards, " "), shards[0])
		shop.Advance(pastPayBy)

		shop.Intercept(func(c call, send send) (*http.Response, error) {
			if c.Operation == "Query" && strings.Contains(c.Body, `"`+shards[0]+`"`) {
				return testshop.Fail(throttled)
			}
			return send()
		})
		if _, err := shop.Sweep(t.Context()); err == nil {
			t.Error("the throttled shard was not reported")
		}
		shop.WantBooks("sale", stuck)
		wantEqual(t, "expired once it can be read", shop.Expire(), stuck)
	})
}
