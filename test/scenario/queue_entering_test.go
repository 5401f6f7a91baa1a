package scenario

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"oneper/internal/local"
	"oneper/internal/service/app"
	"oneper/internal/service/token"
	"oneper/internal/testkit/testshop"
)

// laterToken returns a token for some units that was issued after all before it.
func laterToken(shop *testshop.Shop, buyer string, quantity int) string {
	shop.Advance(time.Millisecond)
	return tokenFor(shop.Buyer(buyer), object{"items": units(quantity)})
}

func enterWith(buyer testshop.Client, token string) reply {
	return buyer.Post("/entries", object{"order_token": token})
}

func TestEnteringAgainWithTheSameTokenChangesNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := queueSale(t, object{"stock": 1})
		ann := shop.Buyer("ann")
		token := tokenFor(ann, object{"metadata": object{"gift": "yes"}})
		wantTally(t, testshop.AtOnce(8, func(int) reply { return enterWith(ann, token) }), map[string]int{"201": 1, "200": 7})
		first := ann.Get("/entries/sale").Want(200, "status", "waiting", "early", "true", "total_amount", "99.00", "metadata", "map[gift:yes]")
		shop.Advance(time.Second)
		wantEqual(t, "the repeat", enterWith(ann, token).Want(200).Body, first.Body)

		// A write whose reply is lost has still made the entry, and its request says so.
		bob, lost := shop.Buyer("bob"), false
		token = bob.Token("sale")
		shop.Intercept(func(c call, send send) (*http.Response, error) {
			if c.Writes() && !lost {
				lost = true
				return testshop.LoseReply(send)
			}
			return send()
		})
		enterWith(bob, token).Want(201, "status", "waiting")
	})
}

func TestAChangeCostsThePlaceOnlyAfterTheOpening(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := queueSale(t, object{"stock": 1, "max_quantity": 3})
		buyers := names("buyer-", 6)
		ask := func(name string, quantity int) reply {
			return enterWith(shop.Buyer(name), laterToken(shop, name, quantity))
		}
		for _, name := range buyers {
			ask(name, 1).Want(201)
		}
		for _, name := range buyers[:3] {
			withdraw(shop.Buyer(name)).Want(200, "status", "withdrawn")
		}
		for _, name := range buyers {
			ask(name, 2).Want(200, "status", "waiting", "total_amount", "198.00", "early", "true")
		}
		shop.Advance(pastOpening)
		drawn := inDrawnOrder(queueOf(shop).Text("seed"), buyers)
		wantEqual(t, "after changes before the opening", waitingBuyers(shop), strings.Join(drawn, " "))

		ask(drawn[0], 3).Want(200, "early", "false")
		ask(drawn[1], 2).Want(200, "early", "true")
		withdraw(shop.Buyer(drawn[2])).Want(200)
		ask(drawn[2], 2).Want(200, "early", "false")
		ask(drawn[0], 3).Want(200)
		want := []string{drawn[1], drawn[3], drawn[4], drawn[5], drawn[0], drawn[2]}
		wantEqual(t, "after changes since", waitingBuyers(shop), strings.Join(want, " "))
	})
}

func TestAnOlderTokenUndoesNoChangeAndNoWithdrawal(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := queueSale(t, object{"stock": 9, "max_quantity": 4})
		ann := shop.Buyer("ann")
		one, two, three := laterToken(shop, "ann", 1), laterToken(shop, "ann", 2), laterToken(shop, "ann", 3)
		enterWith(ann, one).Want(201)
		enterWith(ann, three).Want(200, "total_amount", "297.00")
		enterWith(ann, one).Want(200, "total_amount", "297.00")
		enterWith(ann, two).Want(200, "total_amount", "297.00")

		// Neither of the unsent tokens has reached the service when the buyer withdraws.
		for range 2 {
			unsent := laterToken(shop, "ann", 4)
			shop.Advance(time.Millisecond)
			withdraw(ann).Want(200, "status", "withdrawn")
			for _, token := range []string{one, three, unsent} {
				enterWith(ann, token).Want(200, "status", "withdrawn")
			}
		}
		shop.Advance(pastOpening)
		serveQueues(t, shop)
		shop.WantBooks("sale", 0)

		enterWith(ann, laterToken(shop, "ann", 2)).Want(200, "status", "waiting")
		serveQueues(t, shop)
		orderOf(ann).Want(200, "total_amount", "198.00")
	})
}

