//go:build linux

package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/workspace"
)

// service is a disposable server in a container of its own, whose network reaches nothing.
type service struct {
	config.Service
	chamber *chamber
	// network is set once the service can be dialled.
	network atomic.Pointer[egress.Network]
	log     string
	// printed may be read once ended has closed.
	printed lastWords
	// unready says how `ready` last failed, if it ran.
	unready string
	// ended closes when its command has ended, with status and err.
	ended  chan struct{}
	status int
	err    error
}

// declareServices gives the services their names in a container's network.
func (e *entry) declareServices(d *design) []*service {
	var services []*service
	for _, declared := range e.Plan.Services {
		s := &service{Service: declared, ended: make(chan struct{})}
		services = append(services, s)
		d.network.Services = append(d.network.Services, egress.Service{Name: s.Name, Port: s.Port, Dial: s.dial})
	}
	return services
}

func (s *service) dial(ctx context.Context) (conn net.Conn, err error) {
	network := s.network.Load()
	if network == nil {
		return nil, fmt.Errorf("the service %s is not running", s.Name)
	}
	err = network.Do(func() error {
		conn, err = (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", s.Port))
		return err
	})
	return conn, err
}

// startServices starts them all, and then waits for each. They close with the container that uses them.
func (e *entry) startServices(ctx context.Context, user *chamber, services []*service, logPrefix string) error {
	for _, s := range services {
		e.enter("starting " + s.Name)
		s.log = logPrefix + "service-" + s.Name + ".log"
		if err := e.startService(ctx, user, s); err != nil {
			return fmt.Errorf("start the service %s: %w", s.Name, err)
		}
	}
	for _, s := range services {
		e.enter("waiting for " + s.Name)
		if err := e.awaitService(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) startService(ctx context.Context, user *chamber, s *service) error {
	d, err := e.serviceDesign(s.Service, user.places.Checkout)
	if err != nil {
		return err
	}
	program := sandbox.Program{Script: s.Run}
	if s.Run == "" {
		if program.Args = d.image.Command; len(program.Args) == 0 {
			return fault.Misusef("its image %s has no command", s.Image).WithFix("give the service a `run` line")
		}
	}
	s.chamber = &chamber{design: d}
	if err := e.open(ctx, s.chamber); err != nil {
		return err
	}
	if err := e.startClock(s.chamber); err != nil {
		return err
	}
	log, err := createLog(filepath.Join(e.logs(), s.log))
	if err != nil {
		return err
	}
	s.network.Store(s.chamber.net)
	go func() {
		defer close(s.ended)
		s.status, s.err = e.budget.Run(context.WithoutCancel(ctx), s.chamber.box, sandbox.Command{Program: program, Stdout: io.MultiWriter(log, &s.printed)})
	}()
	user.services = append(user.services, s)
	finish := func() error {
		s.stop()
		if s.err == nil {
			e.note("The service %s ended early, with exit status %d. Its log, %s, ends: %s", s.Name, s.status, s.log, &s.printed)
		}
		if info, err := log.file.Stat(); err == nil && errors.Is(s.err, limit.ReachedError(limit.Output)) && info.Size() > e.limits.Output/2 {
			e.note("The service %s printed most of limits.output, which it shares with the steps.", s.Name)
		}
		return log.Close()
	}
	s.chamber.undo.add(finish)
	user.undo.add(s.chamber.close)
	return nil
}

func (s *service) stop() {
	_ = s.chamber.box.Stop() // closing the chamber reports a container that would not stop
	<-s.ended
}

// serviceDesign gives a service places of its own on the entry's volume, and the checkout to read.
func (e *entry) serviceDesign(s config.Service, checkout string) (design, error) {
	dir, err := os.MkdirTemp(e.volume.Dir, "service")
	place := func(name string) string {
		path := filepath.Join(dir, name)
		if err == nil {
			err = cmp.Or(os.Mkdir(path, 0o755), os.Chown(path, sandbox.ID, sandbox.ID))
		}
		return path
	}
	d := design{image: e.Images[s.Image], env: s.Env, readOnlyCheckout: true, places: workspace.Places{
		Checkout: checkout, Home: place("home"), Tmp: place("tmp"), Shm: place("shm"), Reports: place("reports"),
	}}
	d.dir = cmp.Or(d.image.WorkDir, checkoutPath)
	if d.image.Root != "" {
		d.writableRoot = place("root")
	}
	return d, err
}
