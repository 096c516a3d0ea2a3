//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/guest"
)

// errDiffers ends a command that ran well and has reported a difference.
var errDiffers = errors.New("there are differences")

func main() {
	k := new(kernels)
	err := rootCommand(k).Execute()
	k.close()
	switch {
	case errors.Is(err, errDiffers):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "whydrop-lab:", err)
		os.Exit(2)
	}
}

func rootCommand(k *kernels) *cobra.Command {
	root := &cobra.Command{
		Use:               "whydrop-lab",
		Short:             "Send flows through networks built on a real kernel",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.PersistentFlags().BoolVar(&k.alwaysQEMU, "qemu", false, "use the emulated kernel even for what the running one has")
	root.PersistentFlags().IntVarP(&k.parallel, "jobs", "j", 8, "networks to run at once")
	root.AddCommand(recordCommand(k), tryCommand(k), fixesCommand(k), compareCommand(k),
		&cobra.Command{Use: guest.Command, Hidden: true, RunE: func(*cobra.Command, []string) error { return guest.Serve() }})
	return root
}

// inParallel calls f for 0 to n-1, no more than limit at once, and joins their errors.
func inParallel(n, limit int, f func(i int) error) error {
	errs := make([]error, n)
	slots := make(chan struct{}, max(limit, 1))
	var group sync.WaitGroup
	for i := range n {
		slots <- struct{}{}
		group.Go(func() {
			errs[i] = f(i)
			<-slots
		})
	}
	group.Wait()
	return errors.Join(errs...)
}