func TestAWinnerEntersAgainOnlyOnceTheOrderHasClosed(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := servingQueue(t, object{"stock": 1, "max_rounds": 2})
		ann := shop.Buyer("ann")
		first := laterToken(shop, "ann", 1)
		enterWith(ann, first).Want(201)
		lineUp(shop, "bob")
		serveQueues(t, shop)
		sn := orderOf(ann).SN()
		enterWith(ann, laterToken(shop, "ann", 1)).Want(200, "status", "served", "order_sn", sn)
		withdraw(ann).Want(200, "status", "served", "order_sn", sn)

		giveUp(shop, "ann")
		enterWith(ann, first).Want(200, "status", "served")
		enterWith(ann, laterToken(shop, "ann", 1)).Want(200, "status", "waiting", "order_sn", "<nil>")
		serveQueues(t, shop)
		wantEntries(t, shop, "ann waiting, bob served")
		giveUp(shop, "bob")
		serveQueues(t, shop)
		wantEqual(t, "a new order", orderOf(ann).Want(200, "status", "pending").SN() != sn, true)

		giveUp(shop, "ann")
		enterWith(ann, laterToken(shop, "ann", 1)).Want(200, "status", "waiting")
		serveQueues(t, shop)
		ann.Get("/entries/sale").Want(200, "status", "closed", "reason", "too_many_rounds")
		wantEqual(t, "own orders", len(ann.All("/orders?")), 2)
	})
}

func TestTheShopEntersAndWithdrawsForABuyer(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := servingQueue(t, object{"stock": 1, "eligibility": "backend"})
		admin := shop.Admin()
		askForToken(shop.Buyer("ann")).Refused(403, "not_eligible")
		for _, name := range []string{"ann", "bob", "cy"} {
			shop.Advance(time.Millisecond)
			token := admin.Post("/admin/tokens", object{"user_id": name, "activity_id": "sale"}).Want(201).Text("order_token")
			admin.Post("/admin/entries", object{"order_token": token}).Want(201, "user_id", name)
		}
		admin.Post("/admin/entries/sale/withdraw", object{"user_id": "ann"}).Want(200, "status", "withdrawn")
		serveQueues(t, shop)

		statuses := func(query string) string {
			return fmt.Sprint(column(admin.All("/admin/entries?activity_id=sale&"+query), "status"))
		}
		wantEqual(t, "bob's", statuses("user_id=bob"), "[served]")
		wantEqual(t, "a stranger's", statuses("user_id=dee"), "[]")
		wantEqual(t, "those that have left", statuses("waiting=false"), "[withdrawn served]")
		wantEqual(t, "waiting", waitingBuyers(shop), "cy")
		left := column(admin.All("/admin/entries?activity_id=sale&waiting=false&sorted=false&limit=1"), "user_id")
		wantEqual(t, "in any order", fmt.Sprint(slices.Sorted(slices.Values(left))), "[ann bob]")
	})
}

func TestAnotherBuyerSeesNothingOfAnEntry(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := queueSale(t, object{"stock": 1})
		ann, bob := shop.Buyer("ann"), shop.Buyer("bob")
		token := ann.Token("sale")
		enterWith(ann, token).Want(201)
		bob.Get("/entries/sale").Refused(404, "not_found")
		withdraw(bob).Refused(404, "not_found")
		bob.Post("/entries/sale/withdraw", object{"user_id": "ann"}).Refused(400, "invalid_request")
		enterWith(bob, token).Want(400, "code", "invalid_token", "user_id", "<nil>")
		bob.Get("/admin/entries?activity_id=sale").Want(403)
		bob.Post("/admin/entries/sale/withdraw", object{"user_id": "ann"}).Want(403)
		shop.Anyone().Get("/entries/sale").Want(401)
		wantEntries(t, shop, "ann waiting")
	})
}

