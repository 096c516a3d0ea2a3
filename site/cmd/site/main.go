// Site builds whydrop's static site, and serves a build.
//
//	site build [-out dist/site]
//	site serve [-addr 127.0.0.1:0] DIR
package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/whydrop/whydrop/site/internal/build"
	"github.com/whydrop/whydrop/site/serve"
)

var errUsage = errors.New("usage: site build [-out DIR] | site serve [-addr HOST:PORT] DIR")

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "site:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	switch args[0] {
	case "build":
		out := flags.String("out", filepath.Join("dist", "site"), "the folder to write")
		if flags.Parse(args[1:]) != nil || flags.NArg() != 0 {
			return errUsage
		}
		return build.Site(*out)
	case "serve":
		addr := flags.String("addr", "127.0.0.1:0", "the address to listen on; port 0 picks a free one")
		if flags.Parse(args[1:]) != nil || flags.NArg() != 1 {
			return errUsage
		}
		return serveFolder(*addr, flags.Arg(0))
	default:
		return errUsage
	}
}

func serveFolder(addr, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "index.html")); err != nil {
		return fmt.Errorf("%s holds no built site; run `make site` first", dir)
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Printf("whydrop is at http://%s/\n", listener.Addr())
	server := http.Server{Handler: serve.Handler(os.DirFS(dir)), ReadHeaderTimeout: 10 * time.Second}
	return server.Serve(listener)
}
