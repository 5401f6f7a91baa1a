package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"oneper/internal/cli/audit"
	"oneper/internal/service/problem"
	"oneper/internal/service/table"
)

var errUnbalanced = errors.New("the books do not balance")

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit ID",
		Short: "Check that an activity's stock, orders and payments agree",
		Long: `Reconcile an activity's lanes, returns, orders and payments, straight from the table.
It can run during a sale, and exits 0 only when the books balance.

A unit is lost when its ticket is neither held nor given back after --wait. That happens when
the settler is far behind, or its stream records are gone. --repair gives such units back.`,
		Example: `  oneper audit sneakers
  oneper audit sneakers --stack shop-prod --repair
  oneper audit --checkouts`,
	}
	checkouts := addCheckoutsFlag(cmd, "audit the plain checkouts, and no activity: their payments, and one live order for a reference")
	var options audit.Options
	cmd.Flags().BoolVar(&options.Repair, "repair", false, "give lost units back, and finish replacements that were cut short; safe during a sale, and may scan the table")
	cmd.Flags().DurationVar(&options.Wait, "wait", audit.DefaultWait, "how long the settler gets before a unit counts as lost")
	asJSON := addJSONFlag(cmd)
	return onService(cmd, func(svc *service, args []string) error {
		var id string
		if !*checkouts {
			id = args[0]
		}
		report, err := runAudit(cmd, svc, id, options)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			err = printAudit(cmd.OutOrStdout(), report)
		}
		if err == nil && !report.Balanced {
			return errUnbalanced
		}
		return err
	})
}

// runAudit audits an activity, or without an id the plain checkouts.
func runAudit(cmd *cobra.Command, svc *service, id string, options audit.Options) (audit.Report, error) {
	client, name, err := svc.table(cmd.Context())
	if err != nil {
		return audit.Report{}, err
	}
	progress := newProgress(cmd, "auditing orders", -1)
	defer progress.Close()
	options.Progress = func(orders int) { _ = progress.Add(orders) }

	if id == "" {
		report, err := audit.RunCheckouts(cmd.Context(), table.New(client, name), time.Now, options)
		return report, explainTableError(err)
	}
	report, err := audit.Run(cmd.Context(), table.New(client, name), time.Now, id, options)
	if problem.Is(err, problem.NotFound) {
		return report, exitError{exitNotFound, fmt.Errorf("no activity %q", id)}
	}
	return report, explainTableError(err)
}

func printAudit(w io.Writer, r audit.Report) error {
	draws := fmt.Sprintf("%d drawn, %d given back", r.Drawn, r.Returned)
	if retired := r.Drawn - r.Returned - r.Held; retired > 0 {
		draws += fmt.Sprintf(", %d not restocked", retired)
	}
	stock := fmt.Sprintf("%d released, %d held (%s)", r.Released, r.Held, draws)
	if r.WrittenOff > 0 {
		stock += fmt.Sprintf(", and %d written off", r.WrittenOff)
	}
	if r.Unlimited {
		stock = "unlimited"
	}
	rows := [][]string{
		{"Orders", fmt.Sprintf("%d (%d pending, %d paid, %d cancelled, %d expired)", r.Orders, r.Pending, r.Paid, r.Cancelled, r.Expired)},
		{"Overdue", fmt.Sprint(r.Overdue)},
		{"Payments", fmt.Sprint(r.Payments)},
		{"Refunds due", fmt.Sprint(r.RefundsDue)},
		{"Duplicates", fmt.Sprint(r.Faults[audit.Duplicate])},
	}
	if !r.Checkouts {
		rows = slices.Insert(rows, 0, []string{"Activity", r.ActivityID}, []string{"Stock", stock})
		rows = append(rows, []string{"Oversold", fmt.Sprint(r.Faults[audit.Oversell])}, []string{"Lost units", fmt.Sprint(r.Faults[audit.LostUnit])})
	}
	if r.Incomplete {
		rows = append(rows, []string{"Incomplete", notMigrated})
	}
	if r.Repaired > 0 {
		rows = append(rows, []string{"Repaired", fmt.Sprintf("%d units given back", r.Repaired)})
	}
	for _, example := range r.Examples {
		rows = append(rows, []string{string(example.Fault), example.Detail})
	}
	switch {
	case r.Balanced:
		rows = append(rows, []string{"Result", "the books balance"})
	case r.Faults[audit.LostUnit] > 0:
		rows = append(rows, []string{"Result", "NOT BALANCED; --repair gives lost units back"})
	default:
		rows = append(rows, []string{"Result", "NOT BALANCED"})
	}
	return printTable(w, rows)
}
