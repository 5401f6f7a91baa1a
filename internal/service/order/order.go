// Package order holds orders: their states, their payments, and the slots they live in.
//
//	pending ──pay──▶ paid ──shop cancels with a refund──▶ cancelled
//	   ├──buyer or shop cancels, or a new order replaces it──▶ cancelled
//	   └──sweep, after pay_by──▶ expired
//
// Cancelled and expired are final.
package order

import (
	"cmp"
	"time"

	"oneper/internal/service/activity"
	"oneper/internal/service/clock"
	"oneper/internal/service/money"
	"oneper/internal/service/problem"
	"oneper/internal/service/stock"
)

// Status is an order's state.
type Status string

// The states.
const (
	Pending   Status = "pending"
	Paid      Status = "paid"
	Cancelled Status = "cancelled"
	Expired   Status = "expired"
)

// Closer is who or what closed an order.
type Closer string

// The closers.
const (
	ByBuyer       Closer = "buyer"
	ByShop        Closer = "shop"
	ByExpiry      Closer = "expiry"
	ByReplacement Closer = "replacement"
)

// Order is one buyer's order, as it is stored.
type Order struct {
	SN         string `dynamodbav:"order_sn"`
	UserID     string `dynamodbav:"user_id,omitempty"`
	ActivityID string `dynamodbav:"activity_id,omitempty"`
	Reference  string `dynamodbav:"reference,omitempty"`
	money.Money
	Status   Status    `dynamodbav:"status"`
	Payments []Payment `dynamodbav:"payments,omitempty"`
	// RefundDue is true while any payment awaits its refund.
	RefundDue bool              `dynamodbav:"refund_due,omitempty"`
	Metadata  map[string]string `dynamodbav:"metadata,omitempty"`
	CreatedAt clock.Instant     `dynamodbav:"created_at"`
	PayBy     clock.Instant     `dynamodbav:"pay_by"`
	// PayWithinSeconds is the time to pay that the order was given. It is stored only once PayBy no longer shows it.
	PayWithinSeconds int `dynamodbav:"pay_within_seconds,omitempty" format:"any"`
	// PayBySetAt is when the shop last moved PayBy. A hold that was lifted before then no longer counts.
	PayBySetAt clock.Instant `dynamodbav:"pay_by_set_at,omitempty" format:"any"`
	ClosedAt   clock.Instant `dynamodbav:"closed_at,omitempty" format:"any"`
	ClosedBy   Closer        `dynamodbav:"closed_by,omitempty" format:"any"`
	// NoRestock keeps a cancelled order's units off sale.
	NoRestock bool `dynamodbav:"no_restock,omitempty"`
	// ErasedAt is when UserID and Metadata were removed.
	ErasedAt clock.Instant `dynamodbav:"erased_at,omitempty"`
	// Version is 1 at birth and rises with every change.
	Version int64 `dynamodbav:"version"`
	// Test is the activity's.
	Test bool `dynamodbav:"test,omitempty"`

	TokenID string `dynamodbav:"token_id"`
	// EntryID names the entry in a queue that the order was placed for, if any. The other two say where that stood.
	EntryID    string        `dynamodbav:"entry_id,omitempty"`
	EntryPlace string        `dynamodbav:"entry_place,omitempty"`
	EnteredAt  clock.Instant `dynamodbav:"entered_at,omitempty"`
	// PlacedBy marks the request that made the order, so that it can tell whether it made the order or found it.
	PlacedBy string `dynamodbav:"placed_by"`

	// StoredItems is empty for one unit without a variant. Read it through Items.
	StoredItems []Item `dynamodbav:"items,omitempty"`
	// Such an order has its ticket in the first two of these, and any other has runs. Read them through Tickets.
	TicketLane   int         `dynamodbav:"ticket_lane,omitempty"`
	TicketNumber int64       `dynamodbav:"ticket_number,omitempty"`
	Runs         []stock.Run `dynamodbav:"runs,omitempty"`

	// Replaces is the order that this one took the place of.
	Replaces string `dynamodbav:"replaces,omitempty"`
	// Successor is the order that took this one's place, as it was at birth.
	Successor *Order `dynamodbav:"successor,omitempty"`

	// Lanes is the activity's, and sets how widely the order's index keys are spread.
	Lanes int `dynamodbav:"lanes,omitempty"`
}

