package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/go-json-experiment/json"

	"oneper/internal/service/chance"
	"oneper/internal/service/problem"
)

// The routes that buyers call.
const (
	lookRoute   = "GET /activities/{activity_id}"
	tokenRoute  = "POST /tokens"
	orderRoute  = "POST /orders"
	enterRoute  = "POST /entries"
	entryRoute  = "GET /entries/{activity_id}"
	listRoute   = "GET /orders"
	getRoute    = "GET /orders/{order_sn}"
	cancelRoute = "POST /orders/{order_sn}/cancel"
)

// lookupRoutes tell a page what its buyer has. Each is throttled at LookupRateLimit.
var lookupRoutes = []string{entryRoute, listRoute, getRoute}

// Buyers retry as the browser client does.
const (
	attempts     = 8
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 8 * time.Second
)

// gateway takes buyers' requests to the functions, and counts them. It takes no time, and throttles only lookups.
type gateway struct {
	functions map[string]lambda.Handler

	mu        sync.Mutex
	traffic   map[string]*Traffic
	throttles map[string]*bucket
}

func newGateway(lookupRate int64) *gateway {
	g := &gateway{functions: map[string]lambda.Handler{}, traffic: map[string]*Traffic{}, throttles: map[string]*bucket{}}
	for _, route := range lookupRoutes {
		g.throttles[route] = new(newBucket(float64(lookupRate), time.Second))
	}
	return g
}

// Traffic is what one route's requests asked of the table.
type Traffic struct {
	// Requests leaves out those that the route's throttle refused.
	Requests  int `json:"requests"`
	Throttled int `json:"throttled,omitzero"`
	// ReachedTable counts the requests that made a call, if only to refresh their instance's cache.
	ReachedTable int     `json:"reached_table"`
	ReadUnits    float64 `json:"read_units"`
	Writes       int     `json:"writes"`
}

// caller is who sends a request. Each buyer has an address of their own.
type caller struct {
	buyer   string
	address netip.Addr
}

type request struct {
	route, orderSN, body string
}

// answer is what a buyer was told. Its status is 0 if Lambda threw the request away.
type answer struct {
	Status  int    `json:"statusCode"`
	Body    string `json:"body"`
	Headers struct {
		RetryAfter string `json:"Retry-After"`
	} `json:"headers"`
	reachedTable bool
}

// fields are what a page reads of any answer's body.
type fields struct {
	Code       problem.Code `json:"code"`
	OrderSN    string       `json:"order_sn"`
	OrderToken string       `json:"order_token"`
	Remaining  int64        `json:"remaining"`
	Queue      struct {
		Seed    string `json:"seed"`
		Reached string `json:"reached"`
	} `json:"queue"`
}

func (a answer) ok() bool { return a.Status == http.StatusOK || a.Status == http.StatusCreated }

func (a answer) fields() (f fields) {
	_ = json.Unmarshal([]byte(a.Body), &f) // a request that was thrown away has none
	return f
}

func (a answer) retryable() bool {
	return a.Status == 0 || a.Status >= http.StatusInternalServerError || a.Status == http.StatusTooManyRequests ||
		a.Status == http.StatusConflict && a.fields().Code == problem.InProgress
}

// The event is written by hand, since encoding a million of them would take longer than serving them.
const eventFormat = `{"routeKey":%q,"pathParameters":{"activity_id":"` + activityID + `","order_sn":%q},"body":%q,` +
	`"requestContext":{"http":{"sourceIp":"%s"},"authorizer":{"jwt":{"claims":{"sub":%q}}}}}`

// sendOnce makes one request.
func (g *gateway) sendOnce(ctx context.Context, from caller, r request) (a answer) {
	if !g.admits(r.route) {
		return answer{Status: http.StatusTooManyRequests}
	}
	var used Traffic
	event := fmt.Appendf(nil, eventFormat, r.route, r.orderSN, r.body, from.address, from.buyer)
	payload, err := g.functions[r.route].Invoke(context.WithValue(ctx, trafficKey{}, &used), event)
	if err == nil {
		if err := json.Unmarshal(payload, &a); err != nil {
			panic(fmt.Errorf("%w in the answer %s", err, payload))
		}
	}
	a.reachedTable = used.ReachedTable > 0

	g.mu.Lock()
	defer g.mu.Unlock()
	total := g.traffic[r.route]
	total.ReachedTable += used.ReachedTable
	total.ReadUnits += used.ReadUnits
	total.Writes += used.Writes
	return a
}

// admits counts a request, and reports whether it passes its route's throttle.
func (g *gateway) admits(route string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.traffic[route] == nil {
		g.traffic[route] = new(Traffic)
	}
	if throttle := g.throttles[route]; throttle != nil && !throttle.take(1) {
		g.traffic[route].Throttled++
		return false
	}
	g.traffic[route].Requests++
	return true
}

// requests returns how many requests to the routes passed their throttles.
func (g *gateway) requests(routes ...string) (n int64) {
	for _, route := range routes {
		n += int64(cmp.Or(g.traffic[route], new(Traffic)).Requests)
	}
	return n
}

// send makes a request until it is answered or the buyer gives up, and returns how many sends that took.
func (g *gateway) send(ctx context.Context, from caller, r request) (a answer, sends int) {
	for sends = 1; ; sends++ {
		if a = g.sendOnce(ctx, from, r); !a.retryable() || sends == attempts {
			return a, sends
		}
		seconds, _ := strconv.Atoi(a.Headers.RetryAfter) // none is zero
		time.Sleep(time.Duration(seconds)*time.Second + chance.Between(0, min(firstBackoff<<(sends-1), maxBackoff)))
	}
}

type trafficKey struct{}

// trafficOf returns where to count a call's cost. Calls of background work are counted apart, and thrown away.
func trafficOf(ctx context.Context) *Traffic {
	if used, ok := ctx.Value(trafficKey{}).(*Traffic); ok {
		return used
	}
	return new(Traffic)
}
