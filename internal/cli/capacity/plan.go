// Package capacity works out what a sale needs from AWS and what it will cost, compares a deployed
// stack with that plan, and pre-warms the stack to match.
package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"oneper/internal/service/activity"
	"oneper/internal/service/order"
)

const (
	// repeatFactor allows for double clicks, reloads and retries: five requests are sent where four would do.
	repeatFactor = 1.25
	// An order of one variant makes three writes to the table and one to each of two indexes. These
	// factors are higher than that, because keys fall unevenly on partitions.
	warmWritesPerOrder      = 8
	warmIndexWritesPerOrder = 8
	// Each further variant in an order is one more write, with the same margin.
	warmWritesPerFurtherDraw = 3
	// An entry is one write to the table and one to an index, with the same margins as an order's.
	warmWritesPerEntry      = 3
	warmIndexWritesPerEntry = 8
	// workerRate is about the most orders a second that a queue's worker places.
	workerRate = 1000
	// handOverSeconds is how long a queue's winners may take to get through the throttle on lookups.
	handOverSeconds = 30
	// Lanes that share a partition fall behind. That is harmless until a sale sells out, when everyone waits for
	// their units. With more than manyLanes, four on one partition are likely unless the table is twice as wide.
	manyLanes, sellOutFactor = 20, 2
	// A stock that outlasts this many seconds of the peak is taken to sell out after the crowd has thinned.
	rushSeconds = 60
	// A buyer causes about two reads: of their slot, and their share of the instances' caches. That is doubled as a margin.
	warmReadsPerRequest = 4
	// Above crowdedPeak the terms fill their partition at the opening, and a wider table leaves fewer buyers beside them.
	crowdedPeak, crowdedFactor = 4000, 2
	// Lambda allows ten requests a second for each unit of concurrency, however short they are.
	requestsPerInstance = 10
	// spareConcurrency is the 100 that Lambda keeps unreserved, and 100 for admin and background work.
	spareConcurrency = 200
	// adminRate is the requests a second kept free for pausing a sale and reporting payments.
	adminRate = 1000

	// These keep the arithmetic far from overflow.
	maxCount         = 10_000_000_000
	maxLooksPerBuyer = 1_000_000
)

// What a new on-demand table and a stack with default parameters start with.
const (
	NewTableWriteUnits = 4000
	NewTableReadUnits  = 12000
	DefaultRushRate    = 2000
	DefaultRushBurst   = 875
	DefaultLookupRate  = 100
)

// Sale is what the operator expects.
type Sale struct {
	Buyers int64         // people who try to order
	Stock  int64         // units; 0 is unlimited
	Peak   int64         // buyers who try in the busiest second
	Warm   time.Duration // how long instances are kept started

	// UnitsPerOrder and VariantsPerOrder are means. Zero stands for one.
	UnitsPerOrder, VariantsPerOrder float64
	// ReplacementsPerOrder is how often an order is replaced, on average.
	ReplacementsPerOrder float64

	// LooksPerBuyer is how often a page reads the activity, polls included. Zero stands for DefaultLooksPerBuyer.
	LooksPerBuyer float64
	// PeakLooks is those looks in the busiest second. It is taken to be at least as many as ask for a token.
	PeakLooks int64
	// CrossOrigin is whether the page is on another origin than the API, and so sends preflights.
	CrossOrigin bool

	// Queue is whether buyers enter a queue, which is then served for as long as Open.
	Queue bool
	Open  time.Duration
}

