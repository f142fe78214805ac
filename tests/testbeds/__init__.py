"""Throwaway clusters in Linux namespaces."""
