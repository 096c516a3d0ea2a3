package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/whydrop/whydrop/scenarios"
)

func examplesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "examples [NAME]",
		Short: "List the recorded cases, or print one as a bundle",
		Example: `  whydrop examples
  whydrop trace example:canal-hairpin
  whydrop examples canal-hairpin > case.txt`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			var names []cobra.Completion
			for _, e := range scenarios.Gallery() {
				names = append(names, cobra.CompletionWithDesc(e.Name, e.Title))
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				for _, e := range scenarios.Gallery() {
					fmt.Printf("%-30s %s\n", e.Name, e.Title)
				}
				return nil
			}
			bundle, err := scenarios.Find(names[0])
			if err != nil {
				return err
			}
			_, err = fmt.Print(bundle.Format())
			return err
		},
	}
}
