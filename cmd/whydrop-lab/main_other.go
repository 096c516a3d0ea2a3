//go:build !linux

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "whydrop-lab needs Linux")
	os.Exit(2)
}
