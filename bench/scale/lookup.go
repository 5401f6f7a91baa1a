package main

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// page is what a page knows of its buyer, and when it may ask again. It follows the browser client's Sale.
type page struct {
	// A click can overlap a poll.
	mu sync.Mutex
	// heldToken is one that was taken ahead of the click.
	heldToken string
	// known is set once a lookup or a click has said what the buyer has.
	known bool
	// shown is the number of the buyer's order, which the page learnt of at shownAt.
	shown   string
	shownAt time.Time
	// Each lookup that fails, or finds an entry still waiting, doubles the wait before the next.
	waits    int
	notUntil time.Time
	// signedIn are the routes that the page has called with its JWT. On another origin each takes a preflight.
	signedIn []string
	// Once the click was answered, these count the page's lookups, and its requests that made a call to the table.
	laterLookups, reachedTable int
	clickAnswered              bool
}

func (p *page) with(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// learn takes in what the buyer has, which may be no order.
func (p *page) learn(orderSN string) {
	p.with(func() {
		if p.shown == "" && orderSN != "" {
			p.shown, p.shownAt = orderSN, time.Now()
		}
		p.known, p.waits, p.notUntil = true, 0, time.Time{}
	})
}

func (p *page) backOff() {
	p.with(func() {
		p.notUntil = time.Now().Add(pollInterval * 3 / 4 * time.Duration(min(1<<p.waits, slowestPolls)))
		p.waits = min(p.waits+1, slowestPolls)
	})
}

// count notes a request of the page's.
func (p *page) count(route string, a answer) {
	p.with(func() {
		if route != lookRoute && !slices.Contains(p.signedIn, route) {
			p.signedIn = append(p.signedIn, route)
		}
		if slices.Contains(lookupRoutes, route) && p.clickAnswered {
			p.laterLookups++
		}
		if a.reachedTable && p.clickAnswered {
			p.reachedTable++
		}
	})
}

// lookUp reads the buyer's entry and orders, if a poll has a reason to.
func (c *audience) lookUp(ctx context.Context, v *visit, turnCame bool) {
	var known, hasOrder, due bool
	v.with(func() { known, hasOrder, due = v.known, v.shown != "", !time.Now().Before(v.notUntil) })
	get := func(route, orderSN string) answer {
		a := c.sendOnce(ctx, v.caller, request{route: route, orderSN: orderSN})
		v.count(route, a)
		return a
	}
	var orderSN string
	var done bool
	switch {
	case !due || known && !hasOrder && !turnCame:
		return
	case !known && c.sale.Queue:
		entry := get(entryRoute, "")
		done = (entry.ok() || entry.Status == http.StatusNotFound) && get(listRoute, "").ok()
	case !known || hasOrder:
		done = get(listRoute, "").ok()
	default:
		orderSN = get(entryRoute, "").fields().OrderSN
		done = orderSN != "" && get(getRoute, orderSN).ok()
	}
	if done {
		v.learn(orderSN)
	} else {
		v.backOff()
	}
}
