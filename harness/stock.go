package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
)

// Stock records the programs of nodes that are made ahead of their run, so that
// its controller has nothing to fetch.
type Stock struct {
	Servers []history.Server `json:"servers"`
	Items   []StockItem      `json:"items"`
	// Images holds, by kind, those of the roles that run in one.
	Images map[string]cluster.Image `json:"images,omitempty"`
}

// StockItem says where nodes find a program for one version of the system: as a
// File among their programs, or else InImage.
type StockItem struct {
	Program string `json:"program"`
	Version string `json:"version"`
	File    string `json:"file,omitempty"`
	InImage string `json:"in_image,omitempty"`
}

// Provision fetches the job's programs for containers that something else will
// start. It returns what those must be, and the Options.Stock to run on them with.
func (j *Job) Provision(ctx context.Context) (cluster.Spec, Stock, error) {
	job := *j
	o, main := &job.options, j.main()
	// A job that was prepared for no runtime has not yet turned to upstream's image.
	if _, supplied := j.supplied[main.Name]; !supplied && o.Image == "" && main.Image != nil {
		if len(j.layout.Versions) > 0 {
			return cluster.Spec{}, Stock{}, errors.New("a step restarts on another version, which a run in one image cannot do")
		}
		o.Image, job.stated = main.Image(j.Scenario.Version), j.Scenario.Version
	}
	all, err := job.fetch(ctx)
	if err != nil {
		return cluster.Spec{}, Stock{}, err
	}
	stock := Stock{Servers: all.servers, Images: all.images}
	for at, p := range all.places {
		stock.Items = append(stock.Items, StockItem{Program: at.program, Version: at.version, File: p.file, InImage: p.inImage})
	}
	slices.SortFunc(stock.Items, func(a, b StockItem) int {
		return cmp.Or(cmp.Compare(a.Program, b.Program), cmp.Compare(a.Version, b.Version))
	})
	spec := cluster.Spec{Nodes: j.layout.Names(), Programs: all.files, Image: o.Image, Agent: o.Agent, DataSize: j.layout.DataSize}
	spec.Containers, spec.OtherUsers = j.containers(all), j.system.OtherUsers
	return spec, stock, nil
}

// fromStock is fetch for nodes that have their programs.
func (j *Job) fromStock(stock *Stock) (*programs, error) {
	all := &programs{servers: slices.Clone(stock.Servers), places: map[release]place{}, images: stock.Images}
	for _, item := range stock.Items {
		all.places[release{item.Program, item.Version}] = place{file: item.File, inImage: item.InImage}
	}
	for _, version := range slices.Concat([]string{j.Scenario.Version}, j.layout.Versions) {
		for _, p := range j.system.Programs {
			if _, ok := all.places[release{p.Name, version}]; !ok || len(all.servers) == 0 {
				return nil, fmt.Errorf("the nodes were made without %s %s", p.Name, version)
			}
		}
	}
	return all, j.useImages(all)
}

// Slots names the job's nodes, spares included.
func (j *Job) Slots() []string { return j.layout.Names() }
