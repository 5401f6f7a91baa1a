package main

import (
	"fmt"
	"slices"
	"time"

	"oneper/internal/cli/capacity"
	"oneper/internal/service/chance"
)

const (
	lowestRate, highestRate = 2000, 32_000

	// A sustained run is measured for this long, in the middle of a full load.
	leadIn   = 500 * time.Millisecond
	measured = time.Second
	leadOut  = 100 * time.Millisecond
	// sustainedStock is how long a sustained run's stock would last.
	sustainedStock = time.Minute

	rushBuyers = 200_000
	rushTime   = 10 * time.Second
	// queueLooks is what `oneper plan` is told of a page that is open for the 40 s or so of a queue's run.
	queueLooks = 7
)

// scenario is one sale on one system.
type scenario struct {
	name   string
	system system
	sale   capacity.Sale
	// warm scenarios have provisioned instances; the others start with none.
	warm, sustained bool
	// tokenAhead has a page take its token on arriving, as the browser client does, and not at the click.
	behindEdge, tokenAhead bool
	// early is how long before the opening the first buyer comes. Each clicks a countdown after they came.
	early, countdown time.Duration
	phases           []phase
}

func (s scenario) id() string { return s.system.name + "/" + s.name }

// phase is a number of buyers who each come at a random moment within a time.
type phase struct {
	buyers   int64
	length   time.Duration
	measured bool
}

func scenarios() (all []scenario) {
	addSustained := func(system system) {
		for rate := int64(lowestRate); rate <= highestRate; rate *= 4 {
			all = append(all, sustained(system, rate))
		}
	}
	addSustained(oneper)
	for _, units := range []int64{1000, 100_000} {
		all = append(all, rush(rushBuyers, units, true), rush(rushBuyers, units, false), queueSale(rushBuyers, units))
	}
	for _, s := range []scenario{rush(rushBuyers, 100_000, true), queueSale(rushBuyers, 1000)} {
		all = append(all, s.withEdge(), s.withEdge().withTokenAhead())
	}
	addSustained(peer)
	return all
}

func sustained(system system, rate int64) scenario {
	at := func(length time.Duration) int64 { return rate * int64(length) / int64(time.Second) }
	return scenario{
		name: fmt.Sprintf("sustained-%d", rate), system: system, warm: true, sustained: true,
		sale:   capacity.Sale{Buyers: at(sustainedStock), Stock: at(sustainedStock), Peak: rate, PeakLooks: 2 * rate},
		phases: []phase{{at(leadIn), leadIn, false}, {at(measured), measured, true}, {at(leadOut), leadOut, false}},
	}
}

// rush has buyers come in the rushTime before the opening, and click in the rushTime after it.
func rush(buyers, units int64, warm bool) scenario {
	s := scenario{
		name: fmt.Sprintf("rush-%d", units), system: oneper, warm: warm, early: rushTime, countdown: rushTime,
		sale:   capacity.Sale{Buyers: buyers, Stock: units, Peak: buyers / int64(rushTime/time.Second)},
		phases: []phase{{buyers, rushTime, true}},
	}
	// At the end of the countdown, as many pages poll as open.
	s.sale.PeakLooks = 2 * s.sale.Peak
	if warm {
		s.name += "-warm"
	}
	return s
}

// queueSale is a rush that ends at the opening: buyers click to enter in the rushTime before it.
func queueSale(buyers, units int64) scenario {
	s := rush(buyers, units, true)
	s.name, s.sale.Queue, s.early = fmt.Sprintf("queue-%d", units), true, 2*rushTime
	s.sale.LooksPerBuyer = queueLooks
	return s
}

// withEdge puts the edge in front, which leaves no peak of looks to plan for.
func (s scenario) withEdge() scenario {
	s.name, s.behindEdge, s.sale.PeakLooks = s.name+"-edge", true, 0
	return s
}

func (s scenario) withTokenAhead() scenario {
	s.name, s.tokenAhead = s.name+"-token-ahead", true
	return s
}

// warmUp has every instance serve a request for what it reads only once, and then
// one a second, which reads as much as the full load does and gives the caches every age.
func warmUp(instances int64) []phase {
	return []phase{{buyers: instances, length: 3 * time.Second}, {buyers: 3 * instances, length: 3 * time.Second}}
}

// window is the measured phase's place in time. It is whole seconds long.
type window struct {
	start  time.Time
	length time.Duration
}

func windowOf(phases []phase, start time.Time) window {
	for ; !phases[0].measured; phases = phases[1:] {
		start = start.Add(phases[0].length)
	}
	return window{start, phases[0].length}
}

func (w window) holds(t time.Time) bool { return !t.Before(w.start) && t.Sub(w.start) < w.length }

// arrivals returns the buyers' times from the start of the phase, in order.
func (p phase) arrivals() []time.Duration {
	times := make([]time.Duration, p.buyers)
	for i := range times {
		times[i] = chance.Between(0, p.length)
	}
	slices.Sort(times)
	return times
}
