//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/rig"
	"github.com/whydrop/whydrop/scenarios"
	"github.com/whydrop/whydrop/sim"
)

func tryCommand(k *kernels) *cobra.Command {
	var network string
	cmd := &cobra.Command{
		Use:   "try BUNDLE ['HOST$ COMMAND'...]",
		Short: "Apply commands, or else the bundle's fix, to its network, and show the verdicts before and after",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			b, err := readWithNetwork(args[0], network)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if len(args) > 1 {
				if b.Fix, err = parseCommands(args[1:]); err != nil {
					return err
				}
			}
			job, err := jobOf(b)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			r, err := k.run(job)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintf(table, "on Linux %s\trecorded\tbefore\tafter\n", r.Kernel)
			for i, f := range b.Flows {
				var after sim.Verdict
				if r.After != nil {
					after = rig.Verdict(r.After[i])
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Flow, f.Expect, rig.Verdict(r.Before[i]), after)
			}
			return table.Flush()
		},
	}
	cmd.Flags().StringVar(&network, "network", "", networkUsage)
	return cmd
}

const networkUsage = "a file that describes the network, for a bundle that does not"

// readWithNetwork reads a bundle, and gives it the description in another file unless that path is empty.
func readWithNetwork(path, network string) (*scenarios.Bundle, error) {
	b, err := readBundle(path)
	if err != nil || network == "" {
		return b, err
	}
	text, err := os.ReadFile(network)
	b.Network, b.NetworkLine = string(text), 1
	return b, err
}

// parseCommands reads arguments of the form "HOST$ COMMAND", each of which may span lines.
func parseCommands(args []string) ([]sim.Edit, error) {
	var edits []sim.Edit
	for _, arg := range args {
		one, err := scenarios.Section{Text: strings.ReplaceAll(arg, "\n", "\n> ")}.Commands()
		if err != nil {
			return nil, fmt.Errorf("%q is not 'HOST$ COMMAND'", arg)
		}
		edits = append(edits, one...)
	}
	return edits, nil
}
