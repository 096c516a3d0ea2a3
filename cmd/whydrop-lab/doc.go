// Whydrop-lab builds networks on a real Linux kernel, records what happens to flows sent through them, and compares
// whydrop's answers with the kernel's. It needs root. docs/lab.md is its manual.
package main
