package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"oneper/internal/service/clock"
	"oneper/internal/service/ident"
	"oneper/internal/service/order"
	"oneper/internal/service/problem"
	"oneper/internal/service/wire"
)

var (
	// orderFilters each name a list, and periodFilters narrow that of an activity or of the plain checkouts.
	orderFilters  = []string{"activity_id", "user_id", "refund_due", "checkouts"}
	periodFilters = []string{"since", "until", "sorted"}
)

func (p *page) takeOrders(orders []*order.Order) (int, error) { return fill(p, orders, wire.NewOrder) }

func (api *API) listOwnOrders(ctx context.Context, r *request) (answer, error) {
	return api.listByBuyer(ctx, r, r.buyer)
}

func (api *API) listByBuyer(ctx context.Context, r *request, buyer string, filters ...string) (answer, error) {
	return api.list(ctx, r, "buyer "+buyer, filters, func(p *page) (string, error) {
		return api.Orders.ByBuyer(ctx, buyer, p.past, p.limit, p.takeOrders)
	})
}

func (api *API) listOrders(ctx context.Context, r *request) (answer, error) {
	query := r.QueryStringParameters
	given := slices.DeleteFunc(slices.Clone(orderFilters), func(name string) bool { return query[name] == "" })
	switch {
	case len(given) != 1:
	case query["activity_id"] != "" || query["checkouts"] == "true":
		return api.listSelection(ctx, r)
	case query["since"]+query["until"]+query["sorted"] != "":
		return answer{}, problem.Invalid("since, until and sorted go with activity_id or checkouts=true")
	case query["user_id"] != "":
		if err := ident.User("user_id", query["user_id"]); err != nil {
			return answer{}, err
		}
		return api.listByBuyer(ctx, r, query["user_id"], orderFilters...)
	case query["refund_due"] == "true":
		return api.list(ctx, r, "refunds", orderFilters, func(p *page) (string, error) {
			return api.Orders.RefundsDue(ctx, p.past, p.limit, p.takeOrders)
		})
	}
	return answer{}, problem.Invalid("give exactly one of activity_id, user_id, refund_due=true and checkouts=true")
}

// listSelection lists the orders of the activity in the query, or else the plain checkouts.
func (api *API) listSelection(ctx context.Context, r *request) (answer, error) {
	selection, err := selectionIn(r.QueryStringParameters)
	if err != nil {
		return answer{}, err
	}
	id := r.QueryStringParameters["activity_id"]
	name := "activity " + id
	if selection != (order.Selection{}) {
		name = fmt.Sprintf("period %d %d %t %s", selection.Since, selection.Until, selection.Unsorted, id)
	}
	return api.list(ctx, r, name, slices.Concat(orderFilters, periodFilters), func(p *page) (_ string, err error) {
		if id == "" {
			p.incomplete, err = api.Orders.HasUnlisted(ctx)
		} else if err = ident.Check("activity_id", id); err == nil {
			selection.Activity, err = api.Activities.Get(ctx, id)
		}
		if err != nil {
			return "", err
		}
		return api.Orders.Select(ctx, selection, p.past, p.limit, p.takeOrders)
	})
}

func selectionIn(query map[string]string) (order.Selection, error) {
	since, sinceErr := timeIn(query, "since")
	until, untilErr := timeIn(query, "until")
	sorted, sortedErr := flagIn(query, "sorted")
	err := cmp.Or(sortedErr, sinceErr, untilErr)
	if err == nil && until != 0 && until <= since {
		err = problem.Invalid("until must be after since")
	}
	return order.Selection{Since: since, Until: until, Unsorted: !sorted}, err
}

func timeIn(query map[string]string, name string) (at clock.Instant, err error) {
	if text, given := query[name]; given && at.UnmarshalText([]byte(text)) != nil {
		return 0, problem.Invalid("%s must be an RFC 3339 time after 1970, such as 2030-01-02T10:00:00Z, with any + written as %%2B", name)
	}
	return at, nil
}
