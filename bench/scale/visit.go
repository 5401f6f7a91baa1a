package main

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"oneper/bench/sales"
	"oneper/internal/service/chance"
	"oneper/internal/service/token"
)

// pollInterval is the browser client's time between two looks at the activity.
const pollInterval = 5 * time.Second

// Outcomes other than the API's refusals.
const (
	accepted = "accepted"
	noAnswer = "no_answer"
)

// visit is one buyer's time on the sale's page.
type visit struct {
	caller
	// The click asks for a token and sends it. answered is when the last retry ended.
	clicked, answered time.Time
	retried           bool
	outcome           string
	page
}

// audience is the buyers of one run.
type audience struct {
	*gateway
	scenario
	opens time.Time
	// signer is nil unless the system has no function for tokens and looks.
	signer *token.Signer
	// edge is nil unless the scenario has one.
	edge *edge
	// hasOrder looks into the table, which no page can. It tells whose page stays open after a queue's run.
	hasOrder func(buyer string) bool

	pages  sync.WaitGroup
	visits []*visit

	mu          sync.Mutex
	lookTimes   []time.Duration
	failedLooks int
}

// come returns when every buyer has left. They come on time however slow the answers are.
func (c *audience) come(ctx context.Context, phases []phase) {
	defer c.pages.Wait()
	address := netip.MustParseAddr("10.0.0.0")
	for _, p := range phases {
		start := time.Now()
		for _, arrival := range p.arrivals() {
			time.Sleep(time.Until(start.Add(arrival)))
			address = address.Next()
			buyer := fmt.Sprintf("6f1c2d34-a0b1-70c2-9d3e-%012x", len(c.visits)) // as long as an id from Cognito
			v := &visit{caller: caller{buyer, address}}
			c.visits = append(c.visits, v)
			c.pages.Go(func() { c.open(ctx, v) })
		}
		time.Sleep(time.Until(start.Add(p.length)))
	}
}

// at runs a page's next step. A timer takes far less memory than a goroutine that sleeps.
func (c *audience) at(moment time.Time, step func()) {
	c.pages.Add(1)
	time.AfterFunc(time.Until(moment), func() {
		defer c.pages.Done()
		step()
	})
}

func (c *audience) open(ctx context.Context, v *visit) {
	clickAt := time.Now().Add(c.countdown)
	if c.tokenAhead {
		c.pages.Go(func() {
			text, _, _ := c.token(ctx, v)
			v.with(func() { v.heldToken = text })
		})
	}
	switch {
	case c.signer != nil:
		c.click(ctx, v, orderRoute)
	case c.sale.Queue:
		c.at(clickAt, func() {
			c.click(ctx, v, enterRoute)
			c.pollLater(ctx, v, fields{})
		})
		c.countDown(ctx, v, clickAt)
	default:
		c.countDown(ctx, v, c.opens)
		c.at(clickAt, func() {
			c.click(ctx, v, orderRoute)
			c.look(ctx, v)
			c.lookUp(ctx, v, false)
		})
	}
}

// countDown polls now, and again until the given time.
func (c *audience) countDown(ctx context.Context, v *visit, until time.Time) {
	c.look(ctx, v)
	c.lookUp(ctx, v, false)
	if next := time.Now().Add(jittered(pollInterval)); next.Before(until) {
		c.at(next, func() { c.countDown(ctx, v, until) })
	}
}

func jittered(d time.Duration) time.Duration { return chance.Between(d*8/10, d*12/10) }

// look reads the activity. As in the browser client it is sent once, and the next poll is its retry.
func (c *audience) look(ctx context.Context, v *visit) answer {
	start := time.Now()
	origin := func() answer { return c.sendOnce(ctx, v.caller, request{route: lookRoute}) }
	var a answer
	if c.edge != nil {
		a = c.edge.look(ctx, v.caller, origin)
	} else {
		a = origin()
	}
	v.count(lookRoute, a)
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.ok() {
		c.lookTimes = append(c.lookTimes, time.Since(start))
	} else {
		c.failedLooks++
	}
	return a
}

// click sends a token to the route. Unless the page holds one it takes one first, which is the harder case.
func (c *audience) click(ctx context.Context, v *visit, route string) {
	v.clicked = time.Now()
	text, a, sends := c.token(ctx, v)
	v.retried = sends > 1
	if text != "" {
		a, sends = c.send(ctx, v.caller, request{route: route, body: `{"order_token":"` + text + `"}`})
		v.retried = v.retried || sends > 1
		v.count(route, a)
	}
	told := a.fields()
	v.answered, v.outcome = time.Now(), string(told.Code)
	switch {
	case a.retryable():
		v.outcome = noAnswer
		return
	case a.ok():
		v.outcome = accepted
	}
	v.learn(told.OrderSN)
	v.with(func() { v.clickAnswered = true })
}

func (c *audience) token(ctx context.Context, v *visit) (text string, a answer, sends int) {
	v.with(func() { text = v.heldToken })
	if text != "" {
		return text, a, 0
	}
	if c.signer == nil {
		a, sends = c.send(ctx, v.caller, request{route: tokenRoute, body: `{"activity_id":"` + activityID + `"}`})
		v.count(tokenRoute, a)
		return a.fields().OrderToken, a, sends
	}
	text, _, err := c.signer.Issue(ctx, token.Token{UserID: v.buyer, ActivityID: activityID, Amount: sales.Price.Amount, Currency: sales.Price.Currency})
	if err != nil {
		panic(err) // the key is a constant
	}
	return text, a, 0
}
