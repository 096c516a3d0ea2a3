// Package netlify reads the header rules of a netlify.toml.
package netlify

import (
	"fmt"

	"github.com/BurntSushi/toml"

	"github.com/whydrop/whydrop/site/internal/hosting"
)

// Headers returns the header rules of the file at path.
func Headers(path string) ([]hosting.Rule, error) {
	var config struct{ Headers []hosting.Rule }
	if _, err := toml.DecodeFile(path, &config); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return config.Headers, nil
}