// Plan is what a sale needs. Rates and units are per second.
type Plan struct {
	Orders              int64   `json:"orders"`
	PeakOrders          int64   `json:"peak_orders_per_second"`
	PeakEntries         int64   `json:"peak_entries_per_second,omitempty"`
	PeakDraws           int64   `json:"peak_draws_per_second"` // one for each variant in each order
	Replacements        int64   `json:"replacements"`
	Lanes               int     `json:"lanes"`
	RushRate            int64   `json:"rush_rate_limit"`
	LookupRate          int64   `json:"lookup_rate_limit,omitempty"` // for a queue, whose winners' pages must fetch their orders
	WarmWriteUnits      int64   `json:"warm_write_units"`
	WarmReadUnits       int64   `json:"warm_read_units"`
	WarmIndexWriteUnits int64   `json:"warm_index_write_units"`
	TokensConcurrency   int64   `json:"tokens_concurrency"`
	OrdersConcurrency   int64   `json:"orders_concurrency"`
	Usage               Usage   `json:"usage"`
	Quotas              []Quota `json:"quotas"`
	Costs               []Cost  `json:"costs"`
	TotalUSD            float64 `json:"total_usd"`

	// indexWrites has the warm write units that each busy index needs. WarmIndexWriteUnits is the larger.
	indexWrites map[string]int64
	// crowd is the draws a second if every buyer found stock. It is zero up to the default peak.
	crowd int64
	// preflights are those of the busiest second, if they count.
	preflights int64
}

// PlanFor sizes a stack for sale.
func PlanFor(sale Sale) (Plan, error) {
	sale.UnitsPerOrder, sale.VariantsPerOrder = cmp.Or(sale.UnitsPerOrder, 1), cmp.Or(sale.VariantsPerOrder, 1)
	sale.LooksPerBuyer = cmp.Or(sale.LooksPerBuyer, DefaultLooksPerBuyer)
	if err := sale.check(); err != nil {
		return Plan{}, err
	}
	sends := withRepeats(sale.Peak)
	p := Plan{Orders: sale.Buyers, RushRate: max(sends, sale.PeakLooks)}
	if sale.Peak > activity.DefaultPeakOrdersPerSecond {
		p.crowd = times(sale.Peak, sale.VariantsPerOrder)
	}
	if sale.CrossOrigin {
		p.preflights = sale.preflightsPerBuyer() * sale.Peak
	}
	if sale.Stock > 0 {
		p.Orders = min(sale.Buyers, int64(math.Ceil(float64(sale.Stock)/sale.UnitsPerOrder)))
	}
	p.PeakOrders = min(sale.Peak, p.Orders)
	if sale.Queue {
		p.PeakEntries, p.PeakOrders = sale.Peak, min(workerRate, p.Orders)
		p.LookupRate = withRepeats(min(workerRate, p.Orders/handOverSeconds))
	}
	p.PeakDraws = times(p.PeakOrders, sale.VariantsPerOrder)
	p.Replacements = times(p.Orders, sale.ReplacementsPerOrder)
	p.Lanes = activity.Lanes(p.ActivityPeak(), cmp.Or(sale.Stock, p.PeakDraws))
	p.sizeTable(sale)
	p.TokensConcurrency = instancesFor(sends + p.RushRate) // this function serves two routes: tokens, and reading the activity
	// The orders function also serves the lookups, as far as they pass their throttles.
	lookupRate := p.LookupRateOn(DefaultLookupRate)
	p.OrdersConcurrency = instancesFor(sends + sale.lookupsOnArrival()*min(max(sends, p.LookupRate), lookupRate))
	p.Quotas = append(p.QuotasWith(p.RushRateOn(DefaultRushRate, DefaultRushBurst), lookupRate), p.eventsQuota())
	p.Usage = p.usage(sale)
	p.Costs = p.costs(sale)
	p.TotalUSD = Total(p.Costs)
	return p, nil
}

func (p *Plan) sizeTable(sale Sale) {
	orders := p.PeakOrders
	if !sale.Queue && p.Lanes > p.LeastLanes() {
		// A small stock goes in a fraction of a second, as fast as its lanes let it.
		orders = max(orders, min(sale.Peak, int64(p.Lanes)*activity.OrdersPerLane))
	}
	writes := warmWritesPerOrder*orders + warmWritesPerFurtherDraw*(p.PeakDraws-p.PeakOrders) + warmWritesPerEntry*p.PeakEntries
	sellsOutInTheRush := sale.Stock > 0 && sale.Stock < times(rushSeconds*sale.Peak, sale.UnitsPerOrder)
	if !sale.Queue && p.Lanes > manyLanes && sellsOutInTheRush {
		writes *= sellOutFactor
	}
	p.WarmWriteUnits = max(NewTableWriteUnits, writes)

	// A rush of entries goes to due alone. They reach by_activity only as fast as the worker serves or closes them.
	p.indexWrites = map[string]int64{}
	for index, entries := range map[string]int64{"due": p.PeakEntries, "by_activity": min(p.PeakEntries, workerRate)} {
		p.indexWrites[index] = max(NewTableWriteUnits, warmIndexWritesPerOrder*orders+warmIndexWritesPerEntry*entries)
	}
	p.WarmIndexWriteUnits = p.indexWrites["due"]

	reads := warmReadsPerRequest * withRepeats(sale.Peak)
	if sale.Peak > crowdedPeak {
		reads *= crowdedFactor
	}
	p.WarmReadUnits = max(NewTableReadUnits, reads)
}

