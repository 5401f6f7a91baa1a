package order

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"oneper/internal/service/activity"
	"oneper/internal/service/stock"
)

// dispenser hands out tickets of "sale" that it has not handed out before.
type dispenser struct {
	dice *rand.Rand
	last int64
}

func (d *dispenser) draw(lines []activity.Line) (tickets []stock.Ticket) {
	for _, line := range lines {
		for range line.Quantity {
			d.last++
			tickets = append(tickets, stock.Ticket{ActivityID: "sale", Counter: stock.Counter{Pool: line.Pool.Number, Lane: d.dice.IntN(2)}, Number: d.last})
		}
	}
	return tickets
}

func randomLines(dice *rand.Rand) (lines []activity.Line) {
	for _, i := range dice.Perm(3)[:1+dice.IntN(3)] {
		lines = append(lines, activity.Line{Pool: activity.Pool{Number: i + 1, VariantID: "SML"[i : i+1]}, Quantity: 1 + dice.IntN(4)})
	}
	return lines
}

func byPool(tickets []stock.Ticket) map[int]int {
	units := map[int]int{}
	for _, ticket := range tickets {
		units[ticket.Pool]++
	}
	return units
}

func TestAlongAChainOfReplacementsEveryTicketBelongsToOneOrder(t *testing.T) {
	for seed := range uint64(300) {
		tickets := dispenser{dice: rand.New(rand.NewPCG(seed, 0))}
		o, lines := &Order{ActivityID: "sale", Status: Pending}, randomLines(tickets.dice)
		o.SetItems(lines, tickets.draw(lines))
		var givenBack []stock.Ticket

		for range 5 {
			lines, had, wanted := randomLines(tickets.dice), byPool(o.Tickets()), map[int]int{}
			kept, missing := o.PassOn("sale", lines)
			for _, line := range lines {
				pool := line.Pool.Number
				wanted[pool] = line.Quantity
				if got, want := byPool(kept)[pool], min(had[pool], line.Quantity); got != want {
					t.Fatalf("seed %d: %d tickets of pool %d pass on, want %d", seed, got, pool, want)
				}
			}
			next := &Order{ActivityID: "sale", Status: Pending}
			next.SetItems(lines, slices.Concat(kept, tickets.draw(missing)))
			closed := o.ReplacedBy(next)
			if got := byPool(next.Tickets()); !maps.Equal(got, wanted) || slices.ContainsFunc(next.Tickets(), func(t stock.Ticket) bool { return !closed.Lists(t) }) {
				t.Fatalf("seed %d: the new order has %v of %v, or the old one does not list them", seed, got, wanted)
			}
			givenBack, o = append(givenBack, closed.OwnTickets()...), next
		}

		all := slices.Concat(givenBack, o.OwnTickets())
		slices.SortFunc(all, func(a, b stock.Ticket) int { return int(a.Number - b.Number) })
		if int64(len(all)) != tickets.last || len(slices.Compact(all)) != int(tickets.last) {
			t.Fatalf("seed %d: of %d tickets, these are given back or held: %v", seed, tickets.last, all)
		}
	}
}

func TestNoTicketPassesToAnotherActivity(t *testing.T) {
	if kept, missing := pending().PassOn("other", []activity.Line{{Quantity: 1}}); kept != nil || len(missing) != 1 {
		t.Errorf("kept %v, and %v is missing", kept, missing)
	}
}

func TestASuccessorHasTheOldOrdersDeadlineAndTimeToPay(t *testing.T) {
	old := pending()
	if _, err := SetPayBy(90_000, 5)(old); err != nil {
		t.Fatal(err)
	}
	next := &Order{Status: Pending, CreatedAt: 30_000, PayBy: 900_000}
	closed := old.ReplacedBy(next)
	if next.PayBy != 90_000 || next.PayBySetAt != 5 || next.payWithin() != time.Minute || next.Replaces != old.SN {
		t.Errorf("the new order is %s", spelled(next))
	}
	if closed.Live() || closed.Version != 2 || closed.ClosedAt != 30_000 || old.Status != Pending {
		t.Errorf("the old order is %s, and was read as %s", spelled(closed), spelled(old))
	}
}
