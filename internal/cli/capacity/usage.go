package capacity

// DefaultLooksPerBuyer is a look on arrival, one poll, and a look after the click.
const DefaultLooksPerBuyer = 3

// What one buyer or order is assumed to use.
const (
	// A page polls a pending order every 5 s, and its buyer takes a minute to pay.
	lookupsPerOrder = 12
	// readsPerLook is what a look costs a sale of many lanes when its instance has nothing cached. In a crowd most cost nothing.
	readsPerLook   = 3.5
	writesPerOrder = 7 // five to place it with one variant, two to pay it
	eventsPerOrder = 2 // created and paid
)

// What one replacement is assumed to use, if it changes every unit of the order.
const (
	readsPerReplacement  = 4 // the old order and the new one's slot, in the request and again in the settler
	eventsPerReplacement = 2 // cancelled and created
	// Besides its draws: the lock, two for the old order with the new one inside, the copy,
	// three for the indexes, and two to count the units that go back.
	writesPerReplacement = 9
	writesPerUnitBack    = 2 // its marker, in a transaction
)

// What a queue is assumed to use.
const (
	// One for the entry and one for its index. Leaving the queue takes the same again, and one for the index that it moves to.
	writesPerEntry = 5
	// A winner's page reads the entry once too soon, and then as served.
	entryLookupsPerWinner = 2
)

// Usage is what a whole sale uses, if every order is paid.
type Usage struct {
	Looks  int64 `json:"looks"`
	Tokens int64 `json:"tokens"`
	// Sends are the requests that order or enter.
	Sends int64 `json:"sends"`
	// Lookups are a page's reads of its buyer's orders and entry.
	Lookups  int64 `json:"lookups"`
	Payments int64 `json:"payments"`
	// Preflights are answered by API Gateway, and reach no function.
	Preflights int64 `json:"preflights"`

	ReadUnits  int64 `json:"read_units"`
	WriteUnits int64 `json:"write_units"`
	Events     int64 `json:"events"`
}

// Invocations returns the requests that reach a function.
func (u Usage) Invocations() int64 { return u.Looks + u.Tokens + u.Sends + u.Lookups + u.Payments }

// lookupsOnArrival returns what a page reads to learn what its buyer has: the orders, and in a queue the entry.
func (s Sale) lookupsOnArrival() int64 {
	if s.Queue {
		return 2
	}
	return 1
}

// preflightsPerBuyer returns one for each URL that a page signs in to: its lookups, /tokens, and /orders or /entries.
func (s Sale) preflightsPerBuyer() int64 { return s.lookupsOnArrival() + 2 }

func (p Plan) usage(sale Sale) Usage {
	attempts := withRepeats(sale.Buyers)
	u := Usage{
		Looks: times(sale.Buyers, sale.LooksPerBuyer), Tokens: attempts + p.Replacements, Sends: attempts + p.Replacements,
		Lookups: sale.lookupsOnArrival()*sale.Buyers + lookupsPerOrder*p.Orders, Payments: p.Orders,
		Preflights: sale.preflightsPerBuyer() * sale.Buyers,
		Events:     eventsPerOrder*p.Orders + eventsPerReplacement*p.Replacements,
		WriteUnits: times(p.Orders, writesPerOrder+sale.VariantsPerOrder-1) +
			times(p.Replacements, writesPerReplacement+sale.VariantsPerOrder+writesPerUnitBack*sale.UnitsPerOrder),
	}
	if sale.Queue {
		u.Lookups += entryLookupsPerWinner * p.Orders
		u.Preflights += p.Orders // for the URL of the order
		// A repeated entry is a write that fails, which is billed too. The worker reads each entry once.
		u.WriteUnits += writesPerEntry*sale.Buyers + attempts - sale.Buyers
		u.ReadUnits += sale.Buyers
	}
	// The settler reads the slot of a buyer who got an order, and the orders function that of one who did not.
	u.ReadUnits += times(u.Looks, readsPerLook) + attempts + u.Lookups + u.Payments + readsPerReplacement*p.Replacements
	return u
}
