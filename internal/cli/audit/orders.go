package audit

import (
	"context"
	"maps"
	"slices"

	"oneper/internal/service/order"
	"oneper/internal/service/stock"
)

const pageSize = 1000

func (a *auditor) checkOrders(ctx context.Context) error {
	for past := ""; ; {
		var page []*order.Order
		next, err := a.orders.Select(ctx, order.Selection{Activity: a.activity, Unsorted: true}, past, pageSize, func(batch []*order.Order) (int, error) {
			page = append(page, batch...)
			return len(batch), nil
		})
		if err != nil {
			return err
		}
		for _, o := range page {
			a.tally(o)
			a.checkPayments(o)
			a.checkTickets(o)
		}
		if err := a.followClosed(ctx, page); err != nil {
			return err
		}
		live := slices.DeleteFunc(slices.Clone(page), func(o *order.Order) bool { return !o.Live() })
		if err := a.checkRounds(ctx, live); err != nil {
			return err
		}
		if err := a.checkHolders(ctx, live); err != nil {
			return err
		}
		if a.Progress != nil {
			a.Progress(len(page))
		}
		if past = next; past == "" {
			return nil
		}
	}
}

func (a *auditor) tally(o *order.Order) {
	r := &a.report
	r.Orders++
	switch o.Status {
	case order.Pending:
		if r.Pending++; a.clock.Now() > o.PayBy {
			r.Overdue++
		}
	case order.Paid:
		r.Paid++
	case order.Cancelled:
		r.Cancelled++
	case order.Expired:
		r.Expired++
	}
}

func (a *auditor) checkPayments(o *order.Order) {
	var applied, due, wanted int64
	for _, payment := range o.Payments {
		if payment.Status == order.RefundDue {
			due++
		}
		if payment.Outcome == order.Applied && o.Status == order.Paid || payment.Status == order.Applied {
			applied++
			if payment.Money != o.Money {
				a.report.fault(PaymentMismatch, "order %s is paid with the wrong amount", o.SN)
			}
		}
		if refunded := payment.Refunded(); refunded.Exceeds(payment.Money) {
			a.report.fault(PaymentMismatch, "order %s has %s refunded of a payment of %s", o.SN, refunded, payment.Money)
		}
	}
	if o.Status == order.Paid && !o.IsZero() {
		wanted = 1
	}
	if applied != wanted || o.RefundDue != (due > 0) {
		a.report.fault(PaymentMismatch, "order %s is %s with %d payments applied and %d due a refund", o.SN, o.Status, applied, due)
	}
	a.report.Payments += int64(len(o.Payments))
	a.report.RefundsDue += due
}

// checkTickets wants an order to have a ticket of the right variant for each unit, and none that another order has.
func (a *auditor) checkTickets(o *order.Order) {
	if a.activity == nil || a.activity.Unlimited {
		return
	}
	missing := map[int]int{}
	for _, item := range o.Items() {
		pool, _ := a.activity.PoolOf(item.VariantID)
		missing[pool.Number] += item.Quantity
	}
	for _, ticket := range o.Tickets() {
		if a.ledgers[ticket.Counter] != nil {
			missing[ticket.Pool]--
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(missing)), func(units int) bool { return units != 0 }) {
		a.report.fault(Oversell, "order %s does not have one ticket for each of its units", o.SN)
		return
	}
	for _, ticket := range o.OwnTickets() {
		l := a.ledgers[ticket.Counter]
		if l == nil {
			continue
		}
		l.highest = max(l.highest, ticket.Number)
		// An order that was read as pending may have passed its tickets on since, so a recent successor's are not compared.
		if ticket.Number > l.noted.Tickets() || o.Replaces != "" && o.CreatedAt >= a.started.Add(-clockError) {
			continue
		}
		if l.issued.Test(uint(ticket.Number)) {
			a.report.fault(Oversell, "order %s has the ticket of another order", o.SN)
		}
		l.issued.Set(uint(ticket.Number))
	}
}

// followClosed looks at what closed orders leave to the settler. It counts the tickets that must
// have been retired. A repair also copies successors, which need not have a lost ticket to lead it to them.
func (a *auditor) followClosed(ctx context.Context, page []*order.Order) error {
	var keptOff []stock.Ticket
	for _, o := range page {
		if o.NoRestock {
			keptOff = append(keptOff, o.Tickets()...)
		}
		if a.Repair {
			if _, err := a.orders.CopySuccessor(ctx, o); err != nil {
				return err
			}
		}
	}
	marked, err := a.findMarkers(ctx, keptOff)
	for _, ticket := range marked {
		if l := a.ledgers[ticket.Counter]; l != nil {
			l.keptOff++
		}
	}
	return err
}

// checkRounds finds duplicates without remembering buyers: a live order must
// sit in one of its buyer's slots, with only closed orders in the rounds before.
func (a *auditor) checkRounds(ctx context.Context, live []*order.Order) error {
	if len(live) == 0 {
		return nil
	}
	salt, err := a.orders.StoredSalt(ctx)
	if err != nil {
		return err
	}
	var earlier, later []string
	for _, o := range live {
		if o.Erased() {
			if err := a.checkErased(ctx, o); err != nil {
				return err
			}
			continue
		}
		scope, rounds := order.CheckoutScope(o.Reference), order.CheckoutRounds
		if a.activity != nil {
			scope, rounds = order.ScopeOf(a.activity), a.activity.MaxRounds
		}
		var sns []string
		for round := 0; round < rounds+order.MaxReplacements && !slices.Contains(sns, o.SN); round++ {
			sns = append(sns, salt.SN(o.UserID, scope, round))
		}
		if !slices.Contains(sns, o.SN) {
			a.report.fault(Duplicate, "order %s is in none of its buyer's slots", o.SN)
			continue
		}
		for _, sn := range sns[:len(sns)-1] {
			earlier, later = append(earlier, sn), append(later, o.SN)
		}
	}
	slots, err := a.orders.Slots(ctx, earlier)
	if err != nil {
		return err
	}
	for i, sn := range earlier {
		if previous := slots[sn].Order; previous == nil || previous.Live() {
			a.report.fault(Duplicate, "order %s is live, and the same buyer's earlier slot %s is not closed", later[i], sn)
		}
	}
	return nil
}

// checkHolders accounts for the live orders' tickets, none of which may have gone back.
func (a *auditor) checkHolders(ctx context.Context, live []*order.Order) error {
	var tickets []stock.Ticket
	holder := map[stock.Ticket]string{}
	for _, o := range live {
		for _, ticket := range o.Tickets() {
			tickets, holder[ticket] = append(tickets, ticket), o.SN
		}
	}
	returned, err := a.findMarkers(ctx, tickets)
	if err != nil {
		return err
	}
	for _, ticket := range returned {
		// It may have closed since its page was read.
		slot, err := a.orders.Slot(ctx, holder[ticket])
		if err != nil {
			return err
		}
		if slot.Order != nil && slot.Order.Live() {
			a.report.fault(Oversell, "order %s is live and its ticket was given back", slot.Order.SN)
		}
	}
	for _, ticket := range tickets {
		a.account(ticket)
	}
	return nil
}