func TestAnEntryOutlivesItsTokenAndItsSigningKey(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		var keyID atomic.Int64
		shop := start(t, func(o *local.Options) {
			o.Configure = func(_ string, _ int, c *app.Config) {
				c.SigningKeys = func(context.Context) (string, error) {
					return fmt.Sprintf(`{"%d": "signing key number %[1]d of this test, and no other"}`, keyID.Load()), nil
				}
			}
		})
		const days = 72 * time.Hour
		shop.Open("sale", object{"stock": 1, "allocation": "queue", "starts_at": in(shop, days)})
		sent, unsent := shop.Buyer("ann").Token("sale"), shop.Buyer("bob").Token("sale")
		enterWith(shop.Buyer("ann"), sent).Want(201)

		shop.Advance(token.Lifetime)
		enterWith(shop.Buyer("ann"), sent).Want(200, "status", "waiting")
		enterWith(shop.Buyer("bob"), unsent).Refused(410, "token_expired")
		keyID.Add(1)
		shop.Advance(days)
		enterWith(shop.Buyer("ann"), sent).Refused(400, "invalid_token")
		serveQueues(t, shop)
		orderOf(shop.Buyer("ann")).Want(200, "status", "pending")
	})
}

func TestAnEntryKeepsItsPriceOrGetsALowerOne(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := servingQueue(t, object{"stock": 4, "max_quantity": 2}, "ann:2", "bob", "cy", "dee")
		unsent := laterToken(shop, "eve", 1)
		shop.Patch("sale", object{"price": "150"}).Want(200)
		shop.Advance(pastCaches)
		enterWith(shop.Buyer("eve"), unsent).Refused(409, "price_changed")
		enterWith(shop.Buyer("bob"), laterToken(shop, "bob", 1)).Want(200, "total_amount", "99.00")
		enterWith(shop.Buyer("dee"), laterToken(shop, "dee", 2)).Want(200, "total_amount", "300.00")
		serveQueues(t, shop)
		orderOf(shop.Buyer("ann")).Want(200, "total_amount", "198.00")
		orderOf(shop.Buyer("bob")).Want(200, "total_amount", "99.00")

		shop.Patch("sale", object{"price": "40"}).Want(200)
		giveUp(shop, "ann")
		serveQueues(t, shop)
		orderOf(shop.Buyer("dee")).Want(200, "total_amount", "80.00")
		shop.Buyer("dee").Get("/entries/sale").Want(200, "total_amount", "80.00")
	})
}

func TestOnlyTheQueueOrdersAndItsTokenFindsTheOrder(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := servingQueue(t, object{"stock": 5})
		ann := shop.Buyer("ann")
		token := ann.Token("sale")
		ann.Place(token).Refused(409, "queue_only")
		enterWith(ann, token).Want(201)
		placeAsShop(shop, token).Refused(409, "queue_only")
		shop.WantBooks("sale", 0)

		serveQueues(t, shop)
		sn := orderOf(ann).SN()
		ann.Buy("sale").Want(409, "code", "already_ordered", "order_sn", sn)
		shop.Advance(time.Hour)
		shop.Buyer("ann").Place(token).Want(200, "order_sn", sn, "from_entry", "true")

		shop.Open("plain", object{"stock": 1})
		shop.Buyer("bob").Buy("plain").Want(201)
		shop.Settle()
		fromEntry := map[string]string{}
		for _, event := range shop.Events() {
			o := object(event["order"].(map[string]any))
			fromEntry[event.Text("type")+" for "+o.Text("user_id")] = fmt.Sprint(o["from_entry"] == true)
		}
		wantEqual(t, "from_entry", fmt.Sprint(fromEntry), "map[order.created for ann:true order.created for bob:false]")
	})
}

