package capacity_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"oneper/internal/cli/capacity"
)

func mustPlan(t *testing.T, sale capacity.Sale) capacity.Plan {
	t.Helper()
	p, err := capacity.PlanFor(sale)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSizes(t *testing.T) {
	type sizes struct{ orders, lanes, writes, indexWrites, reads, tokens, placing int64 }
	for name, c := range map[string]struct {
		sale   capacity.Sale
		want   sizes
		raised []string
	}{
		"one buyer": {
			capacity.Sale{Buyers: 1, Stock: 5, Peak: 1},
			sizes{1, 1, 4000, 4000, 12000, 1, 1}, nil,
		},
		"an activity's default peak fits a default account": {
			capacity.Sale{Buyers: 50_000, Stock: 10_000, Peak: 2000},
			sizes{10_000, 10, 16_000, 16_000, 12_000, 500, 260}, nil,
		},
		"scarce stock bounds writes but not requests": {
			capacity.Sale{Buyers: 200_000, Stock: 1000, Peak: 20_000},
			sizes{1000, 20, 32_000, 32_000, 200_000, 5000, 2510}, []string{"L-8A5B8E43", "L-B99A9384", "L-CF0CBE56"},
		},
		"a large stock that sells out in the rush gets a wider table, and polls get instances": {
			capacity.Sale{Buyers: 200_000, Stock: 100_000, Peak: 20_000, PeakLooks: 40_000},
			sizes{100_000, 100, 320_000, 160_000, 200_000, 6500, 2510}, []string{"L-8A5B8E43", "L-B99A9384", "L-AB614373", "L-CF0CBE56"},
		},
		"preflights take the room that a default account has left": {
			capacity.Sale{Buyers: 50_000, Stock: 10_000, Peak: 2000, CrossOrigin: true},
			sizes{10_000, 10, 16_000, 16_000, 12_000, 500, 260}, []string{"L-8A5B8E43"},
		},
		"four units an order make a quarter of the orders": {
			capacity.Sale{Buyers: 50_000, Stock: 4001, Peak: 2000, UnitsPerOrder: 4},
			sizes{1001, 6, 8008, 8008, 12_000, 500, 260}, nil,
		},
		"each further variant is a draw, and no index write": {
			capacity.Sale{Buyers: 50_000, Stock: 30_000, Peak: 2000, UnitsPerOrder: 3, VariantsPerOrder: 1.5},
			sizes{10_000, 15, 19_000, 16_000, 12_000, 500, 260}, nil,
		},
		"unlimited stock, at the most lanes": {
			capacity.Sale{Buyers: 1_000_000, Peak: 32_000},
			sizes{1_000_000, 100, 256_000, 256_000, 320_000, 8000, 4010}, []string{"L-8A5B8E43", "L-B99A9384", "L-AB614373", "L-CF0CBE56"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustPlan(t, c.sale)
			got := sizes{p.Orders, int64(p.Lanes), p.WarmWriteUnits, p.WarmIndexWriteUnits, p.WarmReadUnits, p.TokensConcurrency, p.OrdersConcurrency}
			if got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			var raised []string
			for _, quota := range p.Quotas {
				if quota.Needed > quota.Default {
					raised = append(raised, quota.Code)
				}
			}
			if !slices.Equal(raised, c.raised) {
				t.Errorf("quotas to raise are %v, want %v", raised, c.raised)
			}
		})
	}
}

func TestCosts(t *testing.T) {
	// 2,400,000 looks, 1,000,000 attempts of two requests, 2,000,000 lookups and 100,000 payments, with 2,400,000 preflights.
	p := mustPlan(t, capacity.Sale{Buyers: 800_000, Stock: 100_000, Peak: 8000, Warm: time.Hour})
	want := []float64{8.90, 1.95, 0.7*0.625 + 11.5*0.125, 0.20, 3.25, 244_000*0.00065 + 68_000*0.00013, 9.03}
	var total float64
	for i, usd := range want {
		if total += usd; math.Abs(p.Costs[i].USD-usd) > 0.001 {
			t.Errorf("%s costs %.4f, want %.4f", p.Costs[i].Item, p.Costs[i].USD, usd)
		}
	}
	if math.Abs(p.TotalUSD-total) > 0.001 {
		t.Errorf("the total is %.4f, want %.4f", p.TotalUSD, total)
	}
}

func TestCostsOfVariantsAndReplacements(t *testing.T) {
	sale := capacity.Sale{Buyers: 800_000, Stock: 300_000, Peak: 8000, UnitsPerOrder: 3, VariantsPerOrder: 2, ReplacementsPerOrder: 0.5}
	p := mustPlan(t, sale)
	// 100,000 orders of 8 writes. 50,000 replacements, each of 2 requests, 17 writes, 4 reads and 2 events.
	for i, usd := range []float64{9.00, 1.98, 1.65*0.625 + 11.7*0.125, 0.30, 3.30} {
		if math.Abs(p.Costs[i].USD-usd) > 0.001 {
			t.Errorf("%s costs %.4f, want %.4f", p.Costs[i].Item, p.Costs[i].USD, usd)
		}
	}
}

func TestAQueueIsSizedByItsEntriesAndBilledForItsWorker(t *testing.T) {
	sale := capacity.Sale{Buyers: 200_000, Stock: 500, Peak: 20_000}
	race := mustPlan(t, sale)
	sale.Queue, sale.Open = true, 24*time.Hour
	p := mustPlan(t, sale)
	if p.ActivityPeak() != 20_000 || p.WarmWriteUnits != 3*20_000+8*500 || p.WarmIndexWriteUnits != 8*20_000+8*500 {
		t.Errorf("the plan is %+v", p)
	}
	// Five write units an entry and one for each of 50,000 repeats; two reads of each entry, and two more by each winner.
	if got, want := p.Costs[2].USD-race.Costs[2].USD, 1.05*0.625+0.401*0.125; math.Abs(got-want) > 0.001 {
		t.Errorf("the entries add %.4f to %s, want %.4f", got, p.Costs[2].Item, want)
	}
	if worker := p.Costs[len(p.Costs)-1]; worker.Item != "Queue worker" || math.Abs(worker.USD-2.32) > 0.005 {
		t.Errorf("a day's last cost is %+v", worker)
	}
}

func TestPutEventsIsCountedAndSmallRegionsAreNamed(t *testing.T) {
	// 40,000 events a second, ten to a call, and a short call for each of four batches of 320 shards.
	quotas := mustPlan(t, capacity.Sale{Buyers: 200_000, Stock: 100_000, Peak: 20_000}).Quotas
	if got := quotas[len(quotas)-1]; got.Service != "events" || got.Needed != 4000+4*320 || got.Lowest != 400 {
		t.Errorf("the last quota is %+v", got)
	}
}

func TestImpossibleSalesAreRefused(t *testing.T) {
	for want, sale := range map[string]capacity.Sale{
		"peak must":   {Buyers: 10},
		"buyers must": {Buyers: math.MaxInt64, Peak: 1},
		"only 10":     {Buyers: 10, Peak: 11},
		"stock":       {Buyers: 10, Peak: 1, Stock: -1},
		"warm":        {Buyers: 10, Peak: 1, Warm: -time.Hour},

		"peak-looks must":         {Buyers: 10, Peak: 1, PeakLooks: -1},
		"looks-per-buyer must":    {Buyers: 10, Peak: 1, LooksPerBuyer: -1},
		"units-per-order must":    {Buyers: 10, Peak: 1, UnitsPerOrder: math.NaN()},
		"variants-per-order must": {Buyers: 10, Peak: 1, UnitsPerOrder: 2, VariantsPerOrder: 3},
		"replacements-per-order":  {Buyers: 10, Peak: 1, ReplacementsPerOrder: 21},
	} {
		if _, err := capacity.PlanFor(sale); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", sale, err, want)
		}
	}
}
