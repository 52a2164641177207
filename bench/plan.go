//go:build linux

package main

import (
	"slices"

	"github.com/eddy/eddy/bench/internal/report"
)

// A heat is subjects of one scenario that are measured one straight after another. Every two neighbors are the sides
// of a comparison, so a peer between an executor and a loop serves both.
type heat struct {
	scenario, round int
	subjects        []string
}

// plan goes through every scenario in each round, so that a slow spell of the machine does not fall on one of them.
// Each time that a heat comes round again it is reversed, so that neither side is always first. To keep a run of
// everything short, the comparisons with no target are in every other round only.
func (o options) plan(all []scenario) (heats []heat) {
	minorStride := 1
	if o.scenarios.re == nil {
		minorStride = 2
	}
	for round := range o.rounds {
		for i, s := range all {
			if !o.scenarios.match(s.Name) || s.onRequest && o.scenarios.re == nil {
				continue
			}
			add := func(orders [][]string, stride int) {
				if round%stride != 0 {
					return
				}
				for _, subjects := range orders {
					if round/stride%2 == 1 {
						slices.Reverse(subjects)
					}
					heats = append(heats, heat{i, round, subjects})
				}
			}
			major, minor, alone := o.selected(s)
			add(link(major), 1)
			add(link(minor), minorStride)
			add(alone, 1)
		}
	}
	return heats
}

// selected returns the pairs of which both sides match -subjects, with a target and without, and the subjects that
// match but are in none of those.
func (o options) selected(s scenario) (major, minor []report.Pair, alone [][]string) {
	var matched []string
	paired := map[string]bool{}
	for _, c := range s.Comparisons {
		if o.subjects.re == nil && slices.Contains(s.extras, c.Pair) {
			continue
		}
		sides := slices.DeleteFunc([]string{c.Subject, c.Peer}, func(side string) bool { return !o.subjects.match(side) })
		matched = append(matched, sides...)
		if len(sides) < 2 || slices.Contains(slices.Concat(major, minor), c.Pair) {
			continue
		}
		paired[c.Subject], paired[c.Peer] = true, true
		if s.hasTarget(c.Pair) {
			major = append(major, c.Pair)
		} else {
			minor = append(minor, c.Pair)
		}
	}
	for _, subject := range s.Subjects() {
		if slices.Contains(matched, subject) && !paired[subject] {
			alone = append(alone, []string{subject})
		}
	}
	return major, minor, alone
}

// link returns orders of subjects in which the two sides of each pair are neighbors exactly once. It uses up pairs.
func link(pairs []report.Pair) (orders [][]string) {
	for len(pairs) > 0 {
		last := pairs[0].Subject
		order := []string{last}
		for {
			i := slices.IndexFunc(pairs, func(p report.Pair) bool { return p.Subject == last || p.Peer == last })
			if i < 0 {
				break
			}
			if last == pairs[i].Subject {
				last = pairs[i].Peer
			} else {
				last = pairs[i].Subject
			}
			order, pairs = append(order, last), slices.Delete(pairs, i, i+1)
		}
		orders = append(orders, order)
	}
	return orders
}
