package faultsim

import (
	"fmt"
	"strings"
	"time"

	"oneper/internal/testkit/faults"
)

// noSuchOrder is a well-formed order_sn that no order has.
var noSuchOrder = strings.Repeat("A", 32)

// moneyActions returns what the shop's backend may report about an order, or change in it.
func (a *actor) moneyActions(sn, price string) []func(*actor) {
	first, second := sn[12:18]+"-payment-1", sn[12:18]+"-payment-2"
	return []func(*actor){
		paying(sn, first, price), paying(sn, first, price), paying(sn, second, price),
		// A wrong amount, under an id that may have been used for the right one.
		paying(sn, faults.OneOf(a.dice, first, second), "7.00"),
		// Every buyer's order may get this id, also after it was reported for an order that does not exist.
		paying(sn, "shared-payment", price), paying(noSuchOrder, faults.OneOf(a.dice, first, "shared-payment"), price),
		// This refund may come before its payment.
		a.refunding(sn, first),
		func(tab *actor) { tab.movePayBy(sn) },
	}
}

// paying reports a payment, and then some refunds of it in any order.
func paying(sn, paymentID, amount string) func(*actor) {
	return func(tab *actor) {
		body := object{"payment_id": paymentID, "total_amount": amount, "currency": currency}
		if !tab.insist(faults.OneOf(tab.dice, 1, 4, 4), "", exchange{route: routePay, target: sn, body: body}).ok() {
			return
		}
		refunds := make([]func(*actor), faults.OneOf(tab.dice, 0, 0, 1, 2, 4))
		for i := range refunds {
			refunds[i] = tab.refunding(sn, paymentID)
		}
		tab.together(refunds...)
	}
}

// refunding reports a part or all of a payment as refunded, or a refund as failed.
func (a *actor) refunding(sn, paymentID string) func(*actor) {
	body := object{"payment_id": paymentID, "refund_id": fmt.Sprint(sn[12:18], "-refund-", a.dice.IntN(3))}
	if a.dice.Chance(0.2) {
		body["refund_id"] = "shared-refund"
	}
	// Two of these make up a payment of 9.90, and two others exceed it.
	if amount := faults.OneOf(a.dice, "", "", "4.00", "5.90", "5.90", "9.90"); amount != "" {
		body["total_amount"] = amount
	}
	if a.dice.Chance(0.25) {
		body["failed"] = true
	}
	return func(tab *actor) {
		tab.insist(faults.OneOf(tab.dice, 1, 3), "", exchange{route: routeRefund, target: sn, body: body})
	}
}

// movePayBy stays within longAfter, so that every unpaid order has expired by the end.
// Some shops change their mind, and then go back to their first time whether or not the second was taken.
func (a *actor) movePayBy(sn string) {
	move := func() exchange {
		payBy := time.Now().Add(a.dice.Between(500*time.Millisecond, longAfter/2)).Truncate(time.Millisecond)
		return exchange{route: routePatchOrder, target: sn, body: object{"pay_by": payBy}}
	}
	first := move()
	if a.insist(3, "", first).ok() && a.dice.Chance(0.7) {
		a.ask("", move())
		a.insist(3, "", first)
	}
}
