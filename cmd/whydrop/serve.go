package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/whydrop/whydrop/site/serve"
)

// defaultAddress has a fixed port, because a browser keeps the page's saved work by origin.
const defaultAddress = "127.0.0.1:8417"

// builtInSite is set in a release, which is built with the tag "site".
var builtInSite fs.FS

var errNoSite = errors.New("this whydrop was built without the site. Use the binary from a release archive (make dist), " +
	"or pass --site with an unpacked site archive or the folder that 'make site' writes, or run 'make run' in a checkout")

func serveCommand() *cobra.Command {
	var address, folder string
	cmd := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve the web page from this machine",
		Long: `Serve serves the page on loopback until it is interrupted. The page does all its work in
the browser: nothing that is pasted into it comes back to this server.`,
		Example: `  whydrop serve
  whydrop serve --addr 127.0.0.1:0 --site dist/site`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			site := builtInSite
			if folder != "" {
				site = os.DirFS(folder)
			}
			if site == nil {
				return errNoSite
			}
			if _, err := fs.Stat(site, "index.html"); err != nil {
				return fmt.Errorf("%s holds no built site: it has no index.html", folder)
			}
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return fmt.Errorf("%w; choose another with --addr", err)
			}
			fmt.Printf("whydrop is at http://%s/\n", listener.Addr())
			server := http.Server{Handler: serve.Handler(site), ReadHeaderTimeout: 10 * time.Second}
			return server.Serve(listener)
		},
	}
	cmd.Flags().StringVar(&address, "addr", defaultAddress, "listen on `HOST:PORT`; port 0 picks a free one")
	cmd.Flags().StringVar(&folder, "site", "", "serve the built site in `FOLDER`")
	return cmd
}
