package main

import (
	"fmt"

	"oneper/internal/service/problem"
)

// ledger is what the table holds after a run.
type ledger struct {
	// orders are the order numbers of each buyer.
	orders map[string][]string
	// taken is the units that the stock counters say are gone.
	taken int64
	// cancelled counts the orders that are no longer live.
	cancelled int64
}

func (l ledger) sold() (units int64) {
	for _, numbers := range l.orders {
		units += int64(len(numbers))
	}
	return units - l.cancelled
}

func (l ledger) checkUnits(stock int64) error {
	sold := l.sold()
	if sold > stock {
		return fmt.Errorf("%d orders for a stock of %d", sold, stock)
	}
	if sold != l.taken {
		return fmt.Errorf("%d orders, but %d units are taken", sold, l.taken)
	}
	return nil
}

// check compares the table with the stock, and with what each buyer was told.
func (l ledger) check(stock int64, visits []*visit) error {
	if err := l.checkUnits(stock); err != nil {
		return err
	}
	for _, v := range visits {
		switch stored := l.orders[v.buyer]; {
		case len(stored) > 1:
			return fmt.Errorf("%s has %d orders", v.buyer, len(stored))
		case v.outcome == noAnswer:
			// The order may exist or not.
		case v.outcome == accepted:
			if len(stored) == 0 || stored[0] != v.shown {
				return fmt.Errorf("%s was given order %s, and the table has %v", v.buyer, v.shown, stored)
			}
		case v.outcome != string(problem.SoldOut) || len(stored) > 0 || int64(len(visits)) <= stock:
			return fmt.Errorf("%s was refused with %q, and has orders %v", v.buyer, v.outcome, stored)
		}
	}
	return nil
}
