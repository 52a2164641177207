// Prometheus prints the metrics of a group of executors, as promhttp would serve them.
//
//	go run ./prometheus
package main

import (
	"context"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

// collector reads the executors' counters at each scrape. Stats does not wait for an executor, even one that is stuck.
func collector(g *group.Group[*executor.Executor]) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, e := range g.All() {
			s := e.Stats()
			add := func(kind prometheus.ValueType, name, help string, value float64) {
				out <- prometheus.MustNewConstMetric(prometheus.NewDesc("eddy_"+name, help, []string{"executor"}, nil), kind, value, e.Name())
			}
			add(prometheus.GaugeValue, "tasks_pending", "Tasks that wait to start.", float64(s.Pending))
			add(prometheus.CounterValue, "tasks_total", "Tasks that have run.", float64(s.Completed))
			add(prometheus.CounterValue, "tasks_rejected_total", "Tasks that were refused.", float64(s.Rejected))
			add(prometheus.CounterValue, "panics_total", "Callbacks that panicked.", float64(s.Panics))
			add(prometheus.GaugeValue, "timers", "Timers that wait to fire.", float64(s.Timers))
			add(prometheus.GaugeValue, "routines", "Routines that have not returned.", float64(s.Routines))
			add(prometheus.CounterValue, "busy_seconds_total", "Time spent working.", s.Busy.Seconds())
		}
	})
}

func main() {
	g, err := group.NewExecutors(2, executor.Config{Name: "worker"})
	check(err)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(g))
	for range 10 {
		check(g.Execute(func() {}))
	}
	check(g.Shutdown(context.Background()))

	families, err := registry.Gather()
	check(err)
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(os.Stdout, family)
		check(err)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
