package api

import (
	"context"

	"oneper/internal/service/order"
	"oneper/internal/service/problem"
	"oneper/internal/service/telemetry"
	"oneper/internal/service/token"
	"oneper/internal/service/wire"
)

func (api *API) placeOrder(ctx context.Context, r *request) (answer, error) {
	t, err := api.tokenInBody(ctx, r)
	if err != nil {
		return answer{}, err
	}
	o, created, err := api.Place(ctx, t)
	if err != nil {
		return answer{}, err
	}
	telemetry.Count(ctx, telemetry.Orders, created)
	telemetry.Count(ctx, telemetry.Replays, !created)
	r.log("order_sn", o.SN)
	return answer{body: wire.NewOrder(o), created: created, replayed: !created}, nil
}

// tokenInBody returns the request's order token, if it is the caller's to use.
func (api *API) tokenInBody(ctx context.Context, r *request) (t token.Token, err error) {
	var body wire.PlaceRequest
	if err := r.decode(&body); err != nil {
		return t, err
	}
	if body.OrderToken == "" {
		return t, problem.Invalid("order_token is required")
	}
	t, err = api.Signer.Open(ctx, body.OrderToken)
	if err == nil && !r.mayActFor(t.UserID) {
		return t, problem.New(problem.InvalidToken, "order_token was issued to another buyer")
	}
	return t, err
}

// changeOrder applies a transition to the order in the path, if it is the caller's to see.
func (api *API) changeOrder(ctx context.Context, r *request, transition func(*order.Order) (bool, error)) (answer, error) {
	sn, err := r.id("order_sn")
	if err != nil {
		return answer{}, err
	}
	o, err := api.Orders.Change(ctx, sn, func(o *order.Order) (bool, error) {
		if !r.mayActFor(o.UserID) {
			return false, order.ErrNotFound
		}
		return transition(o)
	})
	if err != nil {
		return answer{}, err
	}
	r.log("order_sn", o.SN)
	return answer{body: wire.NewOrder(o)}, nil
}

func (api *API) getOrder(ctx context.Context, r *request) (answer, error) {
	return api.changeOrder(ctx, r, func(*order.Order) (bool, error) { return false, nil })
}

func (api *API) cancelOwnOrder(ctx context.Context, r *request) (answer, error) {
	if err := r.decode(&struct{}{}); err != nil {
		return answer{}, err
	}
	return api.cancel(ctx, r, order.Cancellation{By: order.ByBuyer})
}

func (api *API) cancelOrder(ctx context.Context, r *request) (answer, error) {
	var body wire.CancelRequest
	if err := r.decode(&body); err != nil {
		return answer{}, err
	}
	return api.cancel(ctx, r, order.Cancellation{By: order.ByShop, Refund: body.Refund, NoRestock: !or(body.Restock, true)})
}

func (api *API) cancel(ctx context.Context, r *request, c order.Cancellation) (answer, error) {
	var cancelled *order.Order
	shown, err := api.changeOrder(ctx, r, func(o *order.Order) (bool, error) {
		cancelled = o
		return o.Cancel(c, api.Clock.Now())
	})
	if err == nil && c.NoRestock {
		// The settler would do this too. But a shop that sets the stock next must find it already lowered,
		// or the units would be taken off its new total as well.
		_, err = api.Stock.Retire(ctx, cancelled.Tickets())
	}
	return shown, err
}

func (api *API) patchOrder(ctx context.Context, r *request) (answer, error) {
	var body wire.OrderPatch
	if err := r.decode(&body); err != nil {
		return answer{}, err
	}
	if body.PayBy == 0 {
		return answer{}, problem.Invalid("pay_by is required")
	}
	return api.changeOrder(ctx, r, order.SetPayBy(body.PayBy, api.Clock.Now()))
}