// ActivityPeak returns the peak_orders_per_second to create the activity with. Above the default
// it counts the whole crowd and not only those who get an order, since that sizes a small stock's lanes, and a queue.
func (p Plan) ActivityPeak() int64 { return max(p.PeakDraws, p.PeakEntries, p.crowd) }

// LeastLanes returns the lanes that carry the orders of the busiest second. More only spare its first moments some retries.
func (p Plan) LeastLanes() int {
	return min(p.Lanes, int((p.PeakDraws+activity.OrdersPerLane-1)/activity.OrdersPerLane))
}

// RushRateOn returns the RushRateLimit that the sale needs on a stack with this throttle.
// The stack's own will do if it passes the busiest second, in which the burst adds to the rate.
func (p Plan) RushRateOn(rate, burst int64) int64 {
	if p.RushRate <= rate+burst {
		return rate
	}
	return p.RushRate
}

// LookupRateOn returns the LookupRateLimit that the sale needs on a stack with this one.
func (p Plan) LookupRateOn(rate int64) int64 { return max(p.LookupRate, rate) }

func (s Sale) check() error {
	switch {
	case s.Peak < 1 || s.Peak > maxCount:
		return fmt.Errorf("peak must be from 1 to %d, not %d", maxCount, s.Peak)
	case s.Buyers < 1 || s.Buyers > maxCount:
		return fmt.Errorf("buyers must be from 1 to %d, not %d", maxCount, s.Buyers)
	case s.Peak > s.Buyers:
		return fmt.Errorf("peak is %d buyers in one second, but there are only %d buyers", s.Peak, s.Buyers)
	case s.Stock < 0:
		return fmt.Errorf("stock cannot be %d", s.Stock)
	case s.PeakLooks < 0 || s.PeakLooks > maxCount:
		return fmt.Errorf("peak-looks must be from 0 to %d, not %d", maxCount, s.PeakLooks)
	case !within(s.LooksPerBuyer, 0, maxLooksPerBuyer):
		return fmt.Errorf("looks-per-buyer must be from 0 to %d, not %g", maxLooksPerBuyer, s.LooksPerBuyer)
	case s.Warm < 0:
		return fmt.Errorf("instances cannot be kept warm for %s", s.Warm)
	case s.Open < 0:
		return fmt.Errorf("a queue cannot be open for %s", s.Open)
	case s.Queue && (s.Stock == 0 || s.VariantsPerOrder != 1):
		return errors.New("a queue needs a stock, and its orders have one variant each")
	case !within(s.UnitsPerOrder, 1, activity.MaxQuantity):
		return fmt.Errorf("units-per-order must be from 1 to %d, not %g", activity.MaxQuantity, s.UnitsPerOrder)
	case !within(s.VariantsPerOrder, 1, s.UnitsPerOrder):
		return fmt.Errorf("variants-per-order must be from 1 to the units-per-order, %g, not %g", s.UnitsPerOrder, s.VariantsPerOrder)
	case !within(s.ReplacementsPerOrder, 0, order.MaxReplacements):
		return fmt.Errorf("replacements-per-order must be from 0 to %d, not %g", order.MaxReplacements, s.ReplacementsPerOrder)
	}
	return nil
}

func within(n, low, high float64) bool { return low <= n && n <= high }

func times(n int64, factor float64) int64 { return int64(math.Round(float64(n) * factor)) }

func withRepeats(requests int64) int64 { return times(requests, repeatFactor) }

func instancesFor(rate int64) int64 { return (rate + requestsPerInstance - 1) / requestsPerInstance }
