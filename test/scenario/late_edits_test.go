package scenario

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"oneper/internal/testkit/testshop"
)

// holdBack makes the next write to the given item time out, and returns a function that
// lets it land. If retriesFail, so does every write to that item until Intercept is called again.
func holdBack(shop *testshop.Shop, item string, retriesFail bool) (land func()) {
	var held atomic.Pointer[send]
	shop.Intercept(func(c call, send send) (*http.Response, error) {
		switch {
		case !c.Writes() || !strings.Contains(c.Body, item):
		case held.CompareAndSwap(nil, &send):
			return nil, testshop.ErrNoReply
		case retriesFail:
			return testshop.Fail("AccessDeniedException")
		}
		return send()
	})
	return func() { held.Load().Unheard() }
}

func TestTheLastAcknowledgedEditOfAListStands(t *testing.T) {
	add, remove := object{"user_ids": []string{"ann"}}, object{"remove_user_ids": []string{"ann"}}
	for name, c := range map[string]struct {
		before, late, last object
		retriesFail        bool
		want               int
	}{
		"an add lands late":                {remove, add, remove, false, 403},
		"a removal lands late":             {add, remove, add, false, 201},
		"an add that failed lands late":    {remove, add, remove, true, 403},
		"a removal that failed lands late": {add, remove, add, true, 201},
	} {
		subtest(t, name, func(t *testing.T) {
			shop := start(t)
			shop.Open("sale", object{"stock": 1, "eligibility": "listed"})
			shop.Admin().Post(buyersPath, c.before).Want(200)
			land := holdBack(shop, "member#sale#ann", c.retriesFail)
			wantEqual(t, "the edit failed", shop.Admin().Post(buyersPath, c.late).Status != 200, c.retriesFail)
			shop.Intercept(nil)
			shop.Admin().Post(buyersPath, c.last).Want(200)
			land()
			shop.Advance(pastCaches)
			askForToken(shop.Buyer("ann")).Want(c.want)
		})
	}
}

func TestALatePatchCannotUndoALaterOneThatChangedNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := sale(t, 1)
		land := holdBack(shop, "activity#sale", true)
		shop.Patch("sale", object{"paused": true}).Refused(503, "unavailable")
		shop.Intercept(nil)
		shop.Patch("sale", object{"paused": false}).Want(200)
		land()
		shop.Admin().Get("/admin/activities/sale").Want(200, "paused", "false")
	})
}

func TestALatePutCannotUndoALaterOneThatChangedNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop := start(t)
		opening := in(shop, time.Hour)
		shop.Open("sale", object{"stock": 1, "starts_at": opening})
		land := holdBack(shop, "activity#sale", true)
		shop.Put("sale", object{"stock": 100, "starts_at": opening}).Refused(503, "unavailable")
		shop.Intercept(nil)
		shop.Put("sale", object{"stock": 1, "starts_at": opening}).Want(200)
		land()
		shop.Admin().Get("/admin/activities/sale").Want(200, "stock", "1")
	})
}

func TestALatePayByCannotUndoALaterOneThatChangedNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T) {
		shop, sn, _ := twoOrders(t)
		kept := shop.Admin().Get("/admin/orders/" + sn).Text("pay_by")
		land := holdBack(shop, sn, true)
		movePayBy(shop, sn, in(shop, time.Minute)).Refused(503, "unavailable")
		shop.Intercept(nil)
		movePayBy(shop, sn, kept).Want(200)
		land()
		shop.Admin().Get("/admin/orders/"+sn).Want(200, "pay_by", kept)
	})
}
