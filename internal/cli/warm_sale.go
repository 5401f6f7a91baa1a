package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"oneper/internal/cli/capacity"
	"oneper/internal/service/activity"
	"oneper/internal/service/wire"
)

// saleOf completes a sale from its activity. It describes only the busiest second, because capacity depends on nothing else.
func saleOf(a wire.ShopActivity, sale capacity.Sale, peak *int64) (capacity.Sale, error) {
	if most := max(a.MaxQuantity, 1); sale.UnitsPerOrder > float64(most) {
		return sale, usageErrorf("--units-per-order is %g, and an order in this sale has at most %d", sale.UnitsPerOrder, most)
	}
	if most := mostVariantsPerOrder(a); sale.VariantsPerOrder > float64(most) {
		return sale, usageErrorf("--variants-per-order is %g, and an order in this sale has at most %d", sale.VariantsPerOrder, most)
	}
	sale.Peak, sale.Queue = a.PeakOrdersPerSecond, a.Queue != nil
	if peak != nil {
		sale.Peak = *peak
	}
	sale.Buyers = sale.Peak
	if a.Stock != nil {
		sale.Stock = max(*a.Stock, 1) // to a plan, zero is unlimited
	}
	if sale.Queue {
		// However slowly its entries came in, the worker orders the whole stock as fast as it can.
		sale.Buyers = max(sale.Peak, sale.Stock)
	}
	return sale, nil
}

func mostVariantsPerOrder(a wire.ShopActivity) int {
	if a.Queue != nil {
		return 1
	}
	return max(min(a.MaxQuantity, len(a.Variants)), 1)
}

// checkLanes returns an obstacle if the activity has too few lanes and can still be given more. Otherwise it can only warn.
func checkLanes(cmd *cobra.Command, a wire.ShopActivity, p capacity.Plan) (obstacles []string) {
	for _, v := range a.Variants {
		if most := activity.MostVariantLanes(len(a.Variants)); most < activity.Lanes(p.PeakOrders, *v.Stock) {
			notef(cmd, "Warning: with %d variants, each is sized for %d orders a second, and %q could be asked for more. Sell it as an activity of its own if it will be.",
				len(a.Variants), most*activity.OrdersPerLane, v.ID)
			break
		}
	}
	// A queue's terms are fixed by its first entry, and nothing shown here says whether there has been one.
	if a.Queue != nil && a.PeakOrdersPerSecond < p.PeakEntries {
		notef(cmd, "Warning: the queue is sized for %d entries a second. Unless it has an entry already, create it again with --peak %d.", a.PeakOrdersPerSecond, p.PeakEntries)
	}
	if a.Queue != nil || a.Lanes >= p.Lanes {
		return nil
	}
	lanes := fmt.Sprintf("the activity has %d lanes and this peak calls for %d", a.Lanes, p.Lanes)
	if a.State == "scheduled" && a.Lanes < p.LeastLanes() {
		return []string{fmt.Sprintf("%s: create it again with --peak %d", lanes, p.ActivityPeak())}
	}
	notef(cmd, "Warning: %s. Lanes are set by --peak %d when an activity is created, and fixed once it opens.", lanes, p.ActivityPeak())
	return nil
}

// checkThrottles names the routes that could not carry the rush. Only the operator knows which the shop
// will use, except in a sale that takes only the backend's tokens. There it returns an obstacle.
func checkThrottles(cmd *cobra.Command, svc *service, a wire.ShopActivity, p capacity.Plan) (obstacles []string) {
	for _, t := range capacity.Throttles(svc.parameters, a.Queue != nil) {
		onlyBackend := a.Eligibility == activity.Backend && !t.Orders
		switch {
		case t.HasRush || t.Rate >= p.RushRate || onlyBackend && !t.Backend:
		case onlyBackend:
			obstacles = append(obstacles, "only the backend issues this sale's tokens, and "+t.Remedy(p.RushRate))
		default:
			notef(cmd, "%s if your shop will use it.", t.Remedy(p.RushRate))
		}
	}
	return obstacles
}
