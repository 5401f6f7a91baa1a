// Package api is the HTTP layer: it turns API Gateway's events into calls on
// the service, and results and refusals into answers.
package api

import (
	"context"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"oneper/internal/service/checkout"
	"oneper/internal/service/problem"
	"oneper/internal/service/queue"
	"oneper/internal/service/ratelimit"
	"oneper/internal/service/secret"
	"oneper/internal/service/telemetry"
)

// leastTime is what a request needs to be worth starting.
const leastTime = 250 * time.Millisecond

// API serves one function's routes.
type API struct {
	*checkout.Service
	Entries *queue.Service
	Routes  Routes
	Log     *telemetry.Log

	Limiter *ratelimit.Limiter
	// UserClaim is the JWT claim that names the buyer.
	UserClaim string
	// EdgeSecret is nil unless the API stands behind the edge stack.
	EdgeSecret *secret.Secret[string]
}

// Routes are routes by API Gateway's route key.
type Routes map[string]Route

// Route is who may call a route, and what serves it.
type Route struct {
	Caller Caller
	serve  func(*API, context.Context, *request) (answer, error)
}

// The routes of each function. The shop's own ordering goes to the buyers'
// functions, so that a rush leaves the admin function free.
var (
	TokenRoutes = Routes{
		"GET /activities/{activity_id}": {Anyone, (*API).showActivity},
		"POST /tokens":                  {Buyer, (*API).issueToken},
		"POST /admin/tokens":            {Shop, (*API).issueShopToken},
	}
	OrderRoutes = Routes{
		"POST /orders":                   {Buyer, (*API).placeOrder},
		"GET /orders":                    {Buyer, (*API).listOwnOrders},
		"GET /orders/{order_sn}":         {Buyer, (*API).getOrder},
		"POST /orders/{order_sn}/cancel": {Buyer, (*API).cancelOwnOrder},
		"POST /admin/orders":             {Shop, (*API).placeOrder},

		"POST /entries":                              {Buyer, (*API).enter},
		"GET /entries/{activity_id}":                 {Buyer, (*API).getOwnEntry},
		"POST /entries/{activity_id}/withdraw":       {Buyer, (*API).withdrawOwnEntry},
		"POST /admin/entries":                        {Shop, (*API).enter},
		"POST /admin/entries/{activity_id}/withdraw": {Shop, (*API).withdrawEntry},
	}
	AdminRoutes = Routes{
		"PUT /admin/activities/{activity_id}":         {Shop, (*API).putActivity},
		"PATCH /admin/activities/{activity_id}":       {Shop, (*API).patchActivity},
		"GET /admin/activities/{activity_id}":         {Shop, (*API).getActivity},
		"GET /admin/activities":                       {Shop, (*API).listActivities},
		"POST /admin/activities/{activity_id}/buyers": {Shop, (*API).editBuyers},
		"GET /admin/entries":                          {Shop, (*API).listEntries},
		"GET /admin/orders":                           {Shop, (*API).listOrders},
		"GET /admin/orders/{order_sn}":                {Shop, (*API).getOrder},
		"PATCH /admin/orders/{order_sn}":              {Shop, (*API).patchOrder},
		"POST /admin/orders/{order_sn}/pay":           {Shop, (*API).payOrder},
		"POST /admin/orders/{order_sn}/refunds":       {Shop, (*API).refundPayment},
		"POST /admin/orders/{order_sn}/cancel":        {Shop, (*API).cancelOrder},
	}
)

// Handle answers one request and logs it.
func (api *API) Handle(ctx context.Context, event *Event) events.APIGatewayV2HTTPResponse {
	start := time.Now()
	r := &request{Event: event}
	response, refusal, failure := respond(api.serve(ctx, r))

	telemetry.Add(ctx, telemetry.Requests, 1)
	telemetry.Add(ctx, telemetry.Latency, int(time.Since(start).Round(time.Millisecond).Milliseconds()))
	telemetry.Count(ctx, telemetry.Errors, failure != nil)
	attrs := []slog.Attr{
		slog.String("request_id", event.RequestContext.RequestID),
		slog.String("route", event.RouteKey),
		slog.Int("status", response.StatusCode),
	}
	api.Log.End(ctx, "request", refusal, failure, append(attrs, r.logged...)...)
	return response
}

func (api *API) serve(ctx context.Context, r *request) (answer, error) {
	route, ok := api.Routes[r.RouteKey]
	if !ok {
		return answer{}, problem.New(problem.NotFound, "no such route")
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < leastTime {
		return answer{}, context.DeadlineExceeded
	}
	if err := api.admit(ctx, r, route.Caller); err != nil {
		return answer{}, err
	}
	return route.serve(api, ctx, r)
}
