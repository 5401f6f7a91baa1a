package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"oneper/internal/cli/capacity"
)

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Size a stack for a sale, and estimate its cost",
		Long: `Work out the lanes, warm throughput, concurrency, AWS quotas and cost of a sale.
This is arithmetic alone: it needs no AWS account. 'oneper warm' checks a deployed stack.`,
		Example: `  oneper plan --buyers 200000 --stock 1000 --peak 20000
  oneper plan --buyers 200000 --stock 30000 --units-per-order 2.5 --replacements-per-order 0.1
  oneper plan --buyers 200000 --stock 1000 --queue --open-for 24h
  oneper plan --buyers 50000 --unlimited --peak 2000 --json`,
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var sale capacity.Sale
	flags := cmd.Flags()
	flags.Int64Var(&sale.Buyers, "buyers", 0, "how many `people` will try to order")
	flags.Int64Var(&sale.Stock, "stock", 0, "`units` on sale")
	unlimited := flags.Bool("unlimited", false, "every buyer can have one")
	flags.Int64Var(&sale.Peak, "peak", 0, "`buyers` who try in the busiest second (default: a tenth of them)")
	addSizingFlags(flags, &sale)
	flags.Float64Var(&sale.ReplacementsPerOrder, "replacements-per-order", 0, "the mean `number` of times that an order is replaced")
	flags.Float64Var(&sale.LooksPerBuyer, "looks-per-buyer", capacity.DefaultLooksPerBuyer, "the mean `number` of times that a page reads the activity, polls included")
	flags.BoolVar(&sale.CrossOrigin, "cross-origin", false, "the page is on another origin than the API, so its preflights count against the quota")
	flags.DurationVar(&sale.Warm, "warm-for", 2*time.Hour, "how long instances are kept started")
	flags.BoolVar(&sale.Queue, "queue", false, "buyers enter a queue, and --peak counts entries")
	flags.DurationVar(&sale.Open, "open-for", 2*time.Hour, "with --queue: the time from the opening to the end, for which its worker is billed")
	asJSON := addJSONFlag(cmd)
	cmd.MarkFlagsOneRequired("buyers")
	cmd.MarkFlagsOneRequired("stock", "unlimited")
	cmd.MarkFlagsMutuallyExclusive("stock", "unlimited")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*unlimited && sale.Stock < 1 {
			return usageErrorf("--stock must be 1 or more")
		}
		if flags.Changed("open-for") && !sale.Queue {
			return usageErrorf("--open-for needs --queue")
		}
		if !flags.Changed("peak") {
			sale.Peak = max(1, sale.Buyers/10)
		}
		p, err := capacity.PlanFor(sale)
		if err != nil {
			return exitError{exitUsage, err}
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), p)
		}
		return printPlan(cmd.OutOrStdout(), sale, p)
	}
	return cmd
}

func addSizingFlags(flags *pflag.FlagSet, sale *capacity.Sale) {
	flags.Float64Var(&sale.UnitsPerOrder, "units-per-order", 1, "the mean `number` of units in an order")
	flags.Float64Var(&sale.VariantsPerOrder, "variants-per-order", 1, "the mean `number` of different variants in an order")
	flags.Int64Var(&sale.PeakLooks, "peak-looks", 0, "`looks` at the activity in the busiest second, if there are more than buyers who try")
}

func printPlan(w io.Writer, sale capacity.Sale, p capacity.Plan) error {
	n := func(value int64) string { return strconv.FormatInt(value, 10) }
	create := "oneper activity create --peak " + n(p.ActivityPeak())
	if sale.Queue {
		create += " --queue"
	}
	rows := [][]string{
		{"SALE", "AMOUNT"},
		{"Orders", n(p.Orders)},
		{"Buyers a second, at the peak", n(sale.Peak)},
		{"Orders a second, at the peak", n(p.PeakOrders)},
		{"Lanes", strconv.Itoa(p.Lanes), create},
		{},
		{"WHOLE SALE", "AMOUNT"},
		{"Looks at the activity, polls included", n(p.Usage.Looks)},
		{"Tokens, orders and entries", n(p.Usage.Tokens + p.Usage.Sends)},
		{"Lookups and payments", n(p.Usage.Lookups + p.Usage.Payments)},
		{"Preflights", n(p.Usage.Preflights), "if the page is on another origin"},
		{"Events", n(p.Usage.Events)},
		{},
		{"STACK PARAMETER", "NEEDED"},
		{"RushRateLimit", n(p.RushRate), enough(p.RushRateOn(capacity.DefaultRushRate, capacity.DefaultRushBurst), capacity.DefaultRushRate, "deploy with this")},
		{"LookupRateLimit", n(p.LookupRateOn(capacity.DefaultLookupRate)), enough(p.LookupRate, capacity.DefaultLookupRate, "deploy with this")},
		{"WarmWriteUnits", n(p.WarmWriteUnits), enough(p.WarmWriteUnits, capacity.NewTableWriteUnits, "oneper warm sets it")},
		{"WarmReadUnits", n(p.WarmReadUnits), enough(p.WarmReadUnits, capacity.NewTableReadUnits, "oneper warm sets it")},
		{"WarmIndexWriteUnits", n(p.WarmIndexWriteUnits), enough(p.WarmIndexWriteUnits, capacity.NewTableWriteUnits, "oneper warm sets it")},
		{"TokensProvisionedConcurrency", n(p.TokensConcurrency), "oneper warm sets it"},
		{"OrdersProvisionedConcurrency", n(p.OrdersConcurrency), "oneper warm sets it"},
		{},
		{"AWS QUOTA", "NEEDED"},
	}
	var requests strings.Builder
	for _, quota := range p.Quotas {
		advice := enough(quota.Needed, quota.Default, "raise it from "+n(quota.Default))
		if quota.Lowest < min(quota.Needed, quota.Default) {
			advice += "; some regions start at " + n(quota.Lowest)
		}
		rows = append(rows, []string{quota.Name, n(quota.Needed), advice})
		if quota.Needed > quota.Default {
			requests.WriteString("  " + quota.Request() + "\n")
		}
	}
	rows = append(rows, nil, []string{"COST", "USD"})
	for _, cost := range p.Costs {
		rows = append(rows, []string{cost.Item, showUSD(cost.USD)})
	}
	if err := printTable(w, append(rows, []string{"Total", showUSD(p.TotalUSD)})); err != nil {
		return err
	}
	footer := "\nIf your backend asks for the tokens, or sends the orders and entries, deploy with RushTokensFrom=backend or RushOrdersFrom=backend.\n"
	footer += "\n" + capacity.PriceBasis + "\n" + capacity.QuotaBasis + "\n"
	if requests.Len() > 0 {
		footer += "\nAsk for the quotas some days ahead:\n" + requests.String()
	}
	_, err := io.WriteString(w, footer)
	return err
}

func enough(needed, byDefault int64, otherwise string) string {
	if needed <= byDefault {
		return "the default is enough"
	}
	return otherwise
}

// showUSD never rounds a charge down to nothing.
func showUSD(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return "<0.01"
	}
	return fmt.Sprintf("%.2f", usd)
}
