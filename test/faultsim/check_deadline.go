package faultsim

import (
	"slices"
	"time"

	"oneper/internal/testkit/faults"
)

// checkPayBy wants pay_by to move only in a pending order, as the shop asked or after a hold.
func (c *checker) checkPayBy(w faults.Write) {
	payBy := w.New.Number("pay_by")
	if payBy == w.Old.Number("pay_by") {
		return
	}
	asked := slices.DeleteFunc(slices.Clone(c.exchanges), func(e *exchange) bool {
		return e.route != routePatchOrder || e.target != w.Key.SK || !e.start.Before(w.At) || e.millis("pay_by") != payBy
	})
	stands := func(e *exchange) bool { return !c.overruled(e, w.At) }
	switch {
	case w.Old.Text("status") != "pending" || len(asked) == 0 && !c.resumedAfterHold(w):
		c.fail(Lifecycle, w.At, "the %s order %s had its pay_by moved by %d ms", w.Old.Text("status"), w.Key.SK, payBy-w.Old.Number("pay_by"))
	case len(asked) > 0 && !slices.ContainsFunc(asked, stands):
		c.fail(LastEditStands, w.At, "order %s got a pay_by that a later request had overruled", w.Key.SK)
	}
}

// overruled reports whether, by the given time, the shop has had its answer to a later request for the order's pay_by.
func (c *checker) overruled(e *exchange, at time.Time) bool {
	return slices.ContainsFunc(c.exchanges, func(later *exchange) bool {
		return later.route == e.route && later.target == e.target && later.ok() && later.start.After(e.end) && later.end.Before(at)
	})
}

// resumedAfterHold reports whether the write gave the order its time to pay again, from when a hold was lifted.
func (c *checker) resumedAfterHold(w faults.Write) bool {
	first := c.firstOfChain(w.Key.SK)
	from := w.New.Number("pay_by") - (first.Number("pay_by") - first.Number("created_at"))
	lifted := slices.ContainsFunc(c.journal.Of(activityKey(w.New.Text("activity_id"))), func(terms faults.Write) bool {
		return terms.At.Before(w.At) && terms.Old.Flag("hold_expiry") && !terms.New.Flag("hold_expiry") && terms.New.Number("hold_lifted_at") == from
	})
	return lifted && w.New.Number("pay_by") > w.Old.Number("pay_by")
}

// judgePayBy covers the shop's request to move an order's pay_by.
func (c *checker) judgePayBy(e *exchange) string {
	key, asked := c.bySN[e.target].Key, e.millis("pay_by")
	switch e.answer.Code {
	case "":
		if e.answer.PayBy.UnixMilli() != asked {
			return "the order has another pay_by"
		}
		return c.judgeShown(e, key)
	case "order_paid":
		return unless(c.was(key, e, isPaid), "it was not")
	case "order_closed":
		return unless(!isLive(c.journal.At(key, e.end)), "it was not")
	case "invalid_request":
		return unless(!e.end.Add(c.profile.Skew).Before(time.UnixMilli(asked)), "that time had not passed")
	}
	return "nothing stood in its way"
}