func TestAWinnerCanReplaceTheOrderOnlyDownwards(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := servingQueue(t, object{"max_quantity": 3, "limit_group": "day", "variants": []object{{"variant_id": "S", "stock": 9}, {"variant_id": "L", "stock": 9}}})
		shop.Open("plain", object{"stock": 1, "limit_group": "day"})
		ann, bob := shop.Buyer("ann"), shop.Buyer("bob")
		replace := func(buyer testshop.Client, sn, variant string, quantity int) reply {
			return buyer.Place(tokenFor(buyer, object{"replaces": sn, "items": []object{{"variant_id": variant, "quantity": quantity}}}))
		}
		enter(ann, object{"items": []object{{"variant_id": "S", "quantity": 2}}}).Want(201)
		serveQueues(t, shop)
		won := orderOf(ann).SN()
		replace(ann, won, "S", 3).Refused(409, "queue_only")
		replace(ann, won, "L", 1).Refused(409, "queue_only")
		replace(bob, bob.Buy("plain").Want(201).SN(), "S", 1).Refused(409, "queue_only")
		smaller := replace(ann, won, "S", 1).Want(201).SN()
		replace(ann, smaller, "S", 2).Refused(409, "queue_only")

		shop.Advance(time.Millisecond)
		enter(ann, object{"items": []object{{"variant_id": "L"}}}).Want(200, "status", "served")
		shop.WantBooks("sale", 1)
	})
}

func TestBadInputToAQueueNamesItsCauseAndWritesNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := servingQueue(t, object{"max_quantity": 2, "variants": []object{{"variant_id": "S", "stock": 1}, {"variant_id": "L", "stock": 1}}})
		shop.Open("plain", object{"stock": 1})
		ann, admin, small := shop.Buyer("ann"), shop.Admin(), []object{{"variant_id": "S"}}
		enter(ann, object{"items": small}).Want(201)
		replacing := tokenFor(ann, object{"items": small, "replaces": strings.Repeat("A", 32)})
		shop.Calls()

		for cause, r := range map[string]reply{
			"order_token is required":     ann.Post("/entries", object{}),
			"quantity":                    ann.Post("/entries", object{"order_token": replacing, "quantity": 2}),
			"must be for an activity":     enterWith(ann, checkoutToken(shop, "ann", "cart")),
			"without replaces":            enterWith(ann, replacing),
			"allocation is first_come":    enterWith(ann, ann.Token("plain")),
			"asks for one variant":        ann.Post("/tokens", object{"activity_id": "sale", "items": append(small, object{"variant_id": "L"})}),
			"activity_id is too long":     ann.Get("/entries/" + strings.Repeat("x", 300)),
			"user_id is required":         admin.Post("/admin/entries/sale/withdraw", object{}),
			"activity_id is required":     admin.Get("/admin/entries"),
			"has no queue":                admin.Get("/admin/entries?activity_id=plain"),
			"must be true or false":       admin.Get("/admin/entries?activity_id=sale&waiting=yes"),
			"does not go with user_id":    admin.Get("/admin/entries?activity_id=sale&waiting=true&user_id=ann"),
			"next_cursor":                 admin.Get("/admin/entries?activity_id=sale&cursor=made-up"),
			"must be first_come or queue": shop.Put("new", object{"stock": 1, "allocation": "raffle"}),
			"in an unlimited activity":    shop.Put("new", object{"unlimited": true, "allocation": "queue"}),
			"allocation":                  shop.Patch("sale", object{"allocation": "first_come"}),
		} {
			if r.Refused(400, "invalid_request"); !strings.Contains(r.Text("detail"), cause) {
				t.Errorf("got %s, want a detail with %q", r, cause)
			}
		}
		enterWith(ann, "v1.0.made.up").Refused(400, "invalid_token")
		ann.Get("/entries/unknown").Refused(404, "not_found")
		ann.Post("/entries/plain/withdraw", nil).Refused(404, "not_found")
		admin.Get("/admin/entries?activity_id=unknown").Refused(404, "not_found")
		wantEqual(t, "writes", len(shop.Writes()), 0)
	})
}
