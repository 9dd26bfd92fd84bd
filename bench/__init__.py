"""Runs fencil against its peers. `scripts/bench --help` lists the options."""
