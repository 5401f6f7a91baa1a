package main

import (
	"slices"

	"oneper/internal/cli/capacity"
)

// Count is something that has a quota or a price: what `oneper plan` allows for, and what a run used.
type Count struct {
	Planned int64 `json:"planned"`
	Used    int64 `json:"used"`
}

// counts sets a whole sale's use beside its plan. A unit that was cancelled and ordered again counts as one more of the stock.
func (w *world) counts(resold int64) (map[string]Count, error) {
	sale := w.sale
	sale.Stock += resold
	plan, err := capacity.PlanFor(sale)
	if err != nil {
		return nil, err
	}
	var preflights int64
	for _, v := range w.visits {
		preflights += int64(len(v.signedIn))
	}
	putEvents := plan.Quotas[slices.IndexFunc(plan.Quotas, func(q capacity.Quota) bool { return q.Service == "events" })]
	planned := plan.Usage
	return map[string]Count{
		"looks":                {planned.Looks, w.requests(lookRoute)},
		"tokens":               {planned.Tokens, w.requests(tokenRoute)},
		"sends":                {planned.Sends, w.requests(orderRoute, enterRoute)},
		"lookups":              {planned.Lookups, w.requests(lookupRoutes...)},
		"preflights":           {planned.Preflights, preflights},
		"write_units":          {planned.WriteUnits, int64(w.db.usage.WriteUnits)},
		"read_units":           {planned.ReadUnits, int64(w.db.usage.ReadUnits)},
		"events":               {planned.Events, w.bus.events},
		"peak_put_event_calls": {putEvents.Needed, w.bus.peakCalls()},
	}, nil
}
