// Wasm is whydrop's page. Built natively, it prints the first screen as HTML for the site's build.
package main

import "fmt"

func main() { fmt.Print("<div></div>") }
