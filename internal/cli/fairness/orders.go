package fairness

import (
	"context"
	"maps"
	"slices"

	"oneper/internal/cli/client"
	"oneper/internal/service/clock"
	"oneper/internal/service/problem"
	"oneper/internal/service/queue"
	"oneper/internal/service/wire"
)

// order is what a check keeps of an order.
type order struct {
	sn, buyer            string
	items                []wire.Item
	createdAt, closedAt  clock.Instant
	replaces, replacedBy string
	fromEntry            bool
	// claimed says that an entry accounts for the order.
	claimed bool
}

func (c *checker) keep(o wire.Order) *order {
	c.orders[o.SN] = &order{
		sn: o.SN, buyer: o.UserID, items: o.Items, createdAt: o.CreatedAt, closedAt: o.ClosedAt,
		replaces: o.Replaces, replacedBy: o.ReplacedBy, fromEntry: o.FromEntry,
	}
	return c.orders[o.SN]
}

// within reports whether the order is for no more than the item.
func (o *order) within(item wire.Item) bool {
	return len(o.items) == 1 && o.items[0].VariantID == item.VariantID && o.items[0].Quantity <= item.Quantity
}

// judged returns the orders that are old enough to judge, in a fixed order.
func (c *checker) judged() (orders []*order) {
	for _, sn := range slices.Sorted(maps.Keys(c.orders)) {
		if o := c.orders[sn]; o.createdAt <= c.Until {
			orders = append(orders, o)
		}
	}
	return orders
}

// readOrders reads the activity's orders, and finds those that came from nowhere.
func (c *checker) readOrders(ctx context.Context) error {
	for o, err := range c.api.Orders(ctx, client.OrderFilter{ActivityID: c.ActivityID, Unsorted: true}, 0) {
		if err != nil {
			return err
		}
		c.keep(o)
	}
	for _, o := range c.judged() {
		c.Orders++
		old := c.orders[o.replaces]
		switch {
		case o.createdAt < c.activity.Queue.ServesAt:
			c.found(WrongOrder, "order %s of %q was placed at %s, before the queue was complete", o.sn, o.buyer, o.createdAt)
		case o.fromEntry:
		case old == nil:
			c.found(WrongOrder, "order %s of %q did not come from the queue", o.sn, o.buyer)
		case old.replacedBy != o.sn || !o.within(old.items[0]):
			c.found(WrongOrder, "order %s of %q has units that %s, which it replaces, did not pass on", o.sn, o.buyer, old.sn)
		}
	}
	return nil
}

// readWinners matches each served entry with its order, and learns the turns from them.
func (c *checker) readWinners(ctx context.Context) error {
	for e, err := range c.api.Entries(ctx, c.ActivityID, false) {
		if err == nil && e.Status == queue.Served && c.turnOf(e) <= c.Until {
			err = c.addWinner(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	// A winner who entered again has overwritten the entry that won. Its place was at best the drawn one.
	for buyer, orders := range c.unclaimedByBuyer() {
		for _, o := range orders {
			c.turns.add(o.items[0].VariantID, winner{buyer: buyer, place: c.drawnPlace(buyer), at: o.createdAt, units: o.items[0].Quantity})
		}
	}
	return nil
}

func (c *checker) addWinner(ctx context.Context, e wire.Entry) error {
	o, err := c.orderOf(ctx, e)
	if err != nil {
		return err
	}
	if o == nil || !o.fromEntry || !sameBuyer(o.buyer, e.UserID) || !slices.Equal(o.items, e.Items) {
		c.found(WrongOrder, "%q was served, and %q is not an order of theirs for what they asked", e.UserID, e.OrderSN)
		return nil
	}
	o.claimed = true
	c.turns.add(e.Items[0].VariantID, winner{buyer: e.UserID, place: c.duePlace(e), at: c.turnOf(e), units: e.Items[0].Quantity})
	return nil
}

// sameBuyer lets the empty id of an erased buyer match any, since an order and its entry are not erased at one moment.
func sameBuyer(a, b string) bool { return a == b || a == "" || b == "" }

// orderOf returns the order in this activity that a served entry names, or nil. It asks for one that the list did not have yet.
func (c *checker) orderOf(ctx context.Context, e wire.Entry) (*order, error) {
	if o := c.orders[e.OrderSN]; o != nil || e.OrderSN == "" {
		return o, nil
	}
	o, err := c.api.Order(ctx, e.OrderSN)
	switch {
	case err == nil && o.ActivityID == c.ActivityID:
		return c.keep(o), nil
	case client.Refused(err, problem.NotFound):
		return nil, nil
	}
	return nil, err
}

// unclaimedByBuyer returns the orders from the queue that no entry has accounted for so far.
// It leaves out those of erased buyers, who may have entered again: nothing would tie such an entry to the order.
func (c *checker) unclaimedByBuyer() map[string][]*order {
	unclaimed := map[string][]*order{}
	for _, o := range c.judged() {
		if o.fromEntry && !o.claimed && o.buyer != "" {
			unclaimed[o.buyer] = append(unclaimed[o.buyer], o)
		}
	}
	return unclaimed
}

// explain lets a buyer's entry account for their orders: it names one, or it was made after one had closed.
func (c *checker) explain(orders []*order, e wire.Entry) {
	for _, o := range orders {
		last := o
		// Counting the steps keeps a tampered chain from going round for ever.
		for steps := 0; c.orders[last.replacedBy] != nil && steps < len(c.orders); steps++ {
			last = c.orders[last.replacedBy]
		}
		enteredAgain := last.closedAt != 0 && e.EnteredAt >= last.closedAt.Add(-Margin) && !c.enteredEarly(e)
		o.claimed = o.claimed || e.OrderSN == o.sn || enteredAgain
	}
}

// judgeUnclaimedOrders asks for the entries behind the orders that are still unaccounted for, since the lists may have been behind.
func (c *checker) judgeUnclaimedOrders(ctx context.Context) error {
	unclaimed := c.unclaimedByBuyer()
	for _, buyer := range slices.Sorted(maps.Keys(unclaimed)) {
		e, found, err := c.api.EntryOf(ctx, c.ActivityID, buyer)
		if err != nil {
			return err
		}
		if found {
			if err := c.rereadOrders(ctx, unclaimed[buyer]); err != nil {
				return err
			}
			c.explain(unclaimed[buyer], e)
		}
		for _, o := range unclaimed[buyer] {
			if !o.claimed {
				c.found(WrongOrder, "order %s of %q has no served entry", o.sn, buyer)
			}
		}
	}
	return nil
}

// rereadOrders learns whether a buyer's orders have closed or been replaced since the list was read.
func (c *checker) rereadOrders(ctx context.Context, ofOneBuyer []*order) error {
	for o, err := range c.api.Orders(ctx, client.OrderFilter{UserID: ofOneBuyer[0].buyer}, 0) {
		switch known := c.orders[o.SN]; {
		case err != nil:
			return err
		case known != nil:
			known.closedAt, known.replacedBy = o.ClosedAt, o.ReplacedBy
		case o.ActivityID == c.ActivityID:
			c.keep(o)
		}
	}
	return nil
}
