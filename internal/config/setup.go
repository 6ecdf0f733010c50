package config

import (
	"cmp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/airlock-action/airlock/internal/netrule"
	"github.com/airlock-action/airlock/internal/strict"
)

// MaxServices caps the servers of one entry.
const MaxServices = 32

func (r *resolver) setup(networks map[string]Network) *Setup {
	block := r.file.Setup
	if block == nil {
		return nil
	}
	network := cmp.Or(block.Network, NoNetwork)
	if !r.Broken("networks") {
		r.find("setup.network", network, keys(networks), "a key of networks")
	}
	setup := &Setup{Run: r.command("setup.run", block.Run), Network: networks[network]}
	if block.Cache == nil {
		return setup
	}
	for i, written := range block.Cache.Key {
		setup.CacheKey = append(setup.CacheKey, r.pattern(strict.Index("setup.cache.key", i), written, "the checkout"))
	}
	r.notEmpty("setup.cache.paths", len(block.Cache.Paths), "list the folders to keep, or remove cache")
	for i, written := range block.Cache.Paths {
		key := strict.Index("setup.cache.paths", i)
		if inHome, ok := strings.CutPrefix(written, "~/"); ok {
			setup.CachePaths = append(setup.CachePaths, "~/"+r.path(key, inHome, "the home folder"))
		} else {
			setup.CachePaths = append(setup.CachePaths, r.path(key, written, "the checkout (or ~/)"))
		}
	}
	return setup
}

func (r *resolver) services() []Service {
	if len(r.file.Services) > MaxServices {
		r.Addf("services", "%d services are more than the cap of %d", len(r.file.Services), MaxServices)
		return nil
	}
	var services []Service
	for _, key := range keys(r.file.Services) {
		path, block := "services."+key, r.file.Services[key]
		r.hostLabel(path, key)
		service := Service{
			Name: key, Image: r.image(path+".image", block.Image), Port: block.Port, Env: r.env(path+".env", block.Env),
			Run: r.command(path+".run", block.Run), Ready: r.command(path+".ready", block.Ready),
		}
		if service.Image == HostImage && !r.meant(path+".run") && !r.Broken(path+".image") {
			r.Addf(path, "a service needs an image, or a run command from the host")
		}
		for _, t := range r.tunnels {
			if netrule.Matches(t.Name, key) {
				r.Addf(t.path, "%s is also a service's name; rename one", strict.Quote(key))
			}
		}
		services = append(services, service)
	}
	return services
}

func (r *resolver) image(path, written string) string {
	if !r.Has(path) || strings.EqualFold(written, HostImage) {
		return HostImage
	}
	for _, layout := range []string{"oci:", "./", "../", "/"} {
		if strings.HasPrefix(written, layout) && written != layout {
			return written
		}
	}
	if _, err := name.ParseReference(written); err != nil {
		r.Addf(path, "%s is not an image; write host, a reference in lower case such as node:22, or oci:PATH", strict.Quote(written))
	}
	return written
}