// Live reports whether the order holds its units and its buyer's place.
func (o *Order) Live() bool { return o.Status == Pending || o.Status == Paid }

// The transitions below report whether they changed the order. One that has
// been made already changes nothing, so each is safe to repeat.

// Cancellation is a request to close an order.
type Cancellation struct {
	By Closer
	// Refund allows a paid order to be closed, and NoRestock keeps the units off sale.
	Refund, NoRestock bool
}

// Cancel closes a live order.
func (o *Order) Cancel(c Cancellation, now clock.Instant) (changed bool, err error) {
	noRestock := c.NoRestock && len(o.Tickets()) > 0
	switch {
	case !o.Live() && noRestock && !o.NoRestock:
		return false, problem.New(problem.OrderClosed, "the order is %s already, and its units were not kept off sale: lower the activity's stock instead", o.Status)
	case !o.Live():
		return false, nil
	case o.Status == Paid && !c.Refund:
		return false, problem.New(problem.OrderPaid, "the order is paid: only the shop can cancel it, with refund set to true")
	}
	o.NoRestock = noRestock
	o.close(Cancelled, c.By, now)
	return true, nil
}

// Expire closes a pending order whose time to pay has passed.
func (o *Order) Expire(now clock.Instant) (changed bool) {
	if o.Status != Pending || now <= o.PayBy {
		return false
	}
	o.close(Expired, ByExpiry, now)
	return true
}

func (o *Order) close(status Status, by Closer, now clock.Instant) {
	o.Status, o.ClosedBy, o.ClosedAt = status, by, now
	o.updatePayments()
}

// ResumeAfterHold gives a pending order its whole time to pay again, counted
// from when a hold on expiry was lifted.
func (o *Order) ResumeAfterHold(lifted clock.Instant) (changed bool) {
	payBy := lifted.Add(o.payWithin())
	if o.Status != Pending || payBy <= o.PayBy || o.PayBySetAt > lifted {
		return false
	}
	o.movePayBy(payBy)
	return true
}

// SetPayBy returns the transition that moves the time until which a pending order can be paid. Use it for one request.
//
// Asking for the time that the order has is a change too, unless the order has been written since the
// request first read it. That stops an earlier request's write, which timed out but is still on its
// way, from landing after this request has been answered.
func SetPayBy(payBy, now clock.Instant) func(*Order) (changed bool, err error) {
	var firstVersion int64
	return func(o *Order) (bool, error) {
		firstVersion = cmp.Or(firstVersion, o.Version)
		switch {
		case payBy == o.PayBy:
			if o.Status != Pending || o.Version != firstVersion {
				return false, nil
			}
		case o.Status == Paid:
			return false, problem.New(problem.OrderPaid, "the order is paid, so pay_by no longer applies")
		case o.Status != Pending:
			return false, problem.New(problem.OrderClosed, "the order is %s, and cannot be opened again", o.Status)
		case payBy <= now || payBy > now.Add(activity.MaxPayWithin):
			return false, problem.Invalid("pay_by must be in the next %d days", activity.MaxPayWithin/(24*time.Hour))
		}
		o.movePayBy(payBy)
		o.PayBySetAt = now
		return true, nil
	}
}

func (o *Order) payWithin() time.Duration {
	return cmp.Or(time.Duration(o.PayWithinSeconds)*time.Second, o.PayBy.Sub(o.CreatedAt))
}

func (o *Order) movePayBy(payBy clock.Instant) {
	o.PayWithinSeconds = int(o.payWithin() / time.Second)
	o.PayBy = payBy
}
