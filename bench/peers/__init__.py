"""The workers that fencil is compared with, each run as a process of its own."""
